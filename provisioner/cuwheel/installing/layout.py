"""Arrange an unpacked wheel in the work directories exactly as it will lie in the environment."""

import configparser
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import installer
from installer import records
from installer.destinations import WheelDestination
from installer.exceptions import InstallerError
from installer.scripts import Script
from installer.sources import WheelSource

from cuwheel.core.errors import IntegrityError, UnchangeableError
from cuwheel.core.paths import extended_length_path, relative_path
from cuwheel.environment.install_record import INSTALL_RECORD, InstallRecord, format_install_record
from cuwheel.environment.model import Environment
from cuwheel.environment.scheme import WORK
from cuwheel.environment.work import WorkDirectories
from cuwheel.installing.scripts import generate_script
from cuwheel.installing.shebangs import with_shebang
from cuwheel.wheel.metadata import invalid_wheel
from cuwheel.wheel.record import RecordLine, format_record
from cuwheel.wheel.sources import MAX_METADATA
from cuwheel.wheel.unpack import UnpackedWheel, check_path, write_file

# What an installer writes for itself is never taken from a wheel.
_INSTALLERS_FILES = ("INSTALLER", "REQUESTED", "direct_url.json", INSTALL_RECORD)
_MALFORMED = (
    *(InstallerError, configparser.Error, AssertionError, KeyError, ValueError),
    *(FileExistsError, IsADirectoryError, NotADirectoryError),
)


@dataclass(frozen=True)
class StagedWheel:
    name: str
    trees: dict[Path, Path]
    """For each root of the environment that it adds to, the directory that holds what it adds."""
    files: dict[Path, RecordLine] = field(default_factory=dict)
    """The hash and size of each file, by its final path."""


def stage_wheel(
    name: str, wheel: UnpackedWheel, record: InstallRecord, environment: Environment, work: WorkDirectories
) -> StagedWheel:
    """Move the files that belong elsewhere than site-packages, and write scripts and metadata.

    The rest stays where it was unpacked, so this uses `wheel` up.
    """
    source = _UnpackedSource(wheel, record.file)
    staged = StagedWheel(name, {environment.scheme.purelib: wheel.directory})
    metadata = {"INSTALLER": b"cuwheel\n", INSTALL_RECORD: format_install_record(record)}
    metadata |= {"REQUESTED": b""} if record.pinned else {}
    if direct_url := record.project and record.project.direct_url():
        metadata["direct_url.json"] = json.dumps(direct_url).encode()
    for member in source.excluded:
        wheel.path_of(member).unlink()
    try:
        installer.install(source, _Destination(source, staged, environment, work), metadata)
    except _MALFORMED as failure:
        cause = f"its WHEEL file, entry points or directories are malformed ({type(failure).__name__})"
        raise invalid_wheel(record.file, cause) from failure
    return staged


class _UnpackedSource(WheelSource):
    """Gives `installer` each member's RecordLine in place of a stream, so that no file is copied."""

    def __init__(self, wheel: UnpackedWheel, file: str) -> None:
        # The directory's own name counts: publishers add a local version to the file's name alone.
        distribution, dash, version = wheel.dist_info.removesuffix(".dist-info").partition("-")
        if not dash:
            raise invalid_wheel(file, "the name of its .dist-info directory has no version")
        super().__init__(distribution, version)
        # `installer` would loop for ever on it.
        if self.data_dir in wheel.files:
            raise invalid_wheel(file, f"{self.data_dir} is a file, not a directory")
        self.wheel, self.file = wheel, file
        self.excluded = wheel.files.keys() & {f"{wheel.dist_info}/{name}" for name in _INSTALLERS_FILES}

    @property
    def dist_info_filenames(self) -> list[str]:
        prefix = f"{self.dist_info_dir}/"
        return [name.removeprefix(prefix) for name in self.wheel.files if name.startswith(prefix)]

    def read_dist_info(self, filename: str) -> str:
        line = self.wheel.files[f"{self.dist_info_dir}/{filename}"]
        if line.size and line.size > MAX_METADATA:
            raise invalid_wheel(self.file, f"{line.path} passes the limit of {MAX_METADATA >> 20} MiB")
        return self.wheel.path_of(line.path).read_text("utf-8-sig")

    def get_contents(self) -> Iterator[Any]:
        """Those of `.data` come last, since one may be moved to where another lay."""
        for name in sorted(self.wheel.files, key=lambda name: name.startswith(f"{self.data_dir}/")):
            if name not in self.excluded:
                yield (name, "", ""), self.wheel.files[name], False


