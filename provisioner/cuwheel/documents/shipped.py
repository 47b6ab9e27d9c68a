"""Find the recipes and manifests that ship with cuwheel."""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import shell_command
from cuwheel.variants.names import normalize_name

Shipped = Literal["recipes", "manifests"]

_PACKAGE = Path(__file__).parents[1]


def shipped_dir(kind: Shipped) -> Path:
    """The top of the checkout when run from one, else the copy inside the installed package."""
    return _PACKAGE.parent.parent / kind if is_checkout() else _PACKAGE / "shipped" / kind


def is_checkout() -> bool:
    return _PACKAGE.parent.name == "provisioner"


def shipped_files(kind: Shipped) -> list[Path]:
    return sorted(shipped_dir(kind).glob("*.yaml"))


def locate(kind: Shipped, given: str) -> Path:
    """The file that a command's argument means: a path, or else a shipped name."""
    return Path(given) if Path(given).is_file() else locate_shipped(kind, given)


def locate_shipped(kind: Shipped, given: str) -> Path:
    if path := find_shipped(kind, given):
        return path
    other: Shipped = "manifests" if kind == "recipes" else "recipes"
    if find_shipped(other, given):
        raise wrong_kind_error(other, given)
    import difflib

    names = [path.stem for path in shipped_files(kind)]
    near = difflib.get_close_matches(given, names, n=1)
    guess = f"Did you mean {near[0]}? " if near else ""
    raise InputError(
        f"{given} is neither a file nor one of the shipped {kind}.",
        f"{guess}Give a path, or one of: {', '.join(names)}.",
    )


def wrong_kind_error(kind: Shipped, given: str) -> InputError:
    """The error for a recipe that was given as a manifest, or the reverse. `kind` is what it really is."""
    if kind == "recipes":
        fix = f"Build it first: cuwheel build {shell_command(given)}, then cuwheel install dist"
        return InputError(f"{given} is a recipe, not a manifest.", fix)
    fix = f"To build what it lists: cuwheel build --manifest {shell_command(given)}"
    return InputError(f"{given} is a manifest, not a recipe.", fix)


class ShippedRecipe(NamedTuple):
    version: Version
    is_from_index: bool
    """The recipe's source is an sdist, so it also serves the package's other releases."""
    sha256: str | None
    needs_torch: bool
    cpu_time: str | None


@cache
def shipped_recipe(name: str) -> ShippedRecipe | None:
    """What the resolver needs to know of a recipe. The builder, which may be absent, reads the rest."""
    if not (path := find_shipped("recipes", name)):
        return None
    import yaml

    recipe = yaml.safe_load(path.read_bytes())
    source = recipe["source"]
    return ShippedRecipe(
        Version(str(recipe["version"])),
        "sdist" in source,
        source.get("sha256"),
        "torch" in recipe["targets"][0],
        recipe.get("build", {}).get("cpu_time"),
    )


def find_shipped(kind: Shipped, name: str) -> Path | None:
    return next(
        (path for path in shipped_files(kind) if normalize_name(path.stem) == normalize_name(name)), None
    )
