"""Manifests, checksum files and exports."""
