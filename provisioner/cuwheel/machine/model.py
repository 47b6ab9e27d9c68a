"""What a wheel is judged against. None always means "not known", and so "not checked"."""

import re
from collections.abc import Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Fatbins

if TYPE_CHECKING:
    from cuwheel.machine.loader import Loader

ABSENT = "none"
"""The value of `torch` where none is installed, and of `torch_cuda` where it is built without CUDA."""

PtxJit = Literal["disabled", "forced"]

_CUDA_BUILD = re.compile(r"\+(?:.*\.)?cu(\d\d)(\d)(?!\d)")
_OTHER_BUILD = re.compile(r"\+(?:cpu|rocm|xpu)")


@dataclass(frozen=True, kw_only=True)
class Machine:
    python: str | None = None
    """`3.12`, or `3.13t` if free-threaded."""
    python_release: str | None = field(default=None, repr=False)
    """Like `3.12.4`. Only a real interpreter has it."""
    implementation: str | None = None
    """As wheel tags abbreviate it, such as `pp`. Only set for other Pythons than CPython."""
    executable: str | None = None
    prefix: Path | None = field(default=None, compare=False, repr=False)
    """The directory of a real environment, which may have settings for pip."""
    platform: str | None = None
    glibc: str | None = None
    musl: bool = False
    glibcxx: str | None = None
    """The newest GLIBCXX version in the libstdc++ that torch loads, or without torch this interpreter."""
    own_libstdcxx: tuple[Path, str] | None = field(default=None, repr=False)
    """The interpreter's own copy and its GLIBCXX version, if torch loads another. conda's Python has one."""
    torch: str | None = None
    torch_cuda: str | None = None
    """If left out, it is taken from the version's `+cu128` or `+cpu`."""
    cxx11abi: bool | None = None
    torch_code: Fatbins | None = None
    """The device code that torch's own kernels have."""
    torch_exports: Container[str] | None = field(default=None, compare=False, repr=False)
    numpy: str | None = None
    """None also where it is not installed."""
    allows_exec_stack: bool = False
    """Whether GLIBC_TUNABLES makes the stack executable from the start."""
    loader: "Loader | None" = field(default=None, compare=False, repr=False)
    """What the dynamic loader would find. Only a real environment has one."""
    driver_cuda: str | None = None
    driver_problem: str | None = None
    """Why a driver that is installed cannot be used."""
    gpus: tuple[Arch, ...] = ()
    gpu_names: tuple[str, ...] = ()
    ptx_jit: PtxJit | None = None
    described_in: str | None = field(default=None, repr=False)
    """The file of `--machine`, if it describes an environment's computer. Advised commands repeat it."""
    source_flags: tuple[str, ...] = field(default=(), repr=False)
    """The flags by which the user named sources. Advised commands repeat them too."""

    def __post_init__(self) -> None:
        if self.torch_cuda is None and self.torch:
            object.__setattr__(self, "torch_cuda", _cuda_of_version(self.torch))

    def moved_to(self, platform: str | None, python: str | None) -> "Machine":
        """The same torch and GPUs with another platform and Python, of whose libraries nothing is known."""
        if python != self.python:
            return replace(self, python=python, python_release=None).moved_to(platform, python)
        if platform != self.platform:
            unknown = replace(self, glibc=None, musl=False, glibcxx=None, cxx11abi=None, torch_exports=None)
            return replace(unknown, platform=platform, loader=None)
        return replace(self, loader=None)

    def without_torch(self) -> "Machine":
        return replace(
            self, torch=ABSENT, torch_cuda=None, cxx11abi=None, torch_code=None, torch_exports=None
        )

    @property
    def is_windows(self) -> bool:
        return str(self.platform).startswith("win")

    @property
    def has_torch(self) -> bool:
        return self.torch not in (None, ABSENT)

    @property
    def installed_torch(self) -> str | None:
        return self.torch if self.has_torch else None

    @property
    def torch_cuda_major(self) -> int | None:
        return None if self.torch_cuda in (None, ABSENT) else int(str(self.torch_cuda).partition(".")[0])


def _cuda_of_version(torch: str) -> str | None:
    if match := _CUDA_BUILD.search(torch):
        return f"{match[1]}.{match[2]}"
    return ABSENT if _OTHER_BUILD.search(torch) else None
