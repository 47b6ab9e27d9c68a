"""Fetch, unpack and patch a recipe's source."""
