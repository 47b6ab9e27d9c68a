"""Describe a machine: its Python, torch and driver."""
