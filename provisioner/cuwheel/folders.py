"""Where cuwheel keeps its caches, and where its own recipes and manifests lie."""

import os
from pathlib import Path
from typing import Literal

from cuwheel.errors import InputError

Shipped = Literal["recipes", "manifests"]


def cache_dir() -> Path:
    if chosen := os.environ.get("CUWHEEL_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("cuwheel", appauthor=False)


def shipped_dir(kind: Shipped) -> Path:
    """The top of the checkout when run from one, else the copy inside the installed package."""
    package = Path(__file__).parent
    if package.parent.name == "provisioner":
        return package.parent.parent / kind
    return package / "shipped" / kind


def shipped_files(kind: Shipped) -> list[Path]:
    return sorted(shipped_dir(kind).glob("*.yaml"))


def locate(kind: Shipped, given: str) -> Path:
    """The file that a command's argument means: a path, or else a shipped name."""
    import difflib

    if Path(given).is_file():
        return Path(given)
    shipped = {path.stem: path for path in shipped_files(kind)}
    for name, path in shipped.items():
        if name.replace("-", "_") == given.lower().replace("-", "_"):
            return path
    near = difflib.get_close_matches(given, shipped, n=1)
    guess = f"Did you mean {near[0]}? " if near else ""
    raise InputError(
        f"{given} is neither a file nor one of the shipped {kind}.",
        f"{guess}Give a path, or one of: {', '.join(shipped)}.",
    )
