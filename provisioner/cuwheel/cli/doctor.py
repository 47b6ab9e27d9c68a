"""Say whether wheels will run on a machine; if not, why, and what mends it.

With no argument it judges every installed package that uses CUDA or torch, whichever tool installed it.
It imports neither torch nor those packages. The exit status is 3 if something does not fit.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.cli.output import say_json
from cuwheel.errors import InputError, IntegrityError, MisfitError

if TYPE_CHECKING:
    from cuwheel.fit.report import Report
    from cuwheel.machine.interpreter import Interpreter
    from cuwheel.machine.model import Machine

EXAMPLE = "cuwheel doctor flash_attn-2.8.3+cu12torch2.9cxx11abiTRUE-cp312-cp312-linux_x86_64.whl"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets", metavar="WHEEL|MANIFEST", nargs="*", help="wheel files, a folder of them, or one manifest"
    )
    parser.add_argument("--python", metavar="EXE", help="the interpreter or environment (default: cuwheel's)")
    parser.add_argument(
        "--machine", metavar="FILE", type=Path, help="judge for the computer whose `doctor --json` this is"
    )
    parser.add_argument("--json", action="store_true", help="print the machine and the verdicts as JSON")


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.verdicts import show_report
    from cuwheel.install.recovery import interruption_warnings
    from cuwheel.machine.interpreter import read_interpreter
    from cuwheel.machine.read import read_machine
    from cuwheel.machine.written import load_machine

    if args.machine and args.python and args.targets:
        raise InputError("--machine and --python each name a machine to judge for.", "Give one of them.")
    # With wheels and a machine file, no interpreter has a say.
    interpreter = None if args.machine and args.targets else read_interpreter(args.python)
    machine = load_machine(args.machine) if args.machine else read_machine(interpreter)
    report = (
        _on_installed(interpreter, machine)
        if interpreter and not args.targets
        else _on_targets(args.targets, machine)
    )
    if interpreter:
        report = replace(report, warnings=tuple(interruption_warnings(interpreter)))
    if args.json:
        say_json(report.as_json())
    else:
        show_report(report, every_wheel=all(map(_wheels_at, args.targets)))
    return MisfitError.exit_code if not report.fits else IntegrityError.exit_code if report.unreadable else 0


def _on_installed(interpreter: "Interpreter", machine: "Machine") -> "Report":
    from cuwheel.fit.report import report_on_installed
    from cuwheel.machine.extensions import find_extensions

    return report_on_installed(find_extensions(interpreter), machine)


def _on_targets(targets: list[str], machine: "Machine") -> "Report":
    from cuwheel.fit.report import report_on_manifest, report_on_wheels
    from cuwheel.gather.whereabouts import Whereabouts
    from cuwheel.pins.manifest import load_manifest
    from cuwheel.wheel.read import read_wheel

    wheels = [_wheels_at(target) for target in targets]
    if all(wheels):
        return report_on_wheels((read_wheel(path) for paths in wheels for path in paths), machine)
    if len(wheels) > 1:
        other = targets[wheels.index([])]
        raise InputError(f"{other} is not a wheel or a folder of wheels.", "Give a manifest by itself.")
    manifest = load_manifest(targets[0])
    return report_on_manifest(manifest, machine, Whereabouts(manifest).has_source)


def _wheels_at(target: str) -> list[Path]:
    """Empty for what may be a manifest."""
    from cuwheel.fetch.sources import is_address
    from cuwheel.pins.manifest import MANIFEST_NAME

    path = Path(target)
    if is_address(target) or (path / MANIFEST_NAME).is_file():
        return []
    if path.is_dir():
        return sorted([*path.glob("*.whl"), *path.glob("*/*.whl")])
    return [path] if path.suffix.lower() in (".whl", ".zip") else []
