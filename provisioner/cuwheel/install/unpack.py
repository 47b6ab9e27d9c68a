"""Lay a wheel out in the work folders exactly as it will lie in the environment."""

import configparser
import csv
import hashlib
import io
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import installer
from installer.destinations import WheelDestination
from installer.exceptions import InstallerError
from installer.records import RecordEntry
from installer.scripts import Script

from cuwheel.cancellation import StoppedError
from cuwheel.errors import IntegrityError, UnchangeableError
from cuwheel.install.environment import Environment
from cuwheel.install.members import Member, Members, check_path
from cuwheel.install.places import relative, unlimited
from cuwheel.install.receipt import RECEIPT_NAME, Receipt, format_receipt
from cuwheel.install.record import record_digest, spelled
from cuwheel.install.scripts import generate_script, with_shebang
from cuwheel.progress import Listener, Progress
from cuwheel.wheel.archive import Archive
from cuwheel.wheel.facts import WheelFacts
from cuwheel.wheel.metadata import unsound
from cuwheel.wheel.read import read_unpacked

_MALFORMED = (
    *(InstallerError, configparser.Error, AssertionError, KeyError, ValueError),
    *(FileExistsError, IsADirectoryError, NotADirectoryError),
)


@dataclass(frozen=True)
class Staged:
    facts: WheelFacts
    trees: dict[Path, Path]
    """For each root of the environment that it adds to, the folder that holds what it adds."""
    digests: dict[Path, str]
    """Each file's final path, to its hash as RECORD spells it."""


def unpack(
    wheel: Path,
    receipt: Receipt,
    environment: Environment,
    tree_in: Callable[[Path], Path],
    listener: Listener,
    stop: threading.Event,
) -> Staged:
    """`tree_in(root)` names this wheel's folder in the work folder of `root`."""
    archive = Archive(wheel)
    # A repair hashes every file itself, in case the "damage" was a wrong line in the wheel's RECORD.
    receipts = (copy.receipt for copy in environment.copies_of(spelled(receipt.file.partition("-")[0])))
    is_repair = any(old and old.sha256 == receipt.sha256 for old in receipts)
    members = Members(archive, receipt.file, trust_record=not is_repair)
    total, done = sum(info.file_size for info in archive.members.values()), 0

    def advance(count: int) -> None:
        nonlocal done
        if stop.is_set():
            raise StoppedError
        done += count
        if done < total:
            listener(Progress("unpack", receipt.file, done, total))

    layout = _Layout(environment, members, receipt.file, tree_in, advance)
    marks = {"INSTALLER": b"cuwheel\n", RECEIPT_NAME: format_receipt(receipt)}
    try:
        installer.install(members, layout, marks | ({"REQUESTED": b""} if receipt.pinned else {}))
    except _MALFORMED as failure:
        cause = f"its WHEEL file, entry points or folders are malformed ({type(failure).__name__})"
        raise unsound(receipt.file, cause) from failure
    dist_info = layout.files[f"{members.dist_info_dir}/WHEEL"].parent
    # An ordinary dependency is not judged, so its libraries are not read.
    files = {name: path for name, path in layout.files.items() if receipt.pinned or ".dist-info/" in name}
    size = wheel.stat().st_size
    facts = read_unpacked(dist_info, file=receipt.file, sha256=receipt.sha256, size=size, files=files)
    if spelled(members.distribution) != facts.name:
        raise unsound(receipt.file, f"it holds another package, {members.distribution}")
    listener(Progress("unpack", receipt.file, total, total))
    return Staged(facts, layout.trees, {path: digest for path, (digest, _) in layout.written.items()})


class _Layout(WheelDestination):
    def __init__(
        self,
        environment: Environment,
        members: Members,
        file: str,
        tree_in: Callable[[Path], Path],
        advance: Callable[[int], None],
    ) -> None:
        self._environment = environment
        self._places = environment.places
        self._interpreter = environment.interpreter
        self._members = members
        self._file = file
        self._tree_in = tree_in
        self._advance = advance
        self._folders: set[Path] = set()
        self.trees: dict[Path, Path] = {}
        self.files: dict[str, Path] = {}
        """By their path in their scheme, where they lie for now."""
        self.written: dict[Path, tuple[str, int]] = {}
        """By their final path, their hash and size."""

    def write_script(self, name: str, module: str, attr: str, section: Any) -> RecordEntry:
        check_path(name, self._file)
        python, script = self._interpreter.executable, Script(name, module, attr, section)
        file, data = generate_script(script, python, self._interpreter.platform)
        return self._write("scripts", file, [data], executable=True)

    def write_file(self, scheme: str, path: Any, stream: Any, is_executable: bool) -> RecordEntry:
        member = stream if isinstance(stream, Member) else Member(iter([stream.read()]))
        if scheme == "scripts":
            return self._write(scheme, path, self._with_our_python(member.chunks), executable=True)
        return self._write(scheme, path, member.chunks, executable=is_executable, known=member.digest)

    def finalize_installation(self, scheme: str, record_file_path: str, records: Any) -> None:
        site, text = self._folder_of(scheme), io.StringIO()
        rows = csv.writer(text, lineterminator="\n")
        rows.writerows((relative(path, site), *held) for path, held in self.written.items())
        rows.writerow((record_file_path, "", ""))
        self._write(scheme, record_file_path, [text.getvalue().encode()], executable=False)

    def _with_our_python(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        head = next(chunks, b"")
        if head.startswith(b"#!python"):
            head = with_shebang(head, self._interpreter.executable)
        return itertools.chain([head], chunks)

    def _write(
        self, scheme: str, path: str, chunks: Iterable[bytes], *, executable: bool, known: str | None = None
    ) -> RecordEntry:
        final = self._folder_of(scheme) / path
        staged = self.files[path] = self._staged(final)
        digest, size = hashlib.sha256(), 0
        mode = 0o777 if executable else 0o666
        with open(staged, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            for chunk in chunks:
                stream.write(chunk)
                if not known:
                    digest.update(chunk)
                size += len(chunk)
                self._advance(len(chunk))
        self.written[final] = known or f"sha256={record_digest(digest.digest())}", size
        return RecordEntry(path, None, size)

    def _folder_of(self, scheme: str) -> Path:
        folder: Path = getattr(self._places, scheme)
        return folder / self._members.distribution if scheme == "headers" else folder

    def _staged(self, final: Path) -> Path:
        root = self._places.root_of(final)
        if root is None:
            raise UnchangeableError(
                f"{self._file} has a file for {final.parent}, which is outside the environment.",
                "Install into a virtual environment.",
            )
        if self._environment.belongs_to_python(final):
            raise IntegrityError(
                f"{self._file} is refused: it would replace or add {final}, a part of Python itself.",
                "Tell its publisher.",
            )
        if root not in self.trees:
            self.trees[root] = self._tree_in(root)
        staged = unlimited(self.trees[root] / relative(final, root))
        if (folder := staged.parent) not in self._folders:
            folder.mkdir(parents=True, exist_ok=True)
            self._folders.add(folder)
        return staged
