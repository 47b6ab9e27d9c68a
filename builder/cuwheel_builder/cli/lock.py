"""Lock the toolchains and build requirements of recipes by version and hash.

Locks are written to locks/ beside the recipe. Those that cuwheel ships serve every recipe, so most
recipes need only a lock for their own build requirements. Identical locks share one file.
"""

import argparse
from pathlib import Path

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo
from cuwheel.core.cache import lease
from cuwheel.core.errors import InputError
from cuwheel.documents.shipped import find_shipped
from cuwheel.documents.validators import PLATFORM
from cuwheel_builder.recipe.format import load_recipe, recipes_in
from cuwheel_builder.recipe.model import Recipe
from cuwheel_builder.recipe.targets import all_targets, needed_targets
from cuwheel_builder.toolchain.locks import layers, prune_locks
from cuwheel_builder.toolchain.policy import require_buildable

EXAMPLE = "cuwheel lock my_kernels.yaml"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipes", nargs="+", metavar="RECIPE", help="a path, a shipped name or a directory of recipes")
    add("--platform", type=checked(PLATFORM.parse), help="only this platform's targets")
    add("--renew", action="store_true", help="solve again what is locked; this changes the wheels' inputs")
    add("--prune", action="store_true", help="delete the locks that no recipe beside them uses")


@lease("build")
def run(args: argparse.Namespace) -> int:
    from cuwheel_builder.toolchain.solve import lock

    recipes = [recipe for given in args.recipes for recipe in _recipes(given)]
    solved: set[Path] = set()
    for target in [target for recipe in recipes for target in all_targets(recipe)]:
        if args.platform in (None, target.platform):
            require_buildable(target)
            for path in lock(target, args.renew, solved):
                echo(f"wrote {path}")
    if not solved:
        echo("Everything is locked already.")
    for directory in sorted({recipe.directory for recipe in recipes}) if args.prune else ():
        _prune(directory, args.platform)
    return 0


def _prune(directory: Path, platform: str | None) -> None:
    listed = [target for recipe in recipes_in(directory) for target in all_targets(recipe)]
    used = [
        layer for target in listed for each in (target, *needed_targets(target)) for layer in layers(each)
    ]
    for locks in sorted(directory.glob(f"locks/{platform or '*'}")):
        for path in prune_locks(locks, {layer.name for layer in used if layer.target.platform == locks.name}):
            echo(f"{'wrote' if path.exists() else 'deleted'} {path}")


def _recipes(given: str) -> list[Recipe]:
    if not Path(given).is_dir() or find_shipped("recipes", given):
        return [load_recipe(given)]
    if not (recipes := recipes_in(Path(given))):
        raise InputError(f"{given} holds no recipe.", "Give a recipe, or a directory with some.")
    return recipes
