"""Judge whether a wheel will run on a machine."""
