"""Repair, stamp and gate a raw wheel."""
