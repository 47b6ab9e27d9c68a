"""Move a recipe to another release of its package: its version, and its source's hash or commit.

Comments and layout stay. Requirements that are pinned to the old version move too.
"""

import argparse
from pathlib import Path

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo, echo_err
from cuwheel.core.cache import lease
from cuwheel.core.errors import InputError
from cuwheel.core.files import rewrite_text
from cuwheel.core.formatting import shell_command
from cuwheel.documents.shipped import is_checkout
from cuwheel.documents.text import read_text
from cuwheel.documents.validators import VERSION
from cuwheel_builder.draft.bump import bumped
from cuwheel_builder.recipe.format import load_recipe

EXAMPLE = "cuwheel bump my_kernels.yaml 1.2.0"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="a path, or in cuwheel's checkout a shipped name")
    add("version", nargs="?", metavar="VERSION", type=checked(_public), help="default: the newest sdist's")
    add("--revision", metavar="R", help="for a git source, the tag, branch or commit (default: vVERSION)")


@lease("build")
def run(args: argparse.Namespace) -> int:
    recipe = load_recipe(args.recipe)
    if not (Path(args.recipe).is_file() or is_checkout()):
        raise InputError(
            f"{recipe.file} is a part of the installed cuwheel.",
            f"Bump a copy of it, or just build the other release: cuwheel build {recipe.name}==VERSION",
        )
    old = read_text(recipe.file)
    text, version = bumped(old, recipe, args.version, args.revision)
    if text == old:
        echo(f"{recipe.file} is at {version} already.")
        return 0
    rewrite_text(recipe.file, text)
    echo(f"{recipe.file}: {recipe.version} -> {version}")
    echo_err(f"To check that it still builds: {shell_command('cuwheel', 'build', args.recipe, '--plan')}")
    return 0


def _public(text: str) -> str:
    if "+" in text:
        raise ValueError(f"{text!r} has a +local part, which the builder adds")
    return VERSION.parse(text)
