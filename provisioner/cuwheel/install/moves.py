"""Work out the fewest renames that take the old packages out and bring the staged ones in."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cuwheel.errors import UnchangeableError
from cuwheel.install.installed import Installed
from cuwheel.install.links import Links
from cuwheel.install.places import Places, children, is_folder, is_there, unlimited
from cuwheel.install.record import Row, cached_bytecode, project_of
from cuwheel.install.recovery import CLOSE_IT
from cuwheel.install.swap import Move, Swap


def files_leaving(
    old: Sequence[Installed], staying: Iterable[Installed], places: Places, links: Links
) -> set[Path]:
    """The files of `old` that no other package lists. What a RECORD names elsewhere is not ours to touch."""
    rows = [row for package in old for row in _rows_of(package) if places.root_of(row.path)]
    shared = {row.path for package in staying for row in package.rows or ()} if rows else set()
    chosen = (links.leaving_for(row) for row in rows if row.path not in shared)
    files = {path for path in chosen if path and is_there(path) and not is_folder(path)}
    bytecode = {
        cached for cached, source in cached_bytecode(files) if source in files or not is_there(source)
    }
    return files | bytecode | {package.folder for package in old}


def plan_swap(
    leaving: Collection[Path], trees: Mapping[Path, Path], places: Places, aside: Callable[[Path], Path]
) -> Swap:
    """`trees` holds what arrives in each root. `aside(path)` names a free place on the disk of `path`."""
    gone = _whole_folders(leaving, places)
    arrivals = [move for root, tree in trees.items() for move in _arrivals(tree, root, gone)]
    gone |= {target for _, target in arrivals if is_there(target)}
    # Metadata leaves first and arrives last, so that no tool ever lists a package that is half there.
    return Swap(
        [Move(path, aside(path)) for path in sorted(gone, key=lambda path: (not project_of(path), path))],
        sorted(arrivals, key=lambda move: bool(project_of(move.target))),
    )


def refuse_if_loaded(files: Iterable[Path]) -> None:
    """Windows lets a loaded library be renamed, but neither written to nor deleted."""
    for path in files if os.name == "nt" else ():
        if path.suffix.lower() in (".pyd", ".dll", ".exe") and os.access(unlimited(path), os.W_OK):
            try:
                unlimited(path).open("r+b").close()
            except PermissionError:
                message = f"{path} is in use by a running program. Nothing was changed."
                raise UnchangeableError(message, CLOSE_IT) from None


def _rows_of(package: Installed) -> Iterable[Row]:
    if package.rows is None and package.receipt is None:
        raise UnchangeableError(
            f"{package.name} cannot be replaced, because {package.folder} does not list its files.",
            "Remove it with the tool that installed it, or delete that folder, and run the command again.",
        )
    return package.rows or ()


def _whole_folders(leaving: Collection[Path], places: Places) -> set[Path]:
    """The same files, with each folder that would be left empty standing for all that is in it."""
    roots, above = set(places.roots), set()
    for folder in {path.parent for path in leaving}:
        while folder not in above and folder not in roots and places.root_of(folder):
            above.add(folder)
            folder = folder.parent
    gone = set(leaving)
    for folder in sorted(above, key=lambda path: -len(path.parts)):
        if is_folder(folder) and all(child in gone for child in children(folder)) and not _is_mount(folder):
            gone.add(folder)
    covered = {folder for folder in above if folder in gone or not gone.isdisjoint(folder.parents)}
    return {path for path in gone if path.parent not in covered}


def _arrivals(tree: Path, folder: Path, gone: Collection[Path]) -> Iterator[Move]:
    for source in children(tree):
        target = folder / source.name
        is_taken = target not in gone and is_there(target)
        if is_taken and is_folder(source) != unlimited(target).is_dir():
            raise UnchangeableError(
                f"{target} is in the way: one of it and the wheel's is a file, and the other a folder.",
                "Move it away or uninstall its package, and run the command again.",
            )
        if is_taken and is_folder(source):
            yield from _arrivals(source, target, gone)
        else:
            yield Move(source, target)


def _is_mount(directory: Path) -> bool:
    return unlimited(directory).stat().st_dev != unlimited(directory.parent).stat().st_dev
