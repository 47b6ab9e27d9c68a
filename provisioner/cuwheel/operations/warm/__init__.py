"""Take the pause of JIT compilation in advance, by filling the driver's cache."""
