"""The --python and --machine arguments, and the environment that a command is for without them."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.cli.output import confirm, warn
from cuwheel.core.errors import InputError
from cuwheel.core.formatting import shell_command
from cuwheel.environment.target import (
    NoEnvironmentError,
    default_python,
    named_python,
    other_active_environment,
)

if TYPE_CHECKING:
    from cuwheel.machine.model import Machine


def add_python_argument(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--python",
        metavar="EXE",
        help="an interpreter or an environment's directory (default for a cuwheel from uv tool or pipx: the "
        "activated environment, or the nearest .venv; otherwise the Python that runs cuwheel)",
    )


def add_machine_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--machine",
        metavar="FILE",
        type=Path,
        help="a machine file, whose facts replace those that are detected here",
    )


def target_python(given: str | None) -> str | Path | None:
    """The Python to work on, or None for cuwheel's own. If that is not the active one, it warns."""
    if (python := named_python(given)) is not None or (python := default_python()):
        return python
    if is_in_doubt(None):
        warn(f"cuwheel works on its own Python, {sys.executable}. For the active environment, add {_flag()}")
    return None


def is_in_doubt(python: str | Path | None) -> bool:
    return python is None and other_active_environment() is not None


def confirm_target(python: str | Path | None, *, may_ask: bool = True) -> None:
    """Before a change to cuwheel's own environment while another is active, get a yes at a terminal."""
    if is_in_doubt(python) and not (may_ask and confirm(f"Change the environment of {sys.executable}?")):
        own = shell_command("--python", sys.executable)
        raise InputError("It is not clear which environment to change.", f"Add {_flag()} or {own}")


def target_machine(args: argparse.Namespace) -> "Machine":
    """The machine that --python and --machine describe, for a command that changes no environment."""
    from cuwheel.machine.described import read_target

    return read_target(args.python, args.machine, lambda: target_python(None))


def machine_to_search_for(args: argparse.Namespace) -> "Machine":
    """The target machine. With no environment, it is this computer with cuwheel's Python and any torch."""
    from cuwheel.machine.described import read_target

    try:
        return target_machine(args)
    except NoEnvironmentError:
        own = replace(read_target(sys.executable, args.machine), executable=None)
        return own if own.has_torch else replace(own, torch=None, torch_cuda=None)


def _flag() -> str:
    return shell_command("--python", str(other_active_environment()))
