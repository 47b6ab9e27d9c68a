"""Work out what the dynamic loader would do with the libraries of one wheel, which need not be installed."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from cuwheel.machine.loader import Load, Loader, Wanted, without_exports
from cuwheel.machine.shared_library import SharedLibrary
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Library, WheelFacts
from cuwheel.wheel.sources import installed_path


class WheelLoads:
    """For facts from a manifest, only the names that the wheel's own libraries need are looked for."""

    def __init__(self, loader: Loader, wheel: WheelFacts) -> None:
        self._loader = loader
        self._wheel = wheel
        self._site = loader.packages.site_of(wheel)
        self._own = {library.path: library for library in map(self._shared, wheel.libraries)}
        self._loads: dict[str, Load] = {}

    def load(self, library: Library) -> Load:
        if library.path not in self._loads:
            root, load = self._own[self._site / installed_path(library.path)], Load()
            self._loader.walk(root, load, lambda name, chain: self._find(name, chain, load))
            if not load.missing and self._wheel.sources:
                load.undefined = self._undefined(root, load)
            self._loads[library.path] = load
        return self._loads[library.path]

    def is_in_dependency(self, name: str) -> bool:
        return self._loader.key(name) in self._of_dependencies

    def _shared(self, library: Library) -> SharedLibrary:
        path = self._site / installed_path(library.path)
        return SharedLibrary(path, library.needed, library.rpath, library.is_runpath, library.other_symbols)

    def _find(self, name: str, chain: Sequence[SharedLibrary], load: Load) -> SharedLibrary | None:
        loader, own = self._loader, self._own_by_name.get(self._loader.key(name))
        if not self._wheel.sources:
            return own or self._by_name_alone(name, chain)
        if found := loader.already_loaded(name):
            is_torchs = chain[0].path in self._own and linked.cuda_runtime(name) and not own
            if is_torchs and not any(map(loader.packages.locate, loader.places(name, chain))):
                load.by_torch[Wanted(name, chain[0].path)] = found.path
            return found
        if loader.already_loaded(chain[0].path.name) is chain[0]:
            return SharedLibrary(Path(name), is_unread=True)  # What torch lacks is reported as its own fault.
        for path in loader.places(name, chain):
            if found := self._own.get(path) or loader.open(path):
                return found
        if found := loader.from_torch(name) if loader.is_torch_unknown else loader.in_torch(name):
            return found
        if found := loader.first(self._of_dependencies.get(loader.key(name), ())):
            return found
        if (found := own or loader.first(loader.other_places(name))) and chain[0].path in self._own:
            load.off_path[Wanted(name, chain[0].path)] = found.path
        return found

    def _by_name_alone(self, name: str, chain: Sequence[SharedLibrary]) -> SharedLibrary | None:
        """No file is opened, so that an install with nothing to do stays quick."""
        loader = self._loader
        is_found = (
            loader.from_torch(name)
            or any(map(loader.packages.locate, loader.system_places(name)))
            or any(map(loader.packages.locate, (*loader.places(name, chain), *loader.other_places(name))))
            or self.is_in_dependency(name)
        )
        return SharedLibrary(Path(name), is_unread=True) if is_found else None

    def _undefined(self, root: SharedLibrary, load: Load) -> list[Wanted]:
        """A dependency may load its libraries with RTLD_GLOBAL, so what they define counts."""
        loader, scope = self._loader, [root, *load.libraries.values()]
        new = [library for library in scope if loader.already_loaded(library.path.name) is not library]
        undefined = loader.undefined(
            [library for library in new if not library.file or loader.is_in_package(library)], scope
        )
        paths = (path for some in self._of_dependencies.values() for path in some) if undefined else ()
        left = without_exports({wanted.name for wanted in undefined}, filter(None, map(loader.open, paths)))
        return [wanted for wanted in undefined if wanted.name in left]

    @cached_property
    def _own_by_name(self) -> Mapping[str, SharedLibrary]:
        return {self._loader.key(path.name): library for path, library in self._own.items()}

    @cached_property
    def _of_dependencies(self) -> Mapping[str, Sequence[Path]]:
        packages, found = self._loader.packages, dict[str, list[Path]]()
        names = {need.name for need in packages.dependencies(self._wheel, extras=True)} & packages.all.keys()
        for name in sorted(names - {"torch", self._wheel.name}):
            for path in packages.libraries_of(name):
                found.setdefault(self._loader.key(path.name), []).append(path)
        return found
