"""Read recipes and expand them into targets."""
