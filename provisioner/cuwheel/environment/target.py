"""Decide which environment a command is for, when --python does not say."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.environment.own import managing_tool

_NEARBY = ("python_embeded", "../python_embeded", "venv")
"""Environments that are worth a hint, but too uncertain to change unasked."""


class NoEnvironmentError(InputError):
    """cuwheel runs from a tool's environment, and the user has none that is active, near or named."""


def named_python(given: str | Path | None) -> str | Path | None:
    """The Python that an argument or CUWHEEL_PYTHON names."""
    return given if given is not None else os.environ.get("CUWHEEL_PYTHON") or None


def default_python() -> Path | None:
    """The user's environment if cuwheel runs from a tool's. Otherwise None, which stands for its own."""
    if not managing_tool(Path(sys.prefix)):
        return None
    if found := next(filter(_is_another, [*_activated(), *_project_environments()]), None):
        return found
    fix = "Activate one, or name one with --python."
    if nearby := next(filter(os.path.isdir, _NEARBY), None):
        fix += f" Here, that may be: --python {nearby}"
    else:
        fix += " In a repository, `cuwheel sync .` makes one."
    raise NoEnvironmentError(
        "cuwheel runs from a tool environment, and found no environment of yours to work on.", fix
    )


def other_active_environment() -> Path | None:
    """The environment that is activated in this shell, unless cuwheel runs from it."""
    active = next(_activated(), None)
    return active if active and _is_another(active) else None


def _activated() -> Iterator[Path]:
    if venv := os.environ.get("VIRTUAL_ENV"):
        yield Path(venv)
    if conda := os.environ.get("CONDA_PREFIX"):
        is_base = os.environ.get("CONDA_DEFAULT_ENV") == "base" or Path(conda, "condabin").is_dir()
        yield from [] if is_base else [Path(conda)]


def _project_environments() -> list[Path]:
    found = (directory / ".venv" for directory in (Path.cwd(), *Path.cwd().parents))
    return [path for path in found if os.path.isdir(path)]  # noqa: PTH112 (never raises)


def _is_another(environment: Path) -> bool:
    return environment.resolve() != Path(sys.prefix).resolve()
