"""Point the scripts of an environment that was moved or copied at the Python that lies beside them."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core.files import sha256_of, write_bytes
from cuwheel.core.formatting import name_list
from cuwheel.core.paths import children, join_path
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.model import Environment
from cuwheel.environment.record import is_unchanged
from cuwheel.installing.shebangs import python_of_script, with_python
from cuwheel.operations.sync.record import SyncRecord
from cuwheel.wheel.record import format_record, parse_record, record_digest

_LARGEST_SCRIPT = 1 << 20
_ACTIVATE = ("activate.bat", "activate.csh", "activate.fish", "activate")
_ACTIVATED = re.compile(r"^\s*(?:export )?VIRTUAL_ENV=(?!\$)(.+?)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Relocation:
    """The files of an environment that still name the place where it was."""

    environment: Environment
    scripts: dict[Distribution, set[Path]]
    """For each package, the stale scripts that cuwheel wrote and that nobody has edited."""
    other_scripts: list[Path]
    activated: str | None
    """The other directory that the activation scripts name, in an environment that sync made."""

    @classmethod
    def of(cls, environment: Environment, record: SyncRecord) -> "Relocation":
        stale = set(_stale_scripts(environment.scheme.scripts))
        scripts: dict[Distribution, set[Path]] = {}
        others: set[Path] = set()
        for package in environment.own if stale else ():
            entries = [entry for entry in package.entries or () if entry.path in stale]
            if not package.install_record:
                others.update(entry.path for entry in entries)
            elif unedited := {entry.path for entry in entries if is_unchanged(entry)}:
                scripts[package] = unedited
        activated = _activated_elsewhere(environment) if record.created else None
        return cls(environment, scripts, sorted(others), activated)

    @property
    def is_needed(self) -> bool:
        return bool(self.scripts or self.activated)

    @property
    def warnings(self) -> list[str]:
        if not self.other_scripts:
            return []
        names = name_list(path.name for path in self.other_scripts)
        return [f"Another tool's scripts start another environment's Python: {names}. Install them again."]

    def apply(self, record: SyncRecord) -> SyncRecord:
        """Rewrite the files. Return the sync record with the hashes that its `venv_files` have now."""
        for package, scripts in self.scripts.items():
            _rewrite_scripts(package, scripts, self.environment.interpreter.executable)
        renamed = dict(self._rewrite_activation(self.activated)) if self.activated else {}
        return replace(record, venv_files=tuple(renamed.get(old, old) for old in record.venv_files))

    def _rewrite_activation(self, old: str) -> Iterator[tuple[str, str]]:
        """Yield each script's hash before and after. `activate` is last, since it tells of the move."""
        new = str(self.environment.interpreter.prefix)
        quoted = re.compile("|".join(map(re.escape, [f'"{old}"', shlex.quote(old)])))
        for path in filter(Path.is_file, (self.environment.scheme.scripts / name for name in _ACTIVATE)):
            before, lines = sha256_of(path), os.fsdecode(path.read_bytes()).split("\n")
            for index, line in enumerate(lines):
                if re.search(r"VIRTUAL_ENV[= ]", line):
                    is_batch = path.suffix == ".bat"
                    lines[index] = (
                        line.replace(old, new) if is_batch else shlex.quote(new).join(quoted.split(line))
                    )
            write_bytes(path, os.fsencode("\n".join(lines)), break_links=True)
            yield before, sha256_of(path)


def _stale_scripts(directory: Path) -> Iterator[Path]:
    for path in children(directory) if directory.is_dir() else ():
        with suppress(OSError):
            is_small = path.is_file() and not path.is_symlink() and path.stat().st_size < _LARGEST_SCRIPT
            python = python_of_script(path.read_bytes()) if is_small else None
            # Outside a virtual environment, Windows keeps Python one directory above its scripts.
            if python and python.parent.resolve() not in (directory, directory.parent):
                yield path


def _activated_elsewhere(environment: Environment) -> str | None:
    with suppress(OSError, ValueError):
        text = os.fsdecode((environment.scheme.scripts / "activate").read_bytes())
        for value in _ACTIVATED.findall(text)[:1]:
            named: str = value[1:-1] if value.startswith('"') else " ".join(shlex.split(value))
            if Path(named).resolve() != environment.interpreter.prefix.resolve():
                return named
    return None


def _rewrite_scripts(package: Distribution, scripts: set[Path], python: Path) -> None:
    """A kill before RECORD is written leaves a package that looks damaged, which the next sync repairs."""
    lines = parse_record((package.directory / "RECORD").read_bytes())
    for index, line in enumerate(lines):
        if (path := join_path(package.directory.parent, line.path)) in scripts:
            write_bytes(path, data := with_python(path.read_bytes(), python), break_links=True)
            digest = f"sha256={record_digest(hashlib.sha256(data).digest())}"
            lines[index] = line._replace(digest=digest, size=len(data))
    write_bytes(package.directory / "RECORD", format_record(lines), break_links=True)
