"""Work out what the dynamic loader would do with a library, without running it.

Python and torch count as loaded already. Then come RPATH, LD_LIBRARY_PATH, RUNPATH and the system's
directories, and last the places from which packages load libraries themselves: the wheel, its dependencies,
NVIDIA's wheels, and PATH on Windows.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cuwheel.machine.packages import Packages
from cuwheel.machine.search_path import SearchPath
from cuwheel.machine.shared_library import SharedLibrary, library_file
from cuwheel.wheel import linked

_DRIVER_SYMBOL = re.compile(r"cu[A-Z]|cuvid|nvml|NvEnc|NvOF|NvAPI|nvapi|optix")
_PYTHON_SYMBOL = re.compile(r"_?Py")
_TORCH_MODULE = re.compile(r"_C(\..+)?\.(so|pyd)")
_PRELOADS_ALL = re.compile(rb"_preload_cuda_deps\((?:\)|required=)")
_LIBSTDCXX = "libstdc++.so.6"
_TORCH_FIRST = "libtorch_global_deps.so"
"""torch loads this before its module, with RTLD_GLOBAL."""


class Wanted(NamedTuple):
    name: str
    """Of a library or a symbol."""
    by: Path


@dataclass
class Load:
    """The result of loading one library."""

    libraries: dict[str, SharedLibrary] = field(default_factory=dict)
    """All that it needs at any depth, by the name under which it was asked for."""
    missing: list[Wanted] = field(default_factory=list)
    off_path: dict[Wanted, Path] = field(default_factory=dict)
    """Libraries that the wheel's own need, and that are only where the loader does not look."""
    by_torch: dict[Wanted, Path] = field(default_factory=dict)
    """NVIDIA's libraries that the wheel's own need, and that are found only because torch has loaded them."""
    undefined: list[Wanted] = field(default_factory=list)
    """Symbols. They are looked for only if no library is missing."""

    @property
    def fails(self) -> bool:
        return bool(self.missing or self.undefined)


