"""Stands in for every compiler of a build.

This package is copied into the build directory and run by the target's Python, so it imports only the
standard library and itself, and runs on Python 3.9.
"""
