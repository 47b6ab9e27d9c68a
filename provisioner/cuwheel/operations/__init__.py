"""What the commands and the public API do, with no printing."""
