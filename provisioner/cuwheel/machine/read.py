"""Read this computer: an interpreter, its torch and the driver."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.environment.interpreter import Interpreter, glibcxx_of, read_interpreter
from cuwheel.environment.model import Environment
from cuwheel.machine.driver import Driver, probing_driver
from cuwheel.machine.loader import Loader
from cuwheel.machine.model import ABSENT, Machine, PtxJit
from cuwheel.machine.packages import Packages, PlannedPackage
from cuwheel.machine.torch import Exports, Torch, read_torch, torch_in

_IMPLEMENTATIONS = {"cpython": None, "pypy": "pp"}


def read_machine(python: str | Path | Interpreter | None = None, *, driver: bool = True) -> Machine:
    def environment() -> Machine:
        return read_environment(
            Environment(python if isinstance(python, Interpreter) else read_interpreter(python))
        )

    if not driver:
        return environment()
    with probing_driver() as answer:
        return with_driver(environment(), answer())


def bare_machine(interpreter: Interpreter) -> Machine:
    """A machine with no packages, no driver and no GPU."""
    implementation = interpreter.markers["implementation_name"]
    return Machine(
        python=interpreter.python,
        python_release=".".join(re.findall(r"\d+", interpreter.markers["python_full_version"])[:3]),
        implementation=_IMPLEMENTATIONS.get(implementation, implementation),
        executable=str(interpreter.executable),
        prefix=interpreter.prefix,
        platform=interpreter.platform,
        glibc=interpreter.glibc,
        musl=interpreter.musl,
        glibcxx=interpreter.glibcxx,
        torch=ABSENT,
        allows_exec_stack="glibc.rtld.execstack=2" in os.environ.get("GLIBC_TUNABLES", ""),
    )


def read_environment(environment: Environment, *, with_torch: bool = True) -> Machine:
    """A machine with no driver and no GPU. A torch that is about to go need not be read, or be whole."""
    machine, packages = bare_machine(environment.interpreter), Packages(environment)
    torch = read_torch(environment.interpreter) if with_torch else None
    machine = _with_torch(machine, torch) if torch else machine
    if machine.platform and machine.platform.startswith(("linux", "win")):
        directory = torch.directory.parent.resolve() / "torch" if torch else None
        machine = _with_loader(machine, Loader(packages, directory, machine.torch_cuda_major))
    return replace(machine, numpy=_numpy(packages))


def machine_after(machine: Machine, planned: Mapping[str, PlannedPackage], removed: Iterable[str]) -> Machine:
    """The machine as it is once these packages are installed and those removed."""
    torch = planned["torch"].directory if "torch" in planned else None
    machine = _with_torch(machine, torch_in(torch / "torch")) if torch else machine
    if not (loader := machine.loader):
        return machine
    awaited = frozenset(name for name, package in planned.items() if not package.directory)
    packages = Packages(loader.packages.environment, planned, frozenset(removed), awaited)
    directory = packages.environment.scheme.platlib / "torch" if torch else loader.torch_directory
    # Until the files of torch and of its libraries are at hand, it is taken to load.
    directory = None if awaited & packages.of_torch else directory
    loader = Loader(packages, directory, machine.torch_cuda_major)
    machine = _with_loader(machine, loader) if torch else replace(machine, loader=loader)
    return replace(machine, numpy=_numpy(packages))


def awaiting(machine: Machine, names: Iterable[str]) -> Machine:
    """The machine whose environment will also have these packages, of which no file is at hand."""
    if not (loader := machine.loader):
        return machine
    packages = replace(loader.packages, awaited=loader.packages.awaited.union(names))
    return replace(machine, loader=Loader(packages, loader.torch_directory, loader.torch_cuda_major))


def _with_loader(machine: Machine, loader: Loader) -> Machine:
    """Whichever libstdc++ is loaded first serves all, and with an extension that is torch's."""
    interpreter = loader.packages.environment.interpreter
    if (torchs := loader.torchs_libstdcxx) and interpreter.libstdcxx and (own := interpreter.glibcxx):
        machine = replace(machine, glibcxx=glibcxx_of(torchs), own_libstdcxx=(interpreter.libstdcxx, own))
    return replace(machine, loader=loader)


def _numpy(packages: Packages) -> str | None:
    return str(packages.all["numpy"].version) if "numpy" in packages.all else None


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
    detected = replace(
        machine,
        driver_cuda=driver.cuda,
        driver_problem=driver.problem,
        gpus=tuple(gpu.arch for gpu in driver.gpus),
        gpu_names=tuple(gpu.name for gpu in driver.gpus),
        ptx_jit=_ptx_jit(),
    )
    return replace(detected, **driver.described)


def _ptx_jit() -> PtxJit | None:
    if os.environ.get("CUDA_DISABLE_PTX_JIT") == "1":
        return "disabled"
    return "forced" if os.environ.get("CUDA_FORCE_PTX_JIT") == "1" else None
