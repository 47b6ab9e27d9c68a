"""Turn recipes into gated wheels and publish them. Everything here is private: use the command."""
