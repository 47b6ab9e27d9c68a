"""From the wheel that a source's own build made to the one that is published."""

from pathlib import Path

from cuwheel.core.errors import BuildError
from cuwheel.core.process import run
from cuwheel.wheel.archive import Archive
from cuwheel.wheel.linked import is_library_name
from cuwheel.wheel.read import read_unpacked
from cuwheel_builder.compile.discovery import require_named_as_promised
from cuwheel_builder.finish.context import FinishContext, unpack
from cuwheel_builder.finish.repair import repair, set_search_paths
from cuwheel_builder.finish.stamp import stamp


def finish(raw: Path, context: FinishContext) -> Path:
    require_named_as_promised(raw.name, context.target.recipe)
    # The repair tools refuse a wheel without a library. The gate says better what is wrong with one.
    repaired = repair(raw, context) if any(map(is_library_name, Archive(raw).members)) else raw
    tree = unpack(repaired, context.directory / "tree")
    facts = read_unpacked(next(tree.glob("*.dist-info")))
    set_search_paths(tree, facts, context)
    stamp(tree, context, {name for library in facts.libraries for name in library.needed})
    return _pack(tree, context)


def _pack(tree: Path, context: FinishContext) -> Path:
    """Pack the wheel and write its RECORD.

    The locked Python does it, as another zlib would give other bytes.
    """
    out = context.directory / "finished"
    out.mkdir()
    command = [str(context.python), "-m", "wheel", "pack", "--dest-dir", str(out), str(tree)]
    run(command, error=BuildError, doing="pack the wheel", env=context.variables)
    return next(out.glob("*.whl"))
