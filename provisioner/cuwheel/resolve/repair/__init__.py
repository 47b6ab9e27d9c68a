"""Plan the repair of an environment. Start at steps.py."""
