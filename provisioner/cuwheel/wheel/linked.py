"""Recognise a linked library by its name: torch's, NVIDIA's, or another accelerator's.

runtime.json lists NVIDIA's libraries. `package` is the distribution that holds one, without a `_cu12` ending.
`majors` gives the CUDA majors that ship a soname version, where that is not the same number; none means all.
`torch` is false where torch does not bring it, and `always_suffixed` true where CUDA 13 kept the ending.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_LIBRARY_NAME = re.compile(r".*\.(?:so(?:\.\d+)*|pyd|dll)", re.IGNORECASE | re.DOTALL)
# The optional hash is what auditwheel, delvewheel or torchvision adds to a bundled copy.
_HASH = r"(?:[.-][0-9a-f]{8,32})?"
_ELF_NAME = re.compile(rf"lib([a-z_]+){_HASH}\.so\.(\d+)[.\d]*")
_PE_NAME = re.compile(rf"([a-z]+)(?:64)?_(\d+)(?:_\d)?{_HASH}\.dll")
_TORCH = re.compile(r"(?:lib)?(?:c10|torch)(_cpu|_python|_hip|_xpu|_cuda(?:_cu|_cpp)?)?\.(?:so|dll)")
_DRIVER = ("libcuda.so.1", "nvcuda.dll")
_OF_THE_DRIVER = re.compile(
    r"lib(?:cuda|nvcuvid|nvoptix|nvidia-[\w-]+)\.so[.\d]*|nv(?:cuda|ml|cuvid|\w*api64)\.dll"
)
_OTHER_ACCELERATOR = re.compile(
    r"(?:lib)?(?:amdhip|hipblas|rocblas|sycl|ze_loader|(?:c10|torch)_(?:hip|xpu))"
)
_FIRST_UNSUFFIXED = 13


class Runtime(NamedTuple):
    package: str
    majors: tuple[int, ...]
    """The CUDA majors whose toolkit has a library of this name. Empty if the name does not tell."""
    comes_with_torch: bool

    def may_be_of(self, cuda_major: int) -> bool:
        return not self.majors or cuda_major in self.majors


def is_library_name(path: str) -> bool:
    return bool(_LIBRARY_NAME.fullmatch(path))


def cuda_runtime(name: str) -> Runtime | None:
    """What is known of `libcudart.so.12` or `cublas64_13.dll`. None if it is no CUDA library."""
    match = _ELF_NAME.fullmatch(name.lower()) or _PE_NAME.fullmatch(name.lower())
    if not match or match[1] not in _table() or len(match[2]) > 3:
        return None
    row = _table()[match[1]]
    majors = tuple(row.get("majors", {}).get(match[2], [int(match[2])]))
    return Runtime(row["package"], majors, row.get("torch", True))


def requirement_for(name: str, cuda_major: int | None) -> str | None:
    """The requirement that brings one of NVIDIA's libraries. `cuda_major` decides where its name does not."""
    runtime = cuda_runtime(name)
    match = _ELF_NAME.fullmatch(name.lower()) or _PE_NAME.fullmatch(name.lower())
    if not (runtime and match):
        return None
    major = cuda_major if not runtime.majors or cuda_major in runtime.majors else runtime.majors[-1]
    if major is None:
        return None
    is_suffixed = major < _FIRST_UNSUFFIXED or _table()[match[1]].get("always_suffixed")
    package = runtime.package.replace("_", "-") + (f"-cu{major}" if is_suffixed else "")
    # A package's major version is its soname's. Where the ending settles that, it is left out.
    is_ambiguous = (not is_suffixed or match[1] == "cudnn") and 1 < int(match[2]) < 100
    return package + (f"=={match[2]}.*" if is_ambiguous else "")


def directory_of(name: str, cuda_major: int | None) -> str | None:
    """Where, below site-packages on Linux, the wheel of `requirement_for` puts one of NVIDIA's libraries."""
    runtime, requirement = cuda_runtime(name), requirement_for(name, cuda_major)
    if not (runtime and requirement):
        return None
    is_shared = not re.search(r"-cu\d\d", requirement)
    return f"nvidia/{f'cu{_FIRST_UNSUFFIXED}' if is_shared else runtime.package.removeprefix('nvidia_')}/lib"


def is_runtime_package(name: str) -> bool:
    """Whether a distribution, named like `nvidia_cublas_cu12`, holds one of these libraries."""
    return any(row["package"] == without_cuda_ending(name) for row in _table().values())


def without_cuda_ending(name: str) -> str:
    return re.sub(r"_cu1\d$", "", name)


def is_torch(name: str) -> bool:
    return bool(_TORCH.fullmatch(name.lower()))


def is_torch_cuda(name: str) -> bool:
    return is_torch(name) and "_cuda" in name.lower()


def is_cuda_or_torch(name: str) -> bool:
    return is_torch(name) or is_cuda(name)


def is_cuda(name: str) -> bool:
    return is_torch_cuda(name) or cuda_runtime(name) is not None or name.lower() in _DRIVER


def is_of_the_driver(name: str) -> bool:
    """Whether the NVIDIA driver installs it, so that a machine without a GPU lacks it."""
    return bool(_OF_THE_DRIVER.fullmatch(name.lower()))


def is_api_set(name: str) -> bool:
    """Whether Windows maps this DLL's name to others, with no file of its own."""
    return name.lower().startswith(("api-ms-", "ext-ms-"))


def is_other_accelerator(name: str) -> bool:
    return bool(_OTHER_ACCELERATOR.match(name.lower()))


@cache
def _table() -> Any:
    return json.loads(Path(__file__).with_name("runtime.json").read_bytes())
