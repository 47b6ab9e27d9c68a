"""Make the compilers, CUDA, Python and torch that a target needs."""