class Loader:
    def __init__(self, packages: Packages, torch: Path | None, torch_cuda_major: int | None) -> None:
        """`torch` is the directory of that package. With a CUDA major and no directory, it is yet to come."""
        self.packages = packages
        self.torch_directory = torch
        self.torch_cuda_major = torch_cuda_major
        self._interpreter = packages.environment.interpreter
        self._is_windows = self._interpreter.platform.startswith("win")
        self._opened: dict[Path, SharedLibrary | None] = {}

    @cached_property
    def torch(self) -> Load:
        """What `import torch` loads. Its symbols are left to `checked_torch`."""
        load = Load()
        for root in self._torch_roots:
            load.libraries.setdefault(self.key(root.path.name), root)
            self.walk(root, load, self._find_for_torch)
        return load

    @cached_property
    def checked_torch(self) -> Load:
        load = self.torch
        if not load.missing and not self.is_torch_unknown:
            # Its own libraries were linked together. What can go wrong is what they ask of other packages.
            libraries = list(dict.fromkeys(load.libraries.values()))
            load.undefined = self.undefined(filter(self.is_in_package, libraries), libraries)
        return load

    @cached_property
    def is_torch_unknown(self) -> bool:
        """Whether torch's files do not show what it loads, so that it is taken to bring the usual."""
        if not self.torch_directory:
            return self.torch_cuda_major is not None
        if self.is_torch_without_cuda_libraries:
            return True
        needed = [name for library in self.torch.libraries.values() for name in library.needed]
        return not any(map(linked.cuda_runtime if self.torch_cuda_major else linked.is_torch, needed))

    @cached_property
    def is_torch_without_cuda_libraries(self) -> bool:
        """Whether it was installed with none of NVIDIA's wheels.

        A later layer of an image, or a cluster's modules, may still bring them.
        """
        lacks_cuda = any(linked.cuda_runtime(wanted.name) for wanted in self.torch.missing)
        return lacks_cuda and not (self._is_windows or self.packages.nvidia_directories)

    def walk(
        self,
        root: SharedLibrary,
        load: Load,
        find: Callable[[str, Sequence[SharedLibrary]], SharedLibrary | None],
    ) -> None:
        """Add all that `root` needs to `load`, breadth first as the loader does."""
        chains: list[tuple[SharedLibrary, ...]] = [(root,)]
        for chain in chains:
            for name in chain[0].needed:
                if self.key(name) in load.libraries or any(wanted.name == name for wanted in load.missing):
                    continue
                if linked.is_api_set(name):
                    continue
                if linked.is_of_the_driver(name):
                    load.libraries[self.key(name)] = SharedLibrary(Path(name))
                elif found := find(name, chain):
                    load.libraries[self.key(name)] = found
                    chains.append((found, *chain))
                else:
                    load.missing.append(Wanted(name, chain[0].path))

    def places(self, name: str, chain: Sequence[SharedLibrary]) -> Iterator[Path]:
        """Where the loader looks, in order. `chain` is the library that asks, and those that led to it."""
        asking = chain[0]
        if self._is_windows:
            directories = [chain[-1].path.parent, *self._torch_lib]
        elif "/" in name:
            directories = [Path("/")]
        elif asking.is_runpath:
            directories = [*self._search.first, *asking.directories()]
        else:
            with_rpath = (library for library in (*chain, *self._executable) if not library.is_runpath)
            directories = [
                *(path for library in with_rpath for path in library.directories()),
                *self._search.first,
            ]
        yield from (directory / name for directory in directories)
        yield from self._search.system(name)

    def system_places(self, name: str) -> Iterator[Path]:
        return self._search.system(name)

    def other_places(self, name: str) -> Iterator[Path]:
        """Where a library is found only if some package loads it by its path."""
        directories = (*self.packages.nvidia_directories, *self._search.on_request)
        return (directory / name for directory in directories)

    def already_loaded(self, name: str) -> SharedLibrary | None:
        return self._python.libraries.get(self.key(name)) or self.torch.libraries.get(self.key(name))

    def from_torch(self, name: str) -> SharedLibrary | None:
        """A library that torch has, or that a torch of its CUDA brings as a rule."""
        runtime, major = linked.cuda_runtime(name), self.torch_cuda_major
        is_usual = runtime and runtime.comes_with_torch and major and runtime.may_be_of(major)
        is_own = linked.is_torch(name) or any(self.packages.locate(path / name) for path in self._torch_lib)
        return SharedLibrary(Path(name), is_unread=True) if is_usual or is_own else None

    def in_torch(self, name: str) -> SharedLibrary | None:
        return self.first(directory / name for directory in self._torch_lib)

    def shadowing_torchs_libraries(self) -> list[Path]:
        """The copies outside the environment that torch loads, of libraries that NVIDIA's wheels have too."""
        outside = (
            library.path for library in self.torch.libraries.values() if not self.is_in_package(library)
        )
        return [
            path
            for path in outside
            if path.parent in self._search.first and self.first(self.other_places(path.name))
        ]

    @property
    def torchs_libstdcxx(self) -> Path | None:
        """The libstdc++ that torch loads, if that is not the one that Python would load.

        conda's Python finds its own by an RPATH, which does not count for libraries that have a RUNPATH.
        """
        own, systems = (
            self._interpreter.libstdcxx,
            (path.resolve() for path in self.system_places(_LIBSTDCXX)),
        )
        if not (own and self.torch_directory) or own.resolve() in systems:
            return None
        loaded, directories = self.torch.libraries.get(_LIBSTDCXX), self.packages.nvidia_directories
        askers = (library for library in self.torch.libraries.values() if _LIBSTDCXX in library.needed)
        first = next((library for library in askers if library.path.parent in directories), None)
        if first and loaded not in self._global and self._opens_nvidias_first:
            loaded = self._find_for_torch(_LIBSTDCXX, (first,))
        return loaded.path if loaded and loaded.path.resolve() != own.resolve() else None

    def has_cuda_runtime(self, major: int) -> bool:
        """Whether torch, the system or one of NVIDIA's wheels has the runtime of this CUDA major."""
        name = f"cudart64_{major}.dll" if self._is_windows else f"libcudart.so.{major}"
        places = *self.places(name, [SharedLibrary(Path())]), *self.other_places(name)
        return major == self.torch_cuda_major or any(map(self.packages.locate, places))

    def first(self, paths: Iterable[Path]) -> SharedLibrary | None:
        return next(filter(None, map(self.open, paths)), None)

    def open(self, path: Path) -> SharedLibrary | None:
        """The loader passes over a library for another processor. Windows' own are taken to load."""
        if path not in self._opened:
            file = library_file(real) if (real := self.packages.locate(path)) else None
            platform = file and (file.binary.platform if file.binary else file.is_elf_32 and "linux_i686")
            is_usable = platform in (self._interpreter.platform, "other", False)
            found = SharedLibrary.read(path, file) if file and is_usable else None
            is_of_windows = found and path.parent == self._search.windows
            self._opened[path] = replace(found, needed=()) if found and is_of_windows else found
        return self._opened[path]

    def undefined(self, libraries: Iterable[SharedLibrary], scope: Sequence[SharedLibrary]) -> list[Wanted]:
        """The imports of `libraries` that neither `scope` nor anything that is loaded globally defines."""
        if any(library.is_unread for library in scope):
            return []
        wanted = {symbol: library.path for library in reversed(list(libraries)) for symbol in library.imports}
        names = without_exports(set(wanted), (*self._python.libraries.values(), *scope, *self._global))
        if any(linked.is_of_the_driver(library.path.name) for library in scope):
            names = {name for name in names if not _DRIVER_SYMBOL.match(name)}
        if names and not self._is_python_known:
            names = {name for name in names if not _PYTHON_SYMBOL.match(name)}
        return [Wanted(name, wanted[name]) for name in sorted(names)]

    def is_in_package(self, library: SharedLibrary) -> bool:
        return any(library.path.is_relative_to(site) for site in self.packages.sites)

    def key(self, name: str) -> str:
        return name.lower() if self._is_windows else name

    @cached_property
    def python_has_exec_stack(self) -> bool:
        return any(
            library.file and library.file.binary and library.file.binary.exec_stack
            for library in self._executable
        )

    @cached_property
    def _search(self) -> SearchPath:
        return SearchPath.of(self._interpreter)

    @cached_property
    def _executable(self) -> list[SharedLibrary]:
        """An environment that `sync` is still making has its Python in another place than it will."""
        python = self._interpreter.executable
        places = (python, self._interpreter.paths["scripts"] / python.name)
        found = None if self._is_windows else self.first(path.resolve() for path in places)
        return [found] if found else []

    @cached_property
    def _python(self) -> Load:
        load = Load({library.path.name: library for library in self._executable})
        for root in self._executable:
            for name in self._search.preloaded:
                if preloaded := self.first(self.places(name, (root,))):
                    load.libraries.setdefault(
                        re.sub(r"(\.so\.\d+)\..*", r"\1", preloaded.path.name), preloaded
                    )
            self.walk(root, load, lambda name, chain: self.first(self.places(name, chain)))
        return load

    @cached_property
    def _is_python_known(self) -> bool:
        """Whether its exports are. They are not where the executable only starts another."""
        return self._is_windows or not without_exports({"Py_Initialize"}, self._python.libraries.values())

    @cached_property
    def _torch_lib(self) -> list[Path]:
        return [self.torch_directory / "lib"] if self.torch_directory else []

    @cached_property
    def _torch_roots(self) -> list[SharedLibrary]:
        """On Windows torch loads every DLL in its directory."""
        if not (torch := self.torch_directory):
            return []
        planned = self.packages.libraries_of("torch") if "torch" in self.packages.planned else None
        files = sorted(planned or [*torch.glob("_C.*"), *torch.glob("lib/*")])
        first = [file for file in files if file.parent == torch / "lib" and self._is_loaded_first(file)]
        # Its other modules, such as 2.16's _nccl_ep, are optional.
        module = [file for file in files if file.parent == torch and _TORCH_MODULE.fullmatch(file.name)]
        own = module or [file for file in files if linked.is_torch(file.name)]
        return list(filter(None, map(self.open, [*first, *own])))

    @property
    def _opens_nvidias_first(self) -> bool:
        """Whether torch opens all of NVIDIA's libraries by their paths before its module, as 2.11 does."""
        first = self.packages.locate(self._torch_lib[0] / _TORCH_FIRST)
        source = first and first.parents[1] / "__init__.py"
        return bool(source and source.is_file() and _PRELOADS_ALL.search(source.read_bytes()))

    def _is_loaded_first(self, path: Path) -> bool:
        return path.suffix.lower() == ".dll" if self._is_windows else path.name == _TORCH_FIRST

    @cached_property
    def _global(self) -> list[SharedLibrary]:
        load = Load()
        if root := self.torch.libraries.get(_TORCH_FIRST):
            self.walk(root, load, lambda name, _: self.already_loaded(name))
        return list(load.libraries.values())

    def _find_for_torch(self, name: str, chain: Sequence[SharedLibrary]) -> SharedLibrary | None:
        """Where the loader fails, torch looks in NVIDIA's wheels itself."""
        return (
            self._python.libraries.get(self.key(name))
            or self.first(self.places(name, chain))
            or self.in_torch(name)
            or self.first(self.other_places(name))
        )


def without_exports(symbols: set[str], libraries: Iterable[SharedLibrary]) -> set[str]:
    """No library is read once every symbol is found."""
    for library in libraries:
        if symbols and library.file:
            symbols = symbols - library.file.exports
    return symbols
