"""Rules on the GPUs and the driver."""

from collections.abc import Iterator
from dataclasses import replace

from cuwheel.fit import advice, torch_builds
from cuwheel.fit.cards import card, describe_code, requirement
from cuwheel.fit.context import RuleContext
from cuwheel.fit.coverage import level_of, route
from cuwheel.fit.torch_rules import needs_torch_on_gpu
from cuwheel.fit.verdict import TORCHS_FAULT, Finding, Level, Problem
from cuwheel.machine.model import Machine
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.variants.versions import highest, version_tuple
from cuwheel.wheel.facts import Fatbins

_JIT_VARIABLES = {"disabled": "CUDA_DISABLE_PTX_JIT", "forced": "CUDA_FORCE_PTX_JIT"}
_NO_BUILD = (
    "No build of torch that cuwheel knows suits this Python, driver and every GPU. "
    "Update the driver, or hide a GPU with CUDA_VISIBLE_DEVICES."
)


def gpu_levels(context: RuleContext) -> dict[Arch, Level]:
    """Judge the device code for each kind of GPU in the machine. Empty if the wheel has no kernel."""
    return {gpu: level_on(context, gpu) for gpu in context.machine.gpus} if context.own_code else {}


def level_on(context: RuleContext, gpu: Arch) -> Level:
    """Judge the device code for one GPU.

    A bundled library is often never called, so what it lacks is not held against the wheel.
    """
    level = level_of({route(code, gpu, context.machine) for code in context.own_code})
    if level == "no" and _may_run_on_jetson(context, gpu):
        return "partial"
    return "jit" if level == "native" and _compiled_by_driver(context, gpu, _all_code(context)) else level


def gpus(context: RuleContext) -> Iterator[Finding]:
    if not context.wheel.knows_binaries:
        yield f"its binaries: only its {context.wheel.level} is known"
    elif not context.own_code:
        yield "the GPU: it holds no device code"
    elif not context.machine.gpus:
        yield "the architecture: no GPU detected"
    if context.wheel.unread:
        yield f"{', '.join(context.wheel.unread[:3])}: not a kind of library that cuwheel reads"
    levels = gpu_levels(context)
    for gpu, level in levels.items():
        if level == "no":
            yield _no_code(context, gpu, refuses=set(levels.values()) == {"no"})
        elif level == "partial" and not any(route(code, gpu, context.machine) for code in context.own_code):
            message = f"It has only desktop cubins for {card(gpu)}. Reports differ on whether they run there."
            fix = advice.other_wheel(context, f"for {gpu.dotted}")
            yield Problem(
                "gpu-arch", message, f"If a kernel fails with 'no kernel image': {fix}", refuses=False
            )
        elif level == "partial":
            yield _some_code(context, gpu)


def driver(context: RuleContext) -> Iterator[Finding]:
    machine = context.machine
    needs = sorted(_driver_needs(context), key=lambda need: version_tuple(need[0]))
    if not needs:
        return
    cuda, cause, way_round = needs[-1]
    if machine.driver_problem:
        yield broken_driver(machine.driver_problem)
    elif not machine.driver_cuda:
        yield f"the driver: it needs one for CUDA {cuda}, and none was detected"
    elif version_tuple(cuda) > version_tuple(machine.driver_cuda):
        message = f"{cause} needs a driver for CUDA {cuda}, and this driver is for {machine.driver_cuda}."
        yield Problem("driver", message, advice.update_driver(cuda) + way_round)


def torch_on_gpu(context: RuleContext) -> Iterator[Finding]:
    if needs_torch_on_gpu(context):
        yield from torchs_faults(context.machine)


def torchs_faults(machine: Machine) -> list[Problem]:
    return [replace(each, message=f"{each.message} {TORCHS_FAULT}") for each in torch_problems(machine)]


