"""Change an environment, wholly or not at all."""
