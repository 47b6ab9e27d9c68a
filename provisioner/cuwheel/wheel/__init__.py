"""Read what a wheel holds from its binaries."""
