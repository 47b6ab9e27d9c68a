"""Get a pinned wheel from its sources into the store."""
