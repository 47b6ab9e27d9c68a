"""The builder's cache directories, and links that work on Windows too."""
