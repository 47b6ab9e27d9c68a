"""Decide whether a finished wheel keeps its recipe's promises."""
