"""Get files by their SHA-256 from directories, servers and the package index."""
