"""Apply `--machine FILE`: what it gives replaces what was detected, and the rest is the environment's."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cuwheel.core.errors import InputError
from cuwheel.environment.interpreter import Interpreter
from cuwheel.environment.target import named_python
from cuwheel.machine.driver import Driver, probing_driver
from cuwheel.machine.model import Machine
from cuwheel.machine.read import read_machine, with_driver

_OF_THE_COMPUTER = (
    *("gpus", "gpu_names", "driver_cuda", "driver_problem", "ptx_jit"),
    *("glibc", "glibcxx", "allows_exec_stack"),
)


def described_driver(machine_file: Path) -> Callable[[], Driver]:
    """For a command that changes an environment, in the form of `probing_driver`'s answer.

    The file's Python, platform and packages are not taken: wheels for them would not run in that environment.
    """
    given = _read_given(machine_file)
    if not any(map(given.get, _OF_THE_COMPUTER)):
        raise InputError(
            f"{machine_file} names no GPU and no driver.",
            "Make it with `cuwheel doctor --json` where the GPU is, or write a line like `gpus: [8.6]`.",
        )
    driver = _driver(given, machine_file)
    return lambda: driver


def described_machine(
    python: str | Path | Interpreter | None,
    machine_file: str | Path | None,
    default_python: Callable[[], str | Path | None] = lambda: None,
) -> Machine:
    """For a command that changes no environment. `default_python` is asked if one is needed and none named.

    A file that gives both a Python and a platform describes a whole computer, and needs no environment.
    """
    given = _read_given(Path(machine_file)) if machine_file else {}
    if python is None and given.keys() >= {"python", "platform"}:
        return Machine(**given)
    python = python if isinstance(python, Interpreter) else named_python(python) or default_python()
    if not machine_file:
        return read_machine(python)
    machine = read_machine(python, driver=False)
    place = given.get("platform", machine.platform), given.get("python", machine.python)
    if place != (machine.platform, machine.python):
        machine = machine.moved_to(*place)
    if any(given.get(key, value) != value for key, value in _torch_of(machine).items()):
        torch = given.get("torch", machine.torch and machine.torch.partition("+")[0])
        machine = replace(machine.without_torch(), torch=torch, loader=None)
    given.pop("executable", None)
    return replace(with_driver(machine, _driver(given, Path(machine_file))), **given)


def read_target(
    python: str | Path | None,
    machine_file: str | Path | None,
    default_python: Callable[[], str | Path | None] = lambda: None,
) -> Machine:
    """The described machine, with no package of the environment's but torch."""
    machine = described_machine(python, machine_file, default_python)
    return replace(machine, loader=None, numpy=None) if machine.loader else machine


def _read_given(machine_file: Path) -> dict[str, Any]:
    from cuwheel.machine.schema import read_given

    return read_given(machine_file)


def _torch_of(machine: Machine) -> dict[str, str | None]:
    return {"torch": machine.torch, "torch_cuda": machine.torch_cuda}


def _driver(given: Mapping[str, Any], file: Path) -> Driver:
    """This computer's driver is asked only for what the file leaves out."""
    described = {key: given[key] for key in _OF_THE_COMPUTER if key in given}
    described |= {"described_in": str(file)} if described else {}
    described |= {"own_libstdcxx": None} if "glibcxx" in given else {}
    if "gpus" in given:
        described = {"gpu_names": (), "driver_problem": None} | described
    if given.keys() >= {"gpus", "driver_cuda"}:
        return Driver(described=described)
    with probing_driver() as detected:
        return replace(detected(), described=described)
