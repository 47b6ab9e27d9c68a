"""Manifests, checksum files, and the exports that other installers read."""
