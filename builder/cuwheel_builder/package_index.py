"""The user's package index, which uv and pypi-simple do not learn from pip's configuration."""

import ast
import functools
import os
import sys

from cuwheel.errors import InputError
from cuwheel.process import run


@functools.cache
def configured_index() -> str | None:
    """None stands for each client's own default."""
    if chosen := os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"):
        return chosen
    listing = run(
        [sys.executable, "-m", "pip", "config", "list"], error=InputError, doing="read pip's settings"
    )
    settings = dict(line.partition("=")[::2] for line in listing.splitlines())
    for section in (":env:", "install", "global"):
        if quoted := settings.get(f"{section}.index-url"):
            return str(ast.literal_eval(quoted))
    return None
