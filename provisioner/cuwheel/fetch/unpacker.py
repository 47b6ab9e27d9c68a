"""Give an install the files of a wheel: from the cache's tree of it, which is made or healed on the way."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from cuwheel.cancellation import checkpoint
from cuwheel.errors import InputError, UnchangeableError
from cuwheel.fetch.trees import Tree, TreeStore, files_in
from cuwheel.files import LinkMode, copy_file, remove_tree, replacing, sha256_of
from cuwheel.formatting import counted
from cuwheel.paths import extended_length_path
from cuwheel.progress import Listener, Progress, null_listener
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

if TYPE_CHECKING:
    from cuwheel.fetch.arriving import ArrivingFile

_MOST_EARLY_GROWTH = 20
"""Bytes that are not verified may unpack to this many times their number."""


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
        self._new: dict[str, Tree] = {}
        """The trees that were made from verified bytes in this run."""

    def unpack_early(self, download: "ArrivingFile", file: str) -> None:
        """Make the tree while its wheel arrives. It stays in quarantine unless the wheel's hash holds."""
        contents = WheelContents(Archive(download.path, download.open), file)
        if contents.size <= _MOST_EARLY_GROWTH * download.size:
            self._make(contents, download.sha256)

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
        unpacked, listed = None, cache(lambda: WheelContents(Archive(wheel), file))
        with suppress(OSError, UnchangeableError):
            tree = self._new.get(sha256) if trust_record else None
            if tree := tree or self._tree_of(listed(), sha256, trust_record):
                unpacked = self._place(tree, directory, file, self._link_or_copy if self.links else None)
        if not unpacked:
            remove_tree(extended_length_path(directory))
            contents = listed()
            unpacked = contents.unpack(
                directory, reporting(file, contents.size, self._listener), trust_record
            )
            self._listener(Progress("unpack", file, contents.size, contents.size))
        return unpacked

    def trim(self) -> None:
        if self._new:
            self.store.trim()

    def _place(
        self, tree: Tree, directory: Path, file: str, link: Callable[[str, str], None] | None
    ) -> UnpackedWheel:
        """Copy or link a tree's files into the new `directory`."""
        require_package(tree.dist_info, file)
        tops = files_in(tree.directory), extended_length_path(directory)
        make_parents(tops[1], tree.files)
        for name, stored in tree.files.items():
            checkpoint()
            source, target = (f"{top}{os.sep}{name.replace('/', os.sep)}" for top in tops)
            if link and ".data/scripts/" not in name:  # An install changes the mode of a script.
                link(source, target)
            else:
                copy_file(source, target, executable=bool(stored.mode & 0o111))
        self._listener(Progress("unpack", file, tree.size, tree.size))
        lines = {name: RecordLine(name, each.digest, each.size) for name, each in tree.files.items()}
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
        return self._make(contents, lambda: sha256, trust_record)

    def _make(
        self, contents: WheelContents, verified_sha256: Callable[[], str], trust_record: bool = True
    ) -> Tree | None:
        if not self.store.has_room(contents.size, is_shared=self.links):
            return None
        with self.store.quarantine() as directory:
            advance = reporting(contents.file, contents.size, self._listener)
            lines = contents.unpack(directory / "files", advance, trust_record).files
            draft = Tree.listed(
                directory, contents.dist_info, {name: each.digest for name, each in lines.items()}
            )
            if tree := self.store.put(draft, sha256 := verified_sha256()):
                self._new[sha256] = tree
            return tree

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
