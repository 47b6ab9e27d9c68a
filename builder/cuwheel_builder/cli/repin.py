"""Pin built wheels in the manifests that ask for them, and write SHA256SUMS.txt beside their directory.

Unlike `cuwheel pin`, it adds no other wheel and no source, and it does replace a hash.
Without DIST it only brings SHA256SUMS.txt into step with the manifests.
"""

import argparse
from pathlib import Path

from cuwheel.cli.output import echo
from cuwheel.core.errors import InputError
from cuwheel.manifest.load import load_manifest
from cuwheel_builder.publish.repository import manifests_in, renew_pins, sums_path, write_sums

EXAMPLE = "cuwheel repin dist"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dist", nargs="?", metavar="DIST", help="a build's output directory, or a dataset")
    parser.add_argument(
        "--manifests",
        type=Path,
        default=Path("manifests"),
        metavar="DIR",
        help="those to renew (default: manifests)",
    )


def run(args: argparse.Namespace) -> int:
    if not (files := manifests_in(args.manifests)):
        raise InputError(f"{args.manifests} holds no manifest.", "Name their directory with --manifests.")
    built = load_manifest(args.dist).wheels if args.dist else ()
    for file in files:
        for entry in renew_pins(file, built):
            echo(f"{file.name}: {entry.file}")
    echo(f"{'wrote' if write_sums(args.manifests) else 'unchanged:'} {sums_path(args.manifests)}")
    return 0
