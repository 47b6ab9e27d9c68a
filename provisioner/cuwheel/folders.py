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
    if path := Path(given) if Path(given).is_file() else _shipped(kind, given):
        return path
    other: Shipped = "manifests" if kind == "recipes" else "recipes"
    if _shipped(other, given):
        raise mistaken(other, given)
    import difflib

    names = [path.stem for path in shipped_files(kind)]
    near = difflib.get_close_matches(given, names, n=1)
    guess = f"Did you mean {near[0]}? " if near else ""
    raise InputError(
        f"{given} is neither a file nor one of the shipped {kind}.",
        f"{guess}Give a path, or one of: {', '.join(names)}.",
    )


def mistaken(kind: Shipped, given: str) -> InputError:
    """For one of `kind` that was given where the other kind belongs."""
    if kind == "recipes":
        fix = f"Build it first: cuwheel build {given}, then cuwheel install dist"
        return InputError(f"{given} is a recipe, not a manifest.", fix)
    fix = f"To build what it lists: cuwheel build --manifest {given}"
    return InputError(f"{given} is a manifest, not a recipe.", fix)


def _shipped(kind: Shipped, name: str) -> Path | None:
    spelled = name.lower().replace("-", "_")
    return next((path for path in shipped_files(kind) if path.stem.replace("-", "_") == spelled), None)
