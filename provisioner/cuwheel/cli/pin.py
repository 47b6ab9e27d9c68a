"""Inspect wheels and write them into a manifest, which keeps its comments.

A SOURCE is a wheel, a directory, the URL of a wheel, a dataset (hf://datasets/OWNER/NAME or a URL) that has a
SHA256SUMS.txt, or a requirement, for which it pins the wheel that `install` would choose. Where the target
has no torch, a wheel for any torch will do.

--all also pins torch, the requirements and every dependency, for each kind of GPU and driver. `cuwheel sync`
then installs exactly those files.
"""

import argparse
import functools
from pathlib import Path

from cuwheel.cli.arguments import checked
from cuwheel.cli.display import progress_display
from cuwheel.cli.output import echo, warn
from cuwheel.cli.searching import add_search_arguments, search_options
from cuwheel.cli.target import add_machine_argument, add_python_argument, machine_to_search_for
from cuwheel.core.errors import InputError
from cuwheel.core.formatting import counted
from cuwheel.documents.validators import CUDA, PLATFORM, PYTHON, VERSION
from cuwheel.machine.model import Machine

EXAMPLE = "cuwheel pin downloads/ flash-attn --manifest pipeline.yaml"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        metavar="SOURCE",
        nargs="*",
        help="a wheel, a directory, a URL, an hf:// name or a requirement",
    )
    add("--manifest", metavar="FILE", type=Path, required=True, help="the manifest to make or add to")
    add("--replace", action="store_true", help="let a pinned name take another hash")
    add(
        "--torch", metavar="V", type=checked(VERSION.parse), help="the torch that these wheels were built for"
    )
    add("--cuda", metavar="V", type=checked(CUDA.parse), help="the CUDA that they were built with")
    add("--all", action="store_true", help="write the manifest's locks, or renew them")
    add_python_argument(parser)
    add_machine_argument(parser)
    add_search_arguments(parser)
    for_releases = parser.add_argument_group(
        "for requirements and --all (each may be repeated; default: as here)"
    )
    for_releases.add_argument(
        "--platform",
        action="append",
        type=checked(PLATFORM.parse),
        help="pin for this platform, like linux (may be repeated)",
    )
    for_releases.add_argument(
        "--python-version",
        metavar="V",
        action="append",
        type=checked(PYTHON.parse),
        help="pin for this Python (may be repeated)",
    )


def run(args: argparse.Namespace) -> int:
    if not args.sources and (args.torch or args.cuda or not args.all):
        fix = "Give a SOURCE. --all alone pins all that the manifest needs, within its own `torch`."
        raise InputError("No wheel is named.", fix)
    if args.sources:
        _pin_sources(args)
    if args.all:
        _pin_all(args)
    return 0


def _pin_all(args: argparse.Namespace) -> None:
    from cuwheel.operations.pin_all import pin_all

    only = machine_to_search_for(args) if args.machine or args.python else None
    platforms = args.platform or ([str(only.platform)] if only else [])
    pythons = args.python_version or ([str(only.python)] if only else [])
    with progress_display() as listener:
        locking = pin_all(
            args.manifest,
            platforms,
            pythons,
            only if args.machine else None,
            only.prefix if only else None,
            search_options(args),
            listener,
        )
    for lock in locking.locks:
        echo(f"locked    {lock}: {counted(len(lock.wheels), 'wheel')}", "green")
    for warning in locking.unserved:
        warn(warning)


def _pin_sources(args: argparse.Namespace) -> None:
    from cuwheel.fit.format import gpu_summary
    from cuwheel.operations.pin import pin
    from cuwheel.operations.pin_finder import NameSearch
    from cuwheel.wheel.label import Label

    lookup = NameSearch(functools.cache(lambda: _machines(args)), search_options(args))
    with progress_display() as listener:
        pinnings = pin(
            args.manifest,
            args.sources,
            lookup,
            repin=args.replace,
            label=Label(args.cuda, args.torch),
            listener=listener,
        )
    for entry, before in pinnings:
        if before is None:
            echo(f"pinned    {entry.file}: {gpu_summary(entry.wheel)}", "green")
        elif before.sha256 == entry.sha256:
            echo(
                f"unchanged {entry.file}"
                if before == entry
                else f"updated   {entry.file}: the same file, with other facts or sources"
            )
        else:
            echo(f"replaced  {entry.file}: was {before.sha256}, is {entry.sha256}", "yellow")


def _machines(args: argparse.Namespace) -> list[Machine]:
    machine = machine_to_search_for(args)
    platforms, pythons = args.platform or [machine.platform], args.python_version or [machine.python]
    return [machine.moved_to(platform, python) for platform in platforms for python in pythons]
