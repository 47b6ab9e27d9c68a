"""From the wheel that a source's own build made to the one that is published."""

from pathlib import Path

from packaging.version import Version

from cuwheel.errors import BuildError
from cuwheel.process import run
from cuwheel.wheel.archive import Archive
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.library import is_library_name
from cuwheel.wheel.read import read_unpacked
from cuwheel_builder.finish.repair import repair, set_search_paths
from cuwheel_builder.finish.stamp import stamp
from cuwheel_builder.finish.workshop import Workshop, unpack
from cuwheel_builder.recipe.model import Recipe


def finish(raw: Path, shop: Workshop) -> Path:
    _require_named_as_promised(raw, shop.target.recipe)
    # The repair tools refuse a wheel without a library. The gate says better what is wrong with one.
    repaired = repair(raw, shop) if any(map(is_library_name, Archive(raw).members)) else raw
    tree = unpack(repaired, shop.folder / "tree")
    set_search_paths(tree, read_unpacked(next(tree.glob("*.dist-info"))), shop)
    stamp(tree, shop)
    return _pack(tree, shop)


def _require_named_as_promised(raw: Path, recipe: Recipe) -> None:
    built = facts_from_name(raw.name)
    if (built.name, Version(built.version.public)) != (recipe.name, Version(recipe.version)):
        raise BuildError(
            f"The source built {built.name} {built.version}, "
            f"but the recipe says {recipe.name} {recipe.version}.",
            f"Correct the name, the version or the source in {recipe.file}.",
        )


def _pack(tree: Path, shop: Workshop) -> Path:
    """With the locked Python, as another zlib would give other bytes. It writes RECORD anew."""
    out = shop.folder / "finished"
    out.mkdir()
    command = [str(shop.python), "-m", "wheel", "pack", "--dest-dir", str(out), str(tree)]
    run(command, error=BuildError, doing="pack the wheel", env=shop.variables)
    return next(out.glob("*.whl"))
