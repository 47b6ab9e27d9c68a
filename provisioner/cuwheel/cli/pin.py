"""Inspect wheels and write them into a manifest, which keeps its comments.

A SOURCE is a wheel, a directory, the URL of a wheel, NAME==VERSION on the package index, or a dataset
(hf://datasets/OWNER/NAME or a URL) that has a SHA256SUMS.txt.
"""

import argparse
import sys
import sysconfig
from pathlib import Path

from cuwheel.cli.arguments import checked
from cuwheel.cli.display import progress_display
from cuwheel.cli.output import echo
from cuwheel.documents.validators import PLATFORM, PYTHON

EXAMPLE = "cuwheel pin downloads/ xformers==0.0.32.post2 --manifest pipeline.yaml"

# A pin is for many machines, so this one's glibc sets no limit.
_ANY_GLIBC = "2.60"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", metavar="SOURCE", nargs="+")
    add("--manifest", metavar="FILE", type=Path, required=True, help="the manifest to make or add to")
    add("--replace", action="store_true", help="let a pinned name take another hash")
    for_releases = parser.add_argument_group("for NAME==VERSION (each may be repeated; default: as here)")
    for_releases.add_argument("--platform", action="append", type=checked(PLATFORM.parse))
    for_releases.add_argument("--python-version", metavar="V", action="append", type=checked(PYTHON.parse))


def run(args: argparse.Namespace) -> int:
    from cuwheel.fetch.pip import target_flags
    from cuwheel.fit.format import gpu_summary
    from cuwheel.operations.pin import pin
    from cuwheel.variants.tags import platform_tags

    targets = [
        target_flags(python, platform_tags(platform, _ANY_GLIBC))
        for platform in args.platform or [sysconfig.get_platform().replace("-", "_").replace(".", "_")]
        for python in args.python_version or [f"3.{sys.version_info.minor}"]
    ]
    with progress_display() as listener:
        pinnings = pin(args.manifest, args.sources, targets=targets, repin=args.replace, listener=listener)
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
    return 0