class _Destination(WheelDestination):
    def __init__(
        self, source: _UnpackedSource, staged: StagedWheel, environment: Environment, work: WorkDirectories
    ) -> None:
        self._source = source
        self._staged = staged
        self._environment = environment
        self._work = work
        self._vacated: set[Path] = set()

    def write_script(self, name: str, module: str, attr: str, section: Any) -> records.RecordEntry:
        check_path(name, self._source.file)
        python, script = self._environment.interpreter, Script(name, module, attr, section)
        return self._write("scripts", *generate_script(script, python.executable, python.platform))

    def write_file(self, scheme: str, path: Any, stream: Any, is_executable: bool) -> records.RecordEntry:
        if not isinstance(stream, RecordLine):
            return self._write(scheme, path, stream.read())
        final, unpacked = self._directory_of(scheme) / path, self._source.wheel.path_of(stream.path)
        if (staged := self._staged_path(final)) != unpacked:
            staged.parent.mkdir(parents=True, exist_ok=True)
            if staged.is_dir():
                raise IsADirectoryError(staged)
            shutil.move(unpacked, staged)
            self._vacated.add(Path(stream.path).parent)
        self._staged.files[final] = stream
        if scheme == "scripts":
            self._make_runnable(path, staged)
        return records.RecordEntry(path, None, stream.size)

    def finalize_installation(self, scheme: str, record_file_path: str, records: Any) -> None:
        site = self._directory_of(scheme)
        lines = [line._replace(path=relative_path(path, site)) for path, line in self._staged.files.items()]
        self._source.wheel.path_of(record_file_path).unlink(missing_ok=True)
        self._write(scheme, record_file_path, format_record([*lines, RecordLine(record_file_path)]))
        self._remove_vacated_directories()

    def _remove_vacated_directories(self) -> None:
        names = {
            directory for path in self._vacated for directory in (path, *path.parents) if directory.parts
        }
        for name in sorted(names, reverse=True):
            directory = self._source.wheel.path_of(str(name))
            if not any(directory.iterdir()):
                directory.rmdir()

    def _make_runnable(self, path: str, staged: Path) -> None:
        with staged.open("rb") as script:
            is_python = script.read(8) == b"#!python"
        if is_python:
            self._write(
                "scripts", path, with_shebang(staged.read_bytes(), self._environment.interpreter.executable)
            )
        else:
            mode = staged.stat().st_mode
            staged.chmod(mode | (mode & 0o444) >> 2)

    def _write(self, scheme: str, path: str, data: bytes) -> records.RecordEntry:
        final = self._directory_of(scheme) / path
        staged = self._staged_path(final)
        staged.parent.mkdir(parents=True, exist_ok=True)
        staged.unlink(missing_ok=True)
        digest = write_file(staged, [data], executable=scheme == "scripts")
        self._staged.files[final] = RecordLine(path, digest, len(data))
        return records.RecordEntry(path, None, len(data))

    def _directory_of(self, scheme: str) -> Path:
        directory: Path = getattr(self._environment.scheme, scheme)
        return directory / self._source.distribution if scheme == "headers" else directory

    def _staged_path(self, final: Path) -> Path:
        """Where the file lies until the swap. This refuses a place that no wheel may write to."""
        file, root = self._source.file, self._environment.scheme.root_of(final)
        if root is None:
            raise UnchangeableError(
                f"{file} has a file for {final.parent}, which is outside the environment.",
                "Install into a virtual environment.",
            )
        inside = relative_path(final, root)
        if WORK in inside.lower().split("/"):
            raise invalid_wheel(file, f"{inside[:200]!r} is not a plain path inside the environment")
        if self._environment.belongs_to_python(final, root):
            raise IntegrityError(
                f"{file} is refused: it would replace or add {final}, a part of Python itself.",
                "Tell its publisher.",
            )
        if root not in self._staged.trees:
            self._staged.trees[root] = self._work.new_path(root)
        return extended_length_path(self._staged.trees[root] / inside)
