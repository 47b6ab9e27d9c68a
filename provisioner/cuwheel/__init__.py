"""Install only the CUDA wheels that will run."""
