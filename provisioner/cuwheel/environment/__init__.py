"""Read a Python environment: its interpreter, install scheme, distributions and install records."""
