"""Say whether wheels will run on a machine; if not, why, and how to fix it.

With no argument it judges every installed package that uses CUDA or torch, whichever tool installed it.
It imports neither torch nor those packages. The exit status is 3 if something does not fit.
"""

import argparse
from pathlib import Path

from cuwheel.cli.display import progress_display
from cuwheel.cli.output import echo_json
from cuwheel.cli.target import add_python_argument, target_python
from cuwheel.errors import IntegrityError, MisfitError

EXAMPLE = "cuwheel doctor flash_attn-2.8.3+cu12torch2.9cxx11abiTRUE-cp312-cp312-linux_x86_64.whl"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        metavar="WHEEL|MANIFEST",
        nargs="*",
        help="wheel files or URLs, a directory of them, or one manifest",
    )
    add_python_argument(parser)
    parser.add_argument(
        "--machine", metavar="FILE", type=Path, help="judge for the computer whose `doctor --json` this is"
    )
    parser.add_argument("--json", action="store_true", help="print the machine and the verdicts as JSON")


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.verdicts import show_report
    from cuwheel.operations.doctor import diagnose

    python = args.python if args.machine and args.targets else target_python(args.python)
    with progress_display() as listener:
        report = diagnose(args.targets, python, args.machine, listener)
    if args.json:
        echo_json(report.as_json())
    else:
        show_report(report)
    return MisfitError.exit_code if not report.fits else IntegrityError.exit_code if report.unreadable else 0
