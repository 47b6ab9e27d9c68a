"""A machine as a file: the `machine` object of `doctor --json`, or a few of its keys written by hand."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from cuwheel.documents import tree
from cuwheel.documents.schema import Key, ListOf, Scalar, Struct
from cuwheel.documents.text import read_text
from cuwheel.documents.validators import ARCH, CUDA, DOTTED, FLAG, PLATFORM, PYTHON, TEXT, VERSION, one_of
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel.schema import FATBINS

_PLATFORMS_NEVER_BUILT_FOR = (
    *("linux_armv7l", "linux_i686", "linux_ppc64le", "linux_riscv64", "linux_s390x"),
    *("macosx_arm64", "macosx_universal2", "macosx_x86_64", "win32", "win_arm64"),
)


def _or_absent(schema: Scalar[str]) -> Scalar[str]:
    return replace(
        schema, parse=lambda text: ABSENT if text.strip().lower() == ABSENT else schema.parse(text)
    )


def _platform(text: str) -> str:
    return text if text in _PLATFORMS_NEVER_BUILT_FOR else PLATFORM.parse(text)


def _capability(text: str) -> Arch:
    """Parse a compute capability. A GPU has no suffix; people copy one from a list of compiler targets."""
    return replace(ARCH.parse(text), suffix="")


def _checked(**keys: Any) -> Machine:
    machine = Machine(**keys)
    implied = Machine(torch=machine.torch).torch_cuda
    if implied and machine.torch_cuda != implied:
        raise ValueError(f"torch {machine.torch} and torch_cuda {machine.torch_cuda} disagree; keep one")
    return machine


MACHINE = Struct(
    _checked,
    {
        "python": Key(PYTHON, "The Python version, with `t` if free-threaded."),
        "implementation": Key(TEXT, "The wheel tags' name for it, if it is not CPython."),
        "executable": Key(TEXT, "The interpreter's path, for messages."),
        "platform": Key(replace(PLATFORM, parse=_platform), "The system and processor."),
        "glibc": Key(DOTTED, "The version of glibc."),
        "musl": Key(FLAG, "Whether the C library is musl."),
        "glibcxx": Key(DOTTED, "The newest GLIBCXX version in the libstdc++ that Python loads."),
        "torch": Key(_or_absent(VERSION), "Like 2.7.0+cu128. null or `none` if it is not installed."),
        "torch_cuda": Key(_or_absent(CUDA), "torch's CUDA, or `none`. Its version's +cu128 implies it."),
        "cxx11abi": Key(FLAG, "Whether torch uses the new C++ string ABI."),
        "torch_code": Key(FATBINS, "The device code that torch's own kernels have."),
        "numpy": Key(VERSION, "The version of NumPy, if it is installed."),
        "allows_exec_stack": Key(FLAG, "Whether GLIBC_TUNABLES has glibc.rtld.execstack=2."),
        "driver_cuda": Key(CUDA, "The driver's CUDA level, which nvidia-smi calls CUDA Version."),
        "driver_problem": Key(TEXT, "Why the driver cannot be used."),
        "gpus": Key(ListOf(replace(ARCH, parse=_capability)), "The compute capability of each GPU."),
        "gpu_names": Key(ListOf(TEXT), "Their names, for messages."),
        "ptx_jit": Key(one_of("disabled", "forced"), "CUDA_DISABLE_PTX_JIT or CUDA_FORCE_PTX_JIT is set."),
    },
)

_ALWAYS_WRITTEN = ("python", "platform", "glibc", "torch", "cxx11abi", "driver_cuda", "gpus")


def read_given(path: Path) -> dict[str, Any]:
    """The fields of `Machine` that a machine file gives.

    It may be the whole output of `doctor --json`, to which a later release may add keys.
    """
    root = tree.parse(read_text(path), str(path))
    schema = MACHINE
    if isinstance(root.value, dict) and "machine" in root.value:
        root, schema = root.value["machine"], replace(MACHINE, extensible=True)
    machine = schema.load(root, str(path))
    unknown, written = Machine(), root.value if isinstance(root.value, dict) else {}
    given = {key: value for key in MACHINE.keys if (value := getattr(machine, key)) != getattr(unknown, key)}
    # Of these keys, an empty value says something: that it was looked for and not found.
    return {key: value for key, value in {"torch": ABSENT, "gpus": ()}.items() if key in written} | given


def dump_machine(machine: Machine) -> dict[str, Any]:
    data = {key: getattr(machine, key) for key in _ALWAYS_WRITTEN} | MACHINE.dump(machine)
    data["gpus"] = [gpu.dotted for gpu in machine.gpus]
    if machine.torch is None:
        del data["torch"]
    elif machine.torch == ABSENT:
        data["torch"] = None
    return {key: data[key] for key in MACHINE.keys if key in data}
