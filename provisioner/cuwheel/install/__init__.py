"""Change an environment in one step that either happens whole or not at all."""
