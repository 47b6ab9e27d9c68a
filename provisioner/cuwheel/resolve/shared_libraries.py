"""Find the library files that a plan's new wheels share with other packages."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from cuwheel.environment.claims import LibraryConflict
from cuwheel.environment.requirements import Package, find_dependencies, may_belong_to_torch
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.state import State
from cuwheel.wheel.linked import is_library_name
from cuwheel.wheel.sources import installed_path


class SharedLibraries:
    def __init__(
        self,
        state: State,
        chosen: Mapping[str, Entry],
        changes: Mapping[str, Entry],
        packages: Mapping[str, Package],
        of_torch: set[str],
    ) -> None:
        """`changes` are those of `chosen` that are not installed yet.

        `packages` are all that the plan leaves, and `of_torch` names torch and its libraries.
        """
        self._state, self._chosen, self._packages, self._of_torch = state, chosen, packages, of_torch
        self._changes = changes
        self._libraries: dict[str, set[Path]] = {}

    @cached_property
    def overlays(self) -> set[tuple[str, str]]:
        """The pairs of a package and a dependency that share a library. The package's copy must win."""
        new = {name for name in self._changes if name not in self._of_torch and self._libraries_of(name)}
        if not new:
            return set()
        is_replacing = bool(new & self._state.packages.keys())
        users = self._packages.keys() if is_replacing else self._chosen.keys() & self._packages.keys()
        return {
            (need.by, need.name)
            for need in find_dependencies(users, self._packages, self._state.markers)
            if need.met and new.intersection((need.by, need.name))
            if need.name not in (need.by, *self._of_torch)
            if self._libraries_of(need.by) & self._libraries_of(need.name)
        }

    @property
    def conflicts(self) -> tuple[LibraryConflict, ...]:
        """The pairs of a new wheel and another package that share a library, other than the overlays."""
        return tuple(pair for pair in self._pairs if self.overlays.isdisjoint([pair.names, pair.names[::-1]]))

    @property
    def overwriting_torch(self) -> list[LibraryConflict]:
        """The new wheels that would overwrite a library of torch's, as NVIDIA's for another CUDA major do."""
        of_torch = self._of_torch
        return [pair for pair in self._pairs if pair.names[0] not in of_torch and pair.names[1] in of_torch]

    @cached_property
    def _pairs(self) -> list[LibraryConflict]:
        new = [name for name in self._changes if self._libraries_of(name)]
        is_nvidias = any(map(may_belong_to_torch, new))
        others = sorted(self._packages if is_nvidias else self._of_torch & self._packages.keys())
        return [
            LibraryConflict((name, other), min(shared), frozenset())
            for name in new
            for other in others
            if other != name and (shared := self._libraries_of(name) & self._libraries_of(other))
        ]

    def _libraries_of(self, name: str) -> set[Path]:
        if name not in self._libraries:
            if entry := self._changes.get(name):
                site = self._state.environment.scheme.platlib if self._state.environment else Path()
                files = entry.candidate.unpacked.files if entry.candidate.unpacked else ()
                self._libraries[name] = {
                    site / installed_path(file) for file in filter(is_library_name, files)
                }
            else:
                self._libraries[name] = {library.path for library in self._state.packages[name].libraries}
        return self._libraries[name]
