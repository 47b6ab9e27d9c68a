"""Read an interpreter, its torch and the driver."""
