"""The targets that a manifest needs, and whether what was built meets its pins."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.core.files import sha256_of
from cuwheel.manifest.model import Manifest, Unbuilt
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.facts import BuildRecord
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.model import Recipe
from cuwheel_builder.recipe.targets import Target, is_torch


def listed_targets(manifest: Manifest) -> list[Target]:
    """The targets that a manifest needs built, on every platform."""
    return [_target(line, manifest) for line in _lines(manifest)]


def targets_of(
    manifest: Manifest,
    platform: str,
    pythons: Sequence[str] = (),
    torch: str | None = None,
    cuda: str | None = None,
    only: Sequence[str] = (),
) -> list[Target]:
    """The targets that a manifest needs built on one platform: all, or `only` those of these recipes."""
    lines = _lines(manifest)
    if only:
        known = {line.recipe for line in lines}
        names = {_listed_name(given, known, manifest) for given in only}
        lines = [line for line in lines if line.recipe in names]
    targets = [
        _target(line, manifest)
        for line in lines
        if line.platform == platform
        and line.python in (pythons or [line.python])
        and is_torch(torch, line.torch)
        and cuda in (None, line.cuda)
    ]
    if not targets:
        listed = ", ".join(sorted({line.platform for line in lines})) or "none"
        raise InputError(
            f"{manifest.given} has no such target to build on {platform}. Its recipes' platforms: {listed}.",
            "Build on one of those, or leave out --python, --torch and --cuda.",
        )
    return targets


def missed_pins(manifest: Manifest, targets: Sequence[Target], out: Path) -> Iterator[str]:
    """The built wheels whose bytes are not the pinned ones."""
    for target in targets:
        pinned, file = manifest.sums.get(target.file), out / target.file
        if pinned and file.is_file() and sha256_of(file) != pinned:
            yield target.file


def _lines(manifest: Manifest) -> list[Unbuilt | BuildRecord]:
    """The build records of the manifest's wheels that came from a recipe, and its unbuilt lines."""
    return [*(entry.wheel.build for entry in manifest.wheels if entry.wheel.build), *manifest.unbuilt]


def _target(line: Unbuilt | BuildRecord, manifest: Manifest) -> Target:
    return Target(_recipe(line.recipe, manifest), line.platform, line.python, line.torch, line.cuda)


def _listed_name(given: str, known: Collection[str], manifest: Manifest) -> str:
    name = load_recipe(given).name if Path(given).is_file() else normalize_name(given)
    if name not in known:
        raise InputError(
            f"{manifest.given} has no target of {name}. Its recipes: {', '.join(sorted(known)) or 'none'}.",
            "Name one of those, or leave out --manifest.",
        )
    return name


def _recipe(name: str, manifest: Manifest) -> Recipe:
    """Beside the manifest, in a recipes/ directory beside or above it, or else shipped."""
    if isinstance(manifest.location, Path):
        here = manifest.location.absolute()
        for directory in (here.parent / "recipes", here.parent.parent / "recipes", here.parent):
            if (file := directory / f"{name}.yaml").is_file() and file != here:
                return load_recipe(str(file))
    return load_recipe(name)
