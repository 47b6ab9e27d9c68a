"""Find the files of a target's toolchain: from its locks, or else from the solvers."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain import conda, wheels
from cuwheel_builder.toolchain.locks import Files, Layer, Role, layers, read_lock, write_lock


def toolchain_files(
    target: Target, on_unlocked: Callable[[Layer], None], roles: Collection[Role]
) -> dict[Role, Files]:
    found: dict[Role, Files] = {}
    for layer in (layer for layer in layers(target) if layer.role in roles):
        files = read_lock(layer)
        if files is None:
            on_unlocked(layer)
            files = _solve(layer, found)
        found[layer.role] = files
    return found


def lock(target: Target, renew: bool, solved: set[Path]) -> Iterator[Path]:
    """Write the locks that `target` lacks, or with `renew` all but those in `solved`, which it adds to."""
    found: dict[Role, Files] = {}
    for layer in layers(target):
        path = layer.path(target.recipe.directory)
        files = None if renew and path not in solved else read_lock(layer)
        if files is None:
            files = _solve(layer, found)
            solved.add(path)
            yield write_lock(layer, files)
        found[layer.role] = files


def _solve(layer: Layer, earlier: dict[Role, Files]) -> Files:
    if layer.role in ("compilers", "python"):
        return conda.solve(layer.asks, layer.target.platform)
    return wheels.solve(layer.asks, layer.target, held=earlier.get("base", {}))
