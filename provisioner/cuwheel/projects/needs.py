"""Tell from a project's files what its build needs: nothing but Python, or the builder's nvcc and torch."""

import re
from dataclasses import dataclass
from pathlib import Path

from cuwheel.projects.files import NATIVE_SUFFIXES, Listing
from cuwheel.projects.metadata import Project

CUDA_HEADERS = {"cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "nvrtc.h"}
WITH_PKG_RESOURCES = "setuptools<82"
READ_OF_A_FILE = 1 << 20
FINDS_TORCH = re.compile(rb"find_package\s*\(\s*Torch\b", re.IGNORECASE)

_INCLUDE = re.compile(rb'(?:#\s*include|extern from)\s*[<"](?:[\w.-]+/)*([\w.-]+)[>"]')
_COMPILES = re.compile(r"ext.modules|build_ext|cffi_modules|cmake|scikit.build|skbuild|meson", re.IGNORECASE)
_MENTIONS_CUDA = re.compile(rb"cuda|nvcc|\.cu\b", re.IGNORECASE)
_PKG_RESOURCES = re.compile(rb"^(from|import) pkg_resources\b", re.MULTILINE)
_VENDORED = {"third_party", "thirdparty", "3rdparty", "cutlass", "examples", "test", "tests"}
_SECONDS = {".cu": 45, ".cpp": 25, ".cc": 25, ".cxx": 25}
"""Of one core, for a unit that includes torch's headers."""


@dataclass(frozen=True)
class Needs:
    cuda: bool = False
    torch: bool = False
    """The project compiles against torch."""
    units: int = 0
    cpu_seconds: float | None = None
    """A rough guess, from the number of source files."""

    @property
    def builder(self) -> bool:
        return self.cuda or self.torch


def needs_of(project: Project, listing: Listing) -> Needs:
    """A project that only carries CUDA sources, to compile them when it runs, needs nothing."""
    if not _COMPILES.search(project.build_text):
        return Needs()
    scripts = [project.build_text.encode()]
    if project.uses_cmake or "meson" in project.backend:
        names = ("CMakeLists.txt", "meson.build")
        scripts += (_start(file) for file in listing.files if file.name in names or file.suffix == ".cmake")
    native = [file for file in listing.files if file.suffix.lower() in NATIVE_SUFFIXES]
    cuda = any(map(_MENTIONS_CUDA.search, scripts)) and (
        "CUDAExtension(" in project.build_text
        or any(file.suffix == ".cu" for file in native)
        or any(included_headers(_start(file)) & CUDA_HEADERS for file in native)
    )
    torch = "torch" in project.setup_imports or any(map(FINDS_TORCH.search, scripts))
    own = (file for file in native if _VENDORED.isdisjoint(listing.name_of(file).split("/")))
    seconds = [_SECONDS[file.suffix] for file in own if file.suffix in _SECONDS]
    return Needs(cuda, torch, len(seconds), sum(seconds) if torch else sum(seconds) / 5)


def imports_pkg_resources(listing: Listing) -> bool:
    """Whether a package of the project does so when it is imported."""
    packages = {file.parent for file in listing.files if file.name == "__init__.py"}
    modules = (file for file in listing.files if file.suffix == ".py" and file.parent in packages)
    own = (file for file in modules if _VENDORED.isdisjoint(listing.name_of(file).split("/")))
    return any(_PKG_RESOURCES.search(_start(file)) for file in own if file.name != "setup.py")


def included_headers(source: bytes) -> set[str]:
    """The base names of the headers that a C, C++, CUDA or Cython source includes."""
    return {name.decode() for name in _INCLUDE.findall(source)}


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(READ_OF_A_FILE)
