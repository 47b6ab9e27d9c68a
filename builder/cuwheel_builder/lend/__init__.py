"""Lend the toolchain to a user's own commands: `cuwheel run`."""
