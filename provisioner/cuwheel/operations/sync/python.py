"""Choose the Python of a pipeline's environment."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet

from cuwheel.core.errors import InputError
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.fit.system_rules import accepts_tags_of, allows_python
from cuwheel.machine.model import Machine
from cuwheel.manifest.model import specifier_of
from cuwheel.operations.sync import uv
from cuwheel.operations.sync.job import is_allowed
from cuwheel.resolve.locks import is_for, misfit
from cuwheel.resolve.session import Session
from cuwheel.resolve.torch_options import TorchOptions
from cuwheel.sources.manifest import ManifestSource
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple

_OLDEST = (3, 10)
"""The oldest that cuwheel is tested with."""


class PythonChooser:
    def __init__(self, source: ManifestSource, system: Machine, session: Session) -> None:
        """`system` is this computer, with any Python and no packages."""
        self._source = source
        self._system = system
        self._session = session
        self._may_work = cache(self._has_an_option)

    def choose(self, present: Interpreter | None, remembered: str | None) -> Interpreter | str:
        """An interpreter, or else the version that has to be fetched.

        `remembered` served this manifest before. If none can work, the choice is the one whose refusal says
        most.
        """
        known = known_pythons(specifier_of(self._source.manifest.python))
        tests: list[Callable[[str], bool]] = [self._may_work, self._has_wheels, lambda _: True]
        for test in [lambda minor: minor == remembered, *tests] if remembered else tests:
            if present and is_allowed(present, self._source) and test(present.python):
                return present
            minors = filter(test, known)
            if first := next(minors, None):
                return next(self._installed(test, known), None) or first
        message = (
            f"{self._source.title} needs Python {self._source.manifest.python}, and none is known to match."
        )
        raise InputError(message, "Correct `python` in the manifest, or name one with --python.")

    def machine_with(self, minor: str) -> Machine:
        return replace(self._system, python=minor, python_release=None, implementation=None, executable=None)

    def _has_an_option(self, minor: str) -> bool:
        machine, locks = self.machine_with(minor), self._source.manifest.locks
        if locks:
            return any(is_for(lock, machine) and not misfit(lock, self._source, machine) for lock in locks)
        if not self._has_wheels(minor):
            return False
        return next(iter(TorchOptions(self._source, machine, self._session)), None) is not None

    def _has_wheels(self, minor: str) -> bool:
        """Whether each package that has a wheel for this platform has one for this Python."""
        machine, source = self.machine_with(minor), self._source
        if source.manifest.locks:
            return any(is_for(lock, machine) for lock in source.manifest.locks)

        def has_wheel(name: str, target: Machine) -> bool:
            return any(accepts_tags_of(wheel.facts.file, target) for wheel in source.candidates(name))

        anywhere = replace(machine, python=None)
        return all(has_wheel(name, machine) for name in source.names if has_wheel(name, anywhere))

    def _installed(self, test: Callable[[str], bool], known: list[str]) -> Iterator[Interpreter]:
        def paths() -> Iterator[str | Path | None]:
            yield sys.executable
            yield from (shutil.which(f"python{minor}") for minor in known if test(minor))
            yield from map(shutil.which, ("python3", "python"))
            yield from (path for version, path in uv.installed_pythons() if test(version.rpartition(".")[0]))

        for path in filter(None, paths()):
            with suppress(InputError):  # A version manager's shim, or the Windows Store's.
                found = read_interpreter(path)
                is_usable = (
                    found.platform == self._system.platform and (found.paths["stdlib"] / "venv").is_dir()
                )
                is_usable &= found.markers["implementation_name"] == "cpython" and found.python in known
                if is_usable and is_allowed(found, self._source) and test(found.python):
                    yield found


def known_pythons(specifier: SpecifierSet) -> list[str]:
    """Those that a release of torch is for, the nearest to cuwheel's own first."""
    minors = {
        python
        for release in releases.TORCH_RELEASES
        for python in releases.nearest_torch_release(release).pythons
    }
    allowed = (
        minor for minor in minors if version_tuple(minor) >= _OLDEST and allows_python(str(specifier), minor)
    )
    own = sys.version_info.minor
    return sorted(allowed, key=lambda minor: (abs(version_tuple(minor)[1] - own), -version_tuple(minor)[1]))
