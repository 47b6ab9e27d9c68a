"""What tells one build of a package from another: architectures, names, tags, markers and releases."""
