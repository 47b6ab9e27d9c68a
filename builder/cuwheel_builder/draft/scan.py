"""Look through a source's C, C++, CUDA and CMake files for what its build will need."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.projects.files import NATIVE_SUFFIXES, list_files
from cuwheel.projects.needs import CUDA_HEADERS, FINDS_TORCH, READ_OF_A_FILE, included_headers
from cuwheel_builder.finish.licenses import is_license_name

_KERNEL = re.compile(rb"__global__|<<<|thrust::|cub::")
_OPTION = re.compile(rb"^\s*(?:\w+_)?option\s*\(\s*(\w+)", re.IGNORECASE | re.MULTILINE)


@dataclass
class Scan:
    cuda_files: int = 0
    mentions_kernels: bool = False
    headers: set[str] = field(default_factory=set)
    """The base names of those that are included."""
    cmake_options: dict[str, int] = field(default_factory=dict)
    """Each with the depth of the topmost file that declares it."""
    cmake_finds_torch: bool = False
    uses_openmp: bool = False
    has_license_text: bool = False

    @property
    def has_kernels(self) -> bool:
        return bool(self.cuda_files) and self.mentions_kernels

    @property
    def is_for_cuda(self) -> bool:
        return bool(self.cuda_files or self.headers & CUDA_HEADERS)


def scan_source(top: Path) -> Scan:
    scan = Scan()
    for file in list_files(top).files:
        suffix = file.suffix.lower()
        scan.has_license_text |= is_license_name(file.name)
        if (
            suffix in NATIVE_SUFFIXES
            or suffix == ".cmake"
            or file.name in ("CMakeLists.txt", "meson.build", "setup.py")
        ):
            with file.open("rb") as stream:
                text = stream.read(READ_OF_A_FILE)
            scan.uses_openmp |= b"openmp" in text.lower()
            scan.cuda_files += suffix == ".cu"
            if suffix in NATIVE_SUFFIXES:
                scan.mentions_kernels = scan.mentions_kernels or bool(_KERNEL.search(text))
                scan.headers |= included_headers(text)
            else:
                depth = len(file.relative_to(top).parts)
                for name in map(bytes.decode, _OPTION.findall(text)):
                    scan.cmake_options[name] = min(depth, scan.cmake_options.get(name, depth))
                scan.cmake_finds_torch |= bool(FINDS_TORCH.search(text))
    return scan
