"""Errors, progress, files, locks and processes. Recovery uses them, so they import no library."""
