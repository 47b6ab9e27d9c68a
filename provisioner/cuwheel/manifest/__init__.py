"""Read and edit manifests and checksum files."""
