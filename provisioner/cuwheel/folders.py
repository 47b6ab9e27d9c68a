"""Where cuwheel keeps its caches, and where its own recipes and manifests lie."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from cuwheel.errors import InputError, UnchangeableError
from cuwheel.quoting import shell_command

Shipped = Literal["recipes", "manifests"]


def cache_dir() -> Path:
    if chosen := os.environ.get("CUWHEEL_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("cuwheel", appauthor=False)


@contextmanager
def cache_errors() -> Iterator[None]:
    """Report an OSError as the cache's, so that it is not taken for the environment's or a server's."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as failure:
        raise UnchangeableError(
            f"The cache {cache_dir()} cannot be written.\n"
            f"{failure.filename or 'A file'}: {failure.strerror or failure}.",
            "Check its permissions and the free space on its disk, or move it with CUWHEEL_CACHE_DIR.",
        ) from failure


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
        fix = f"Build it first: cuwheel build {shell_command(given)}, then cuwheel install dist"
        return InputError(f"{given} is a recipe, not a manifest.", fix)
    fix = f"To build what it lists: cuwheel build --manifest {shell_command(given)}"
    return InputError(f"{given} is a manifest, not a recipe.", fix)


def _shipped(kind: Shipped, name: str) -> Path | None:
    spelled = name.lower().replace("-", "_")
    return next((path for path in shipped_files(kind) if path.stem.replace("-", "_") == spelled), None)
