"""Which device code runs on which GPU, and how."""

from typing import Literal

from cuwheel.machine.model import Machine
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Fatbins

Route = Literal["cubin", "ptx"]

_ANY_MACHINE = Machine()


def route(code: Fatbins, gpu: Arch, machine: Machine = _ANY_MACHINE) -> Route | None:
    """What the driver picks from a fatbin for this GPU. It prefers a cubin."""
    if machine.ptx_jit != "forced" and any(cubin_runs(arch, gpu, machine.driver_cuda) for arch in code.cubin):
        return "cubin"
    if machine.ptx_jit != "disabled" and any(ptx_runs(arch, gpu) for arch in code.ptx):
        return "ptx"
    return None


def cubin_runs(arch: Arch, gpu: Arch, driver_cuda: str | None = None) -> bool:
    if (arch.major, arch.minor) == (gpu.major, gpu.minor):
        return True
    if arch.suffix == "a" or releases.is_embedded(arch) or not releases.runs_desktop_code(gpu, driver_cuda):
        return False
    return arch.major == gpu.major and arch.minor < gpu.minor


def ptx_runs(arch: Arch, gpu: Arch) -> bool:
    """PTX with a suffix reaches no further than a cubin does."""
    return cubin_runs(arch, gpu) if arch.suffix else arch <= gpu


def level_of(routes: set[Route | None]) -> Literal["native", "jit", "partial", "no"]:
    """The level of a set of fatbins, from the routes that they take."""
    if None in routes:
        return "partial" if len(routes) > 1 else "no"
    return "jit" if "ptx" in routes else "native"
