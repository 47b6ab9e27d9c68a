"""Python projects in source form: a directory, a git commit or an sdist. Nothing here runs their code."""
