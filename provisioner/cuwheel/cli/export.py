"""Write the pins that fit one machine as hashed requirements or as pylock.toml, for pip and uv.

Only the manifest's own wheels are listed, so give --no-deps to the tool that reads them.
"""

import argparse
import sys
from pathlib import Path

from cuwheel.cli.choosing import add_machine_argument, add_manifest_arguments
from cuwheel.cli.output import tell

EXAMPLE = "cuwheel export cuequivariance --format pylock --out pylock.toml"


def configure(parser: argparse.ArgumentParser) -> None:
    add_manifest_arguments(parser)
    add_machine_argument(parser)
    parser.add_argument("--format", choices=["requirements", "pylock"], default="requirements")
    parser.add_argument("--out", metavar="FILE", type=Path, help="where to write (default: standard output)")


def run(args: argparse.Namespace) -> int:
    from cuwheel.files import rewrite_text
    from cuwheel.gather.catalog import Catalog
    from cuwheel.gather.target import read_target
    from cuwheel.pins.export import format_pylock, format_requirements
    from cuwheel.pins.manifest import load_manifest

    manifest = load_manifest(args.manifest, offline=args.offline)
    catalog = Catalog(manifest, read_target(args.python, args.machine), sources=args.source, force=args.force)
    names, skipped = catalog.select(args.names)
    entries = [pick.entry for pick in catalog.pick(names, at_hand=())]
    text = (format_pylock if args.format == "pylock" else format_requirements)(entries, catalog.whereabouts)
    if skipped:
        tell(f"Skipped, as listed only for other platforms: {', '.join(skipped)}")
    if args.out:
        rewrite_text(args.out, text)
    else:
        sys.stdout.write(text)
    return 0
