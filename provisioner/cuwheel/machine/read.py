"""Read this computer: an interpreter, its torch and the driver."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cuwheel.environment.interpreter import Interpreter, read_interpreter
from cuwheel.environment.target import named_python
from cuwheel.errors import InputError, IntegrityError
from cuwheel.machine.driver import Driver, Gpu, probing_driver
from cuwheel.machine.model import ABSENT, Machine, PtxJit
from cuwheel.machine.torch import Exports, Torch, read_torch

_IMPLEMENTATIONS = {"cpython": None, "pypy": "pp"}


def read_machine(python: str | Path | Interpreter | None = None, *, driver: bool = True) -> Machine:
    if not driver:
        return _environment(python)
    with probing_driver() as answer:
        return with_driver(_environment(python), answer())


def _environment(python: str | Path | Interpreter | None) -> Machine:
    interpreter = python if isinstance(python, Interpreter) else read_interpreter(python)
    implementation = interpreter.markers["implementation_name"]
    machine = Machine(
        python=interpreter.python,
        implementation=_IMPLEMENTATIONS.get(implementation, implementation),
        executable=str(interpreter.executable),
        platform=interpreter.platform,
        glibc=interpreter.glibc,
        musl=interpreter.musl,
        glibcxx=interpreter.glibcxx,
        torch=ABSENT,
    )
    torch = read_torch(interpreter)
    return _with_torch(machine, torch) if torch else machine


def _with_torch(machine: Machine, torch: Torch) -> Machine:
    try:
        return replace(
            machine,
            torch=torch.version,
            torch_cuda=torch.cuda or ABSENT,
            cxx11abi=torch.cxx11abi,
            torch_code=torch.code,
            torch_exports=Exports(torch.libraries) if torch.libraries else None,
        )
    except IntegrityError as failure:
        raise InputError(
            f"The installed torch is damaged. {failure.message}", "Install torch again."
        ) from None


def with_driver(machine: Machine, driver: Driver) -> Machine:
    return replace(
        machine,
        driver_cuda=driver.cuda,
        driver_problem=driver.problem,
        gpus=tuple(gpu.arch for gpu in driver.gpus),
        gpu_names=tuple(gpu.name for gpu in driver.gpus),
        ptx_jit=_ptx_jit(),
    )


def described_driver(machine_file: Path) -> Callable[[], Driver]:
    """The GPUs and the driver of a machine file, in the form of `probing_driver`'s answer."""
    from cuwheel.machine.schema import load_machine

    machine = load_machine(machine_file)
    if not (machine.gpus or machine.driver_cuda):
        raise InputError(
            f"{machine_file} names no GPU and no driver.",
            "Make it with `cuwheel doctor --json` where the GPU is, or write a line like `gpus: [8.6]`.",
        )
    gpus = tuple(Gpu(arch, "") for arch in machine.gpus)
    return lambda: Driver(machine.driver_cuda, gpus)


def _ptx_jit() -> PtxJit | None:
    if os.environ.get("CUDA_DISABLE_PTX_JIT") == "1":
        return "disabled"
    return "forced" if os.environ.get("CUDA_FORCE_PTX_JIT") == "1" else None


def read_target(python: str | Path | None, machine_file: str | Path | None) -> Machine:
    """The machine that a file describes, or else that of `python`."""
    from cuwheel.machine.schema import load_machine

    if machine_file is None:
        return read_machine(named_python(python))
    machine = load_machine(Path(machine_file))
    if python is not None:
        raise InputError("Both a machine file and a Python are given.", "Leave one of them out.")
    if not (machine.python and machine.platform):
        raise InputError(
            f"{machine_file} must give `python` and `platform`, or no wheel can be chosen.",
            "Make it on that machine with `cuwheel doctor --json`.",
        )
    return machine
