"""Lock the toolchains and build requirements of recipes by version and hash.

Locks are written to locks/ beside the recipe. Those that cuwheel ships serve every recipe, so most
recipes need only a lock for their own build requirements.
"""

import argparse
from pathlib import Path

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo
from cuwheel.documents.validators import PLATFORM
from cuwheel.leases import lease
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import all_targets
from cuwheel_builder.toolchain.policy import require_buildable

EXAMPLE = "cuwheel lock my_kernels.yaml"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipes", nargs="+", metavar="RECIPE", help="a path or a shipped name")
    parser.add_argument("--platform", type=checked(PLATFORM.parse), help="only this platform's targets")
    parser.add_argument(
        "--renew", action="store_true", help="solve again what is locked; this changes the wheels' inputs"
    )


@lease("build")
def run(args: argparse.Namespace) -> int:
    from cuwheel_builder.toolchain.solve import lock

    written: list[Path] = []
    for target in [target for given in args.recipes for target in all_targets(load_recipe(given))]:
        if args.platform in (None, target.platform):
            require_buildable(target)
            for path in lock(target, args.renew, written):
                written.append(path)
                echo(f"wrote {path}")
    if not written:
        echo("Everything is locked already.")
    return 0
