"""List the published wheels of a package that may fit a machine, best first.

It asks every channel that carries the package, third parties too, and downloads no wheel. So a verdict goes
by the wheel's name and directory, and `install` judges the binaries. If none may fit, the exit status is 3,
or 5 if a channel could not be read.
"""

import argparse
from typing import TYPE_CHECKING

from cuwheel.cli.output import MORE_WITH_VERBOSE, echo, echo_json, echo_table, warn
from cuwheel.cli.searching import add_search_arguments, search_options
from cuwheel.cli.target import add_machine_argument, add_python_argument, machine_to_search_for

if TYPE_CHECKING:
    from cuwheel.operations.search import SearchHit, SearchReport

EXAMPLE = "cuwheel search flash-attn"

_SHOWN = 15


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a package, perhaps with versions: gsplat==1.5.3")
    add_python_argument(parser)
    add_machine_argument(parser)
    parser.add_argument("--all", action="store_true", help="also list this Python's wheels that do not fit")
    parser.add_argument(
        "--offline", action="store_true", help="use only cached listings and local directories"
    )
    parser.add_argument("--json", action="store_true", help="print the wheels and the channels as JSON")
    add_search_arguments(parser, downloads=False)


def run(args: argparse.Namespace) -> int:
    from cuwheel.cli.display import progress_display
    from cuwheel.operations.search import search

    machine = machine_to_search_for(args)
    with progress_display() as listener:
        report = search(args.name, machine, search_options(args), listener, misfits=args.all)
    if args.json:
        echo_json(report.as_json())
        return report.refusal.exit_code if report.refusal else 0
    _show(report, None if args.verbose or args.all else _SHOWN)
    if report.refusal:
        report.refusal.offers = ()
        raise report.refusal
    for result in report.channels:
        if result.failure:
            warn(result.failure_text())
    return 0


def _show(report: "SearchReport", most: int | None) -> None:
    from cuwheel.fit.format import machine_text

    echo(machine_text(report.machine))
    if report.hits:
        echo()
        echo_table([("verdict", "channel", "trust", "wheel"), *map(_row, report.hits[:most])])
    if most and report.hits[most:]:
        echo(f"... and {len(report.hits) - most} more. {MORE_WITH_VERBOSE}")
    if any(hit.verdict.fits and not hit.listed.channel.is_trusted for hit in report.hits):
        echo("\nTo install from a third party, add --channel with its name to `cuwheel install`.")


def _row(hit: "SearchHit") -> tuple[str, ...]:
    from cuwheel.resolve.kernels import lacks_kernels

    wheel, channel = hit.verdict.wheel, hit.listed.channel
    verdict = f"no: {hit.verdict.problems[0].code}" if hit.verdict.problems else "may fit"
    unnamed = [wheel.torch and f"torch {wheel.torch}", wheel.cuda and f"CUDA {wheel.cuda}"]
    remarks = [*(() if wheel.version.local else unnamed), "no kernels" * lacks_kernels(wheel)]
    remark = ", ".join(filter(None, remarks))
    return verdict, channel.name, channel.trust, wheel.file + (f" ({remark})" if remark else "")
