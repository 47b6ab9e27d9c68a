"""Resolve a whole environment for a manifest: its torch, its wheels and all that they need."""
