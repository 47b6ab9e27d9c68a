"""Make or update the whole environment of a pipeline."""
