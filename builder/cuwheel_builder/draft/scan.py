"""Look through a source's C, C++, CUDA and CMake files for what its build will need."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from cuwheel.projects.files import NATIVE_SUFFIXES, list_files
from cuwheel.projects.needs import CUDA_HEADERS, FINDS_TORCH, READ_OF_A_FILE, included_headers
from cuwheel_builder.finish.licenses import is_license_name

_KERNEL = re.compile(rb"__global__|<<<|thrust::|cub::")
_OF_TORCH = re.compile(rb'#\s*include\s*["<]((?:torch|ATen|c10|THC)/[^">]*)')
_STABLE = re.compile(rb"torch/(?:csrc/stable|headeronly|csrc/inductor/aoti_torch/(?:c|generated))/")
_TORCH_TARGET = re.compile(
    rb"TORCH_TARGET_VERSION\W{1,4}0x([0-9a-f]{1,2})([0-9a-f]{2})0{12}\b", re.IGNORECASE
)
_ABI3 = re.compile(rb"py[_-](?:limited[_-])?api\W{1,8}cp3(\d+)")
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
    torch_abis: set[str] = field(default_factory=set)
    """`stable`, `full` or both, by the headers of torch that are included."""
    torch_targets: set[tuple[int, int]] = field(default_factory=set)
    """The releases that it gives TORCH_TARGET_VERSION."""
    abi3_minors: set[int] = field(default_factory=set)
    """The Pythons that it asks an abi3 wheel for."""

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
            scan.torch_targets |= {
                (int(major, 16), int(minor, 16)) for major, minor in _TORCH_TARGET.findall(text)
            }
            scan.cuda_files += suffix == ".cu"
            if suffix in NATIVE_SUFFIXES:
                scan.mentions_kernels = scan.mentions_kernels or bool(_KERNEL.search(text))
                scan.headers |= included_headers(text)
                scan.torch_abis |= {
                    "stable" if _STABLE.match(name) else "full" for name in _OF_TORCH.findall(text)
                }
            else:
                depth = len(file.relative_to(top).parts)
                for name in map(bytes.decode, _OPTION.findall(text)):
                    scan.cmake_options[name] = min(depth, scan.cmake_options.get(name, depth))
                scan.cmake_finds_torch |= bool(FINDS_TORCH.search(text))
    for file in filter(Path.is_file, (top / name for name in ("setup.py", "setup.cfg", "pyproject.toml"))):
        scan.abi3_minors.update(map(int, _ABI3.findall(file.read_bytes())))
    return scan
