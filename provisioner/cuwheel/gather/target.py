"""Describe a machine, which may be another than this one, to pip and to markers."""

from pathlib import Path

from packaging.markers import default_environment

from cuwheel.errors import InputError
from cuwheel.fetch.index import platform_tags, target_flags
from cuwheel.machine.model import Machine


def read_target(python: str | Path | None, machine_file: str | Path | None) -> Machine:
    from cuwheel.machine.read import read_machine
    from cuwheel.machine.written import load_machine

    if machine_file is None:
        return read_machine(python)
    machine = load_machine(Path(machine_file))
    if python is not None:
        raise InputError("Both a machine file and a Python are given.", "Leave one of them out.")
    if not (machine.python and machine.platform):
        raise InputError(
            f"{machine_file} must give `python` and `platform`, or no wheel can be chosen.",
            "Make it on that machine with `cuwheel doctor --json`.",
        )
    return machine


def markers_of(machine: Machine) -> dict[str, str]:
    python, platform = str(machine.python).rstrip("t"), str(machine.platform)
    markers = {name: str(value) for name, value in default_environment().items()}
    if python != markers["python_version"]:
        full = f"{python}.0"
        markers |= {"python_version": python, "python_full_version": full, "implementation_version": full}
    system, _, processor = platform.partition("_")
    if system == "win":
        markers |= {"os_name": "nt", "sys_platform": "win32", "platform_system": "Windows"}
        markers["platform_machine"] = processor.upper()
    elif system == "linux":
        markers |= {"os_name": "posix", "sys_platform": "linux", "platform_system": "Linux"}
        markers["platform_machine"] = processor
    return markers


def pip_flags_of(machine: Machine) -> list[str]:
    # torch's own wheels need glibc 2.28.
    return target_flags(str(machine.python), platform_tags(str(machine.platform), machine.glibc or "2.28"))
