"""Choose the Python of a pipeline's environment."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.core.errors import InputError
from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.fit.system_rules import accepts_tags_of, allows_python
from cuwheel.machine.model import Machine
from cuwheel.manifest.model import specifier_of
from cuwheel.operations.sync import uv
from cuwheel.operations.sync.job import is_allowed
from cuwheel.resolve.buildable import is_for_other_pythons
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.locks import is_for, misfit
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.resolve.torch_options import TorchOptions
from cuwheel.sources.manifest import ManifestSource
from cuwheel.variants import releases
from cuwheel.variants.names import normalize_name
from cuwheel.variants.specifiers import pins_one_version
from cuwheel.variants.versions import version_tuple


class PythonChooser:
    def __init__(self, source: ManifestSource, system: Machine, session: Session) -> None:
        """`system` is this computer, with any Python and no packages."""
        self._source = source
        self._system = system
        self._session = session
        self._may_work = cache(self._has_an_option)
        self._suits_pins = cache(self._has_pinned_wheels)

    def choose(self, present: Interpreter | None, remembered: str | None) -> Interpreter | str | None:
        """An interpreter, or else the version that has to be fetched. None if no known Python is allowed.

        `remembered` served this manifest before. If none can work, the choice is the one whose refusal says
        most.
        """
        known = known_pythons(specifier_of(self._source.manifest.python), self._source.near.get("python"))
        tests: list[Callable[[str], bool]] = [
            self._suits_pins,
            self._may_work,
            self._has_wheels,
            lambda _: True,
        ]
        for test in [lambda minor: minor == remembered, *tests] if remembered else tests:
            if present and is_allowed(present, self._source) and test(present.python):
                return present
            minors = filter(test, known)
            if first := next(minors, None):
                return next(self._installed(test, known), None) or first
        return None

    def machine_with(self, minor: str) -> Machine:
        return replace(self._system, python=minor, python_release=None, implementation=None, executable=None)

    def _has_pinned_wheels(self, minor: str) -> bool:
        """Whether this Python may work, and no pinned release has its wheels only for other Pythons."""
        if not self._may_work(minor) or version_tuple(minor) < version_tuple(releases.OLDEST_PYTHON_TO_BUILD):
            return False
        lines = () if self._source.manifest.locks else map(Requirement, self._source.manifest.requirements)
        pins = {
            normalize_name(line.name): line.specifier for line in lines if pins_one_version(line.specifier)
        }
        finder = Finder(Goal(), State(replace(self.machine_with(minor), torch=None)), self._session)
        pins = {name: pin for name, pin in pins.items() if name not in self._source.names}
        for name in pins:
            finder.catalog.prefetch(name)
        for ranking, pin in ((finder.listed(name), pin) for name, pin in pins.items()):
            versions = (Version(clause.version) for clause in pin if pins_one_version([clause]))
            if not ranking.matching(pin) and any(
                is_for_other_pythons(ranking, version) for version in versions
            ):
                return False
        return True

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
            yield None if "python" in self._source.near else sys.executable
            yield from (shutil.which(f"python{minor}") for minor in known if test(minor))
            yield sys.executable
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


def known_pythons(specifier: SpecifierSet, near: Version | None = None) -> list[str]:
    """The Pythons that some torch is for, the nearest to `near` or to cuwheel's own first."""
    minors = {
        python
        for release in releases.TORCH_RELEASES
        for python in releases.nearest_torch_release(release).pythons
    }
    allowed = (minor for minor in minors if allows_python(str(specifier), minor))
    own = near.minor if near else sys.version_info.minor
    return sorted(allowed, key=lambda minor: (abs(version_tuple(minor)[1] - own), -version_tuple(minor)[1]))
