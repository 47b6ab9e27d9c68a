"""From the wheel that a source's own build made to the one that is published."""

from pathlib import Path

from packaging.version import Version

from cuwheel.errors import BuildError
from cuwheel.process import run
from cuwheel.wheel.archive import Archive
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.library import is_library_name
from cuwheel.wheel.read import read_unpacked
from cuwheel_builder.finish.context import FinishContext, unpack
from cuwheel_builder.finish.repair import repair, set_search_paths
from cuwheel_builder.finish.stamp import stamp
from cuwheel_builder.recipe.model import Recipe


def finish(raw: Path, context: FinishContext) -> Path:
    _require_named_as_promised(raw, context.target.recipe)
    # The repair tools refuse a wheel without a library. The gate says better what is wrong with one.
    repaired = repair(raw, context) if any(map(is_library_name, Archive(raw).members)) else raw
    tree = unpack(repaired, context.directory / "tree")
    set_search_paths(tree, read_unpacked(next(tree.glob("*.dist-info"))), context)
    stamp(tree, context)
    return _pack(tree, context)


def _require_named_as_promised(raw: Path, recipe: Recipe) -> None:
    built = facts_from_name(raw.name)
    if (built.name, Version(built.version.public)) != (recipe.name, Version(recipe.version)):
        raise BuildError(
            f"The source built {built.name} {built.version}, "
            f"but the recipe says {recipe.name} {recipe.version}.",
            f"Correct the name, the version or the source in {recipe.file}.",
        )


def _pack(tree: Path, context: FinishContext) -> Path:
    """Pack the wheel and write its RECORD.

    The locked Python does it, as another zlib would give other bytes.
    """
    out = context.directory / "finished"
    out.mkdir()
    command = [str(context.python), "-m", "wheel", "pack", "--dest-dir", str(out), str(tree)]
    run(command, error=BuildError, doing="pack the wheel", env=context.variables)
    return next(out.glob("*.whl"))
