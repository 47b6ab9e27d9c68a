"""Read the files that people write, however they were saved."""
