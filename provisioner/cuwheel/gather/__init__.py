"""Collect what one machine needs of a manifest: the variants that fit, and their dependencies."""
