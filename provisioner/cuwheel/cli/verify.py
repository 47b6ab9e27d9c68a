"""Check the hashes of a directory, a checksum file or a manifest, or of what is installed.

A manifest's wheels are looked for in its local sources and in the cache. Nothing is downloaded.
"""

import argparse
from pathlib import Path

from cuwheel.cli.output import echo, warn
from cuwheel.cli.target import target_python
from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.core.formatting import counted

EXAMPLE = "cuwheel verify dist\n  cuwheel verify --installed --python .venv"

_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("target", metavar="DIR|SUMS|MANIFEST", nargs="?", help="what lists the hashes")
    what.add_argument("--installed", action="store_true", help="check every file that cuwheel installed")
    parser.add_argument("--python", metavar="EXE", help="with --installed: an interpreter or an environment")
    parser.add_argument(
        "--source", metavar="DIR", type=Path, help="where the files are, if not beside the list"
    )
    parser.add_argument("--ignore-missing", action="store_true", help="check only the files that are there")


def run(args: argparse.Namespace) -> int:
    if args.installed:
        _installed(args.python)
    elif args.python:
        raise InputError("--python goes with --installed.", "Leave it out, or check what is installed.")
    else:
        _files(args.target, args.source, ignore_missing=args.ignore_missing)
    return 0


def _files(target: str, directory: Path | None, *, ignore_missing: bool) -> None:
    from cuwheel.operations.verify import check, find_expected, unpinned_wheels

    pinned, valid, failed = find_expected(target, directory), 0, 0
    if not pinned:
        raise InputError(f"{target} pins no file.", "Check that it is the right one.")
    for file, fault, absent in map(check, pinned):
        if fault is None:
            valid += 1
            echo(f"ok      {file.path}", "green")
        elif absent and (ignore_missing or not file.required):
            echo(f"absent  {file.path}")
        else:
            failed += 1
            echo(f"FAILED  {file.path}: {fault}", "red")
    for path in unpinned_wheels(directory or Path(target), pinned) if Path(target).is_dir() else ():
        warn(f"{path} is not pinned.")
    if failed:
        raise IntegrityError(f"{counted(failed, 'file')} failed the check.", "Download or build them again.")
    if not valid:
        raise IntegrityError(
            "None of the files is here, so nothing was checked.", "Name their directory with --source."
        )
    echo(f"{counted(valid, 'file')} checked.")


def _installed(python: str | None) -> None:
    from cuwheel.operations.api import verify_installed

    results = verify_installed(target_python(python))
    for package in results:
        word, colour = ("FAILED", "red") if package.damage else ("ok", "green")
        echo(f"{word:<8}{package.name} {package.version} ({counted(package.files, 'file')})", colour)
        for path, mismatch in package.damage[:_SHOWN]:
            echo(f"  {mismatch}: {path}")
        if package.damage[_SHOWN:]:
            echo(f"  ... and {len(package.damage) - _SHOWN} more")
    if not results:
        echo("cuwheel has installed nothing in this environment.")
    if damaged := [package for package in results if package.damage]:
        fix = "Repair with: cuwheel install MANIFEST --reinstall"
        raise IntegrityError(f"Files of {counted(len(damaged), 'package')} are damaged.", fix)
