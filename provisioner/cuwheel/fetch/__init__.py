"""Get files by their SHA-256 from folders, servers and the package index."""
