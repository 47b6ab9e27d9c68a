"""Which targets still need building: those that the dataset lacks, or that a change has touched."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.core.process import run
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.compile.inputs import inputs_digest
from cuwheel_builder.publish.snapshot import Snapshot
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.targets import Target, needed_targets
from cuwheel_builder.toolchain.locks import layers, lock_file


def unpublished(targets: Sequence[Target], dataset: Snapshot) -> list[Target]:
    """Keep the targets that the dataset lacks.

    It fails if one has a published wheel's name and other inputs, which `publish` would refuse.
    """
    published = {entry.file: entry.wheel for entry in dataset.manifest.wheels}
    stale = [
        (target, _earlier_arch(target, wheel))
        for target in targets
        if (wheel := published.get(target.file))
        and wheel.build
        and wheel.build.inputs != inputs_digest(target)
    ]
    if stale:
        raise _stale_error(stale, dataset.repo)
    return [target for target in targets if target.file not in dataset.sums]


def _earlier_arch(target: Target, published: WheelFacts) -> ArchList | None:
    """Return the published wheel's architectures, if they are the only input that has changed."""
    held = (ArchList(code.cubin, code.ptx) for code in published.own_fatbins)
    inputs = published.build and published.build.inputs
    return next((arch for arch in held if inputs_digest(target.with_arch(arch)) == inputs), None)


def _stale_error(stale: Sequence[tuple[Target, ArchList | None]], repo: str) -> InputError:
    files = "".join(
        f"\n  {target.file}" + (f": built for {arch}, and now for {target.recipe.arch}" if arch else "")
        for target, arch in stale
    )
    fixes = [
        f"Set build.number to {target.recipe.build.number + 1} in {target.recipe.file}."
        for target, _ in stale
    ]
    if all(arch for _, arch in stale):
        fixes.append("Or go back to the earlier architectures, or publish the new ones to another dataset.")
    return InputError(
        f"The inputs of these wheels have changed since they were published in {repo}:{files}",
        "\n".join(dict.fromkeys(fixes)),
    )


def touched_since(targets: Sequence[Target], revision: str) -> list[Target]:
    """Those whose recipe, patches, own source or locks differ from `revision` of the checkout we are in."""
    top = Path(_git(revision, "rev-parse", "--show-toplevel").strip())
    names = _git(
        revision, "-C", top, "diff", "--name-only", "--no-renames", "-z", "--end-of-options", revision, "--"
    )
    names += _git(revision, "-C", top, "ls-files", "--others", "--exclude-standard", "-z")
    files = [(top / name).resolve() for name in names.split("\0") if name]
    changed = {path for file in files for path in (file, *file.parents)}
    return [target for target in targets if any(path.resolve() in changed for path in _read_by(target))]


def _read_by(target: Target) -> Iterator[Path]:
    recipe = target.recipe
    yield recipe.file
    yield from (recipe.directory / patch for patch in recipe.build.patches)
    for layer in layers(target):
        yield lock_file(layer, recipe.directory) or layer.path(recipe.directory)
    yield from (path for needed in needed_targets(target) for path in _read_by(needed))
    if recipe.source.path:
        yield recipe.directory / recipe.source.path.replace("\\", "/")


def _git(revision: str, *argv: str | Path) -> str:
    fix = "Run it in a git checkout that has that commit."
    return run(["git", *argv], error=InputError, doing=f"list the changes since {revision}", fix=fix)
