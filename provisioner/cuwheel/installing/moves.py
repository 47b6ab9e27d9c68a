"""Work out the fewest renames that take the old packages out and bring the staged ones in."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from cuwheel.core.errors import UnchangeableError
from cuwheel.core.paths import children, extended_length_path, is_real_directory, lexists
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.record import RecordEntry, cached_bytecode, project_of
from cuwheel.environment.scheme import Scheme
from cuwheel.installing.links import Links
from cuwheel.installing.recovery import CLOSE_IT
from cuwheel.installing.swap import Move, Swap


def files_leaving(
    old: Sequence[Distribution], staying: Iterable[Distribution], scheme: Scheme, links: Links
) -> set[Path]:
    """The files of `old` that no other package lists. What a RECORD names elsewhere is not ours to touch."""
    entries = [entry for package in old for entry in _entries_of(package) if scheme.root_of(entry.path)]
    shared = {entry.path for package in staying for entry in package.entries or ()} if entries else set()
    chosen = (links.leaving_for(entry) for entry in entries if entry.path not in shared)
    files = {path for path in chosen if path and lexists(path) and not is_real_directory(path)}
    bytecode = {cached for cached, source in cached_bytecode(files) if source in files or not lexists(source)}
    return files | bytecode | {package.directory for package in old}


def plan_swap(
    leaving: Collection[Path], trees: Mapping[Path, Path], scheme: Scheme, aside: Callable[[Path], Path]
) -> Swap:
    """Work out the renames.

    `trees` holds what arrives in each root. `aside(path)` names a free place on the disk of `path`.
    """
    gone = _whole_directories(leaving, scheme)
    arrivals = [move for root, tree in trees.items() for move in _arrivals(tree, root, gone)]
    gone |= {target for _, target in arrivals if lexists(target)}
    # Metadata leaves first and arrives last, so that no tool ever lists a package that is half there.
    return Swap(
        [Move(path, aside(path)) for path in sorted(gone, key=lambda path: (not project_of(path), path))],
        sorted(arrivals, key=lambda move: bool(project_of(move.target))),
    )


def refuse_if_loaded(files: Iterable[Path]) -> None:
    """Windows lets a loaded library be renamed, but neither written to nor deleted."""
    for path in files if os.name == "nt" else ():
        if path.suffix.lower() in (".pyd", ".dll", ".exe") and os.access(extended_length_path(path), os.W_OK):
            try:
                extended_length_path(path).open("r+b").close()
            except PermissionError:
                message = f"{path} is in use by a running program. Nothing was changed."
                raise UnchangeableError(message, CLOSE_IT) from None


def _entries_of(package: Distribution) -> Iterable[RecordEntry]:
    if package.entries is None and package.install_record is None:
        raise UnchangeableError(
            f"{package.name} cannot be replaced, because {package.directory} does not list its files.",
            "Remove it with the tool that installed it, or delete that directory, and run the command again.",
        )
    return package.entries or ()


def _whole_directories(leaving: Collection[Path], scheme: Scheme) -> set[Path]:
    """The same files, with each directory that would be left empty standing for all that is in it."""
    roots, above = set(scheme.roots), set()
    for directory in {path.parent for path in leaving}:
        while directory not in above and directory not in roots and scheme.root_of(directory):
            above.add(directory)
            directory = directory.parent
    gone = set(leaving)
    for directory in sorted(above, key=lambda path: -len(path.parts)):
        if (
            is_real_directory(directory)
            and all(child in gone for child in children(directory))
            and not _is_mount(directory)
        ):
            gone.add(directory)
    covered = {
        directory for directory in above if directory in gone or not gone.isdisjoint(directory.parents)
    }
    return {path for path in gone if path.parent not in covered}


def _arrivals(tree: Path, directory: Path, gone: Collection[Path]) -> Iterator[Move]:
    for source in children(tree):
        target = directory / source.name
        is_taken = target not in gone and lexists(target)
        if is_taken and is_real_directory(source) != extended_length_path(target).is_dir():
            raise UnchangeableError(
                f"{target} is in the way: one of it and the wheel's is a file, and the other a directory.",
                "Move it away or uninstall its package, and run the command again.",
            )
        if is_taken and is_real_directory(source):
            yield from _arrivals(source, target, gone)
        else:
            yield Move(source, target)


def _is_mount(directory: Path) -> bool:
    return (
        extended_length_path(directory).stat().st_dev != extended_length_path(directory.parent).stat().st_dev
    )
