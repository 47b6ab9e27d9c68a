"""Give an install the files of a wheel: inflated, or as hard links to the cache's tree of it."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from cuwheel.core.cancellation import checkpoint
from cuwheel.core.errors import InputError, UnchangeableError
from cuwheel.core.files import LinkMode, copy_file, remove_tree, replacing, sha256_of
from cuwheel.core.formatting import counted
from cuwheel.core.paths import extended_length_path
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.fetch.trees import Tree, TreeStore, files_in
from cuwheel.wheel.archive import Archive
from cuwheel.wheel.record import RecordLine
from cuwheel.wheel.unpack import (
    Member,
    UnpackedWheel,
    WheelContents,
    as_in_record,
    make_parents,
    reporting,
    require_package,
)


class Unpacker:
    """Threads may share it. Whatever goes wrong with the cache, the wheel is then unpacked without it."""

    def __init__(self, listener: Listener, link_mode: LinkMode | None) -> None:
        mode = link_mode or os.environ.get("CUWHEEL_LINK_MODE") or "copy"
        if mode not in get_args(LinkMode):
            raise InputError(
                f"{mode!r} is not a link mode.", "Use copy or hardlink, in CUWHEEL_LINK_MODE too."
            )
        self.store = TreeStore()
        self._listener = listener
        self.links = mode == "hardlink"
        self._may_note = threading.Lock()

    def link(self, sha256: str, new_directory: Callable[[], Path], *, file: str) -> UnpackedWheel | None:
        """Make hard links to a tree that looks unchanged. Nothing is hashed then."""
        if (tree := self.store.find(sha256)) and tree.looks_unchanged():
            with suppress(OSError):
                return self._place(tree, new_directory(), file, os.link)
        return None

    def unpack(
        self, wheel: Path, sha256: str, directory: Path, *, file: str, trust_record: bool
    ) -> UnpackedWheel:
        """Put the files of a verified wheel into the new `directory`."""
        unpacked, contents = None, WheelContents(Archive(wheel), file)
        with suppress(OSError, UnchangeableError):
            if self.links and (tree := self._tree_of(contents, sha256, trust_record)):
                unpacked = self._place(tree, directory, file, self._link_or_copy)
        if not unpacked:
            remove_tree(extended_length_path(directory))
            unpacked = contents.unpack(
                directory, reporting(file, contents.size, self._listener), trust_record
            )
            self._listener(Progress("unpack", file, contents.size, contents.size))
        return unpacked

    def trim(self) -> None:
        if self.links:
            self.store.trim()

    def _place(
        self, tree: Tree, directory: Path, file: str, link: Callable[[str, str], None]
    ) -> UnpackedWheel:
        """Link a tree's files into the new `directory`."""
        require_package(tree.dist_info, file)
        tops = files_in(tree.directory), extended_length_path(directory)
        make_parents(tops[1], tree.files)
        for name, stored in tree.files.items():
            checkpoint()
            source, target = (f"{top}{os.sep}{name.replace('/', os.sep)}" for top in tops)
            if ".data/scripts/" not in name:  # An install changes the mode of a script.
                link(source, target)
            else:
                copy_file(source, target, executable=bool(stored.mode & 0o111))
        self._listener(Progress("unpack", file, tree.size, tree.size))
        lines = {name: RecordLine(name, stored.digest, stored.size) for name, stored in tree.files.items()}
        return UnpackedWheel(directory, tree.dist_info, lines)

    def _link_or_copy(self, source: str, target: str) -> None:
        try:
            os.link(source, target)
        except OSError as failure:
            copy_file(source, target, executable=os.name != "nt" and os.access(source, os.X_OK))
            if self._may_note.acquire(blocking=False):
                cause = f"Hard links from {self.store.root} fail ({failure.strerror}), so files are copied."
                self._listener(Progress("note", f"{cause} Set CUWHEEL_CACHE_DIR to the environment's disk."))

    def _tree_of(self, contents: WheelContents, sha256: str, trust_record: bool) -> Tree | None:
        if tree := self.store.find(sha256):
            return self._healed(tree, contents)
        if contents.size > self.store.limit:
            return None
        with self.store.quarantine() as directory:
            advance = reporting(contents.file, contents.size, self._listener)
            lines = contents.unpack(directory / "files", advance, trust_record).files
            digests = {name: line.digest for name, line in lines.items()}
            return self.store.put(Tree.listed(directory, contents.dist_info, digests), sha256)

    def _healed(self, tree: Tree, contents: WheelContents) -> Tree:
        """Hold each file to the verified wheel, and replace those that differ."""
        top, advance = files_in(tree.directory), reporting(contents.file, contents.size, self._listener)
        digests, changed = {}, []
        for member in contents.members:
            found = _digest_if_plain(tree, member, top / member.name)
            digests[member.name] = (
                member.claimed if found and found == member.claimed else contents.digest(member)
            )
            if found != digests[member.name]:
                changed.append(member.name)
                remove_tree(top / member.name)
                # A new file, since a running program may have the old one mapped.
                with replacing(top / member.name) as draft:
                    contents.write(member, draft, reporting("", 0, null_listener))
            advance(member.size)
        if changed:
            self._listener(Progress("note", _healing_note(contents.file, changed)))
        healed = Tree.listed(tree.directory, contents.dist_info, digests)
        if healed != tree:
            healed.save()
        return healed


def _digest_if_plain(tree: Tree, member: Member, path: Path) -> str | None:
    """None if the file is gone, or has another type or mode than it was given."""
    with suppress(OSError, KeyError):
        if path.lstat().st_mode == tree.files[member.name].mode:
            return as_in_record(bytes.fromhex(sha256_of(path)))
    return None


def _healing_note(file: str, changed: list[str]) -> str:
    others = f" and {counted(len(changed) - 1, 'other file')}" if changed[1:] else ""
    return (
        f"The cache's {changed[0]}{others} had changed, and came from {file} again. If other environments "
        "have hard links to it, check them with `cuwheel verify --installed`."
    )
