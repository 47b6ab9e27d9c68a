"""Turn a recipe's source into a raw wheel."""