def torch_problems(machine: Machine) -> Iterator[Problem]:
    """What keeps torch itself from using the GPUs, whatever is installed beside it."""
    major, name = machine.torch_cuda_major, f"torch {machine.torch}"
    if major is None:
        return

    def other_build(opening: str, otherwise: str) -> str:
        return advice.best_torch(
            machine, torch_builds.known(machine), f"{opening} another build of torch:", otherwise
        )

    unserved = [gpu for gpu in dict.fromkeys(machine.gpus) if not _torch_serves(machine, gpu)]
    for gpu in unserved:
        message, everywhere = (
            f"{name} itself has no code for {card(gpu)}.",
            set(unserved) == set(machine.gpus),
        )
        yield Problem("gpu-arch", message, other_build("Install", _NO_BUILD), refuses=everywhere)
    if machine.driver_cuda and major > version_tuple(machine.driver_cuda)[0]:
        message = (
            f"{name} itself needs a driver for CUDA {major}.0, and this one is for {machine.driver_cuda}."
        )
        yield Problem("driver", message, advice.update_driver(f"{major}.0") + other_build("\nOr install", ""))


def broken_driver(cause: str) -> Problem:
    return Problem(
        "driver",
        f"The NVIDIA driver is installed but does not work, so no GPU was checked: {cause}.",
        "Run nvidia-smi. After a driver update, restart the computer; in a container, pass it the GPUs.",
        refuses=False,
    )


def _may_run_on_jetson(context: RuleContext, gpu: Arch) -> bool:
    """Whether it has cubins that this Jetson takes with a newer driver, and may take with its own."""
    newer = Machine(driver_cuda="99.0", ptx_jit=context.machine.ptx_jit)
    return releases.is_embedded(gpu) and any(route(code, gpu, newer) for code in context.own_code)


def _torch_serves(machine: Machine, gpu: Arch) -> bool:
    if machine.torch_code:
        # The JIT variables are left out: who sets one is testing, and torch is not at fault.
        return route(machine.torch_code, gpu, replace(machine, ptx_jit=None)) is not None
    is_official = "+cu" in str(machine.torch)
    return not is_official or releases.torch_build_may_serve(str(machine.torch), str(machine.torch_cuda), gpu)


def _no_code(context: RuleContext, gpu: Arch, *, refuses: bool) -> Problem:
    code, jit = context.own_code, context.machine.ptx_jit
    if jit and any(route(each, gpu) for each in code):
        message = f"{_JIT_VARIABLES[jit]}=1 hides the code that it has for {card(gpu)}."
        return Problem("gpu-arch", message, f"Unset {_JIT_VARIABLES[jit]}.", refuses)
    message = (
        f"It has no code for {card(gpu)}: it holds {describe_code(code)}, so it needs {requirement(code)}."
    )
    fix = advice.other_wheel(context, f"for {gpu.dotted}")
    return Problem(
        "gpu-arch", message, fix if refuses else "Hide that GPU with CUDA_VISIBLE_DEVICES.", refuses
    )


def _some_code(context: RuleContext, gpu: Arch) -> Problem:
    code = context.own_code
    lacking = [each for each in code if not route(each, gpu, context.machine)]
    share = f"{sum(each.count for each in lacking)} of its {sum(each.count for each in code)} fatbins"
    return Problem(
        "gpu-arch",
        f"There is no code for {card(gpu)} in {share}, which hold {describe_code(lacking)}.",
        "Those kernels fail if called. Packages often call them only on the cards that can run them.",
        refuses=False,
    )


def _driver_needs(context: RuleContext) -> Iterator[tuple[str, str, str]]:
    """Each CUDA level that it asks of the driver, what asks for it, and any other way out."""
    if context.cuda_major:
        yield f"{context.cuda_major}.0", f"Code built with CUDA {context.cuda_major}", ""
    if any(code.compression == "zstd" for code in context.own_code):
        yield releases.CUDA_FOR_ZSTD, "Its device code is compressed with zstd, which", ""
    for gpu in dict.fromkeys(context.machine.gpus):
        if isa := highest(code.ptx_isa for code in _compiled_by_driver(context, gpu, context.own_code)):
            cubin = advice.other_wheel(context, f"for {gpu.dotted}", for_these_gpus=True)
            cause = f"Only PTX covers {card(gpu)}, and its PTX {isa}"
            yield releases.cuda_for_ptx(isa), cause, f"\nOr do without PTX. {cubin}"


def _compiled_by_driver(context: RuleContext, gpu: Arch, code: list[Fatbins]) -> list[Fatbins]:
    return [each for each in code if route(each, gpu, context.machine) == "ptx"]


def _all_code(context: RuleContext) -> list[Fatbins]:
    return [code for library in context.libraries for code in library.fatbins]
