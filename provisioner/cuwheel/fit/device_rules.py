"""Rules on the GPUs and the driver."""

from collections.abc import Iterator
from dataclasses import replace

from cuwheel.fit import advice, torch_builds
from cuwheel.fit.cards import card, describe_code, requirement
from cuwheel.fit.context import RuleContext
from cuwheel.fit.coverage import level_of, route
from cuwheel.fit.remedies import Text, UpdateDriver, text
from cuwheel.fit.torch_rules import needs_torch_on_gpu
from cuwheel.fit.verdict import Finding, Level, Problem
from cuwheel.machine.model import Machine
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.variants.versions import highest, version_tuple
from cuwheel.wheel.facts import Fatbins

_JIT_VARIABLES = {"disabled": "CUDA_DISABLE_PTX_JIT", "forced": "CUDA_FORCE_PTX_JIT"}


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
        yield text("binaries?", level=context.wheel.level)
    elif not context.own_code:
        yield text("device-code?")
    elif not context.machine.gpus:
        yield text("gpu?")
    if context.wheel.unread:
        yield text("unread?", files=", ".join(context.wheel.unread[:3]))
    levels = gpu_levels(context)
    for gpu, level in levels.items():
        if level == "no":
            yield _no_code(context, gpu, refuses=set(levels.values()) == {"no"})
        elif level == "partial" and not any(route(code, gpu, context.machine) for code in context.own_code):
            remedies = text("if-no-kernel-image"), *advice.other_wheel(context, text("for", what=gpu.dotted))
            yield Problem("gpu-arch", text("desktop-code", card=card(gpu)), remedies, refuses=False)
        elif level == "partial":
            yield _some_code(context, gpu)


def driver(context: RuleContext) -> Iterator[Finding]:
    machine = context.machine
    needs = sorted(_driver_needs(context), key=lambda need: version_tuple(need[0]))
    if not needs:
        return
    cuda, asker, ways_round = needs[-1]
    if machine.driver_problem:
        yield broken_driver(machine.driver_problem)
    elif not machine.driver_cuda:
        yield text("driver?", cuda=cuda)
    elif version_tuple(cuda) > version_tuple(machine.driver_cuda):
        cause = text("driver", asker=asker, cuda=cuda, here=machine.driver_cuda)
        yield Problem("driver", cause, (UpdateDriver(cuda), *ways_round))


def torch_on_gpu(context: RuleContext) -> Iterator[Finding]:
    if needs_torch_on_gpu(context):
        yield from torchs_faults(context.machine)


def torchs_faults(machine: Machine) -> list[Problem]:
    return [replace(problem, is_torchs_fault=True) for problem in torch_problems(machine)]


def torch_problems(machine: Machine) -> Iterator[Problem]:
    """What keeps torch itself from using the GPUs, whatever is installed beside it."""
    if (major := machine.torch_cuda_major) is None:
        return
    unserved = [gpu for gpu in dict.fromkeys(machine.gpus) if not _torch_serves(machine, gpu)]
    for gpu in unserved:
        cause = text("torch-no-code", torch=machine.torch, card=card(gpu))
        others = advice.best_torch(
            machine, torch_builds.known(machine), "unserved", (text("no-torch-for-gpus"),)
        )
        yield Problem("gpu-arch", cause, others, refuses=set(unserved) == set(machine.gpus))
    if machine.driver_cuda and major > version_tuple(machine.driver_cuda)[0]:
        cause = text("torch-driver", torch=machine.torch, major=major, here=machine.driver_cuda)
        others = advice.best_torch(machine, torch_builds.known(machine), "driver", ())
        yield Problem("driver", cause, (UpdateDriver(f"{major}.0"), *others))


def broken_driver(cause: str) -> Problem:
    return Problem("driver", text("driver-broken", cause=cause), (text("check-driver"),), refuses=False)


def _may_run_on_jetson(context: RuleContext, gpu: Arch) -> bool:
    """Whether the wheel has cubins that this Jetson runs with a newer driver, and may with its own."""
    newer = Machine(driver_cuda="99.0", ptx_jit=context.machine.ptx_jit)
    return releases.is_embedded(gpu) and any(route(code, gpu, newer) for code in context.own_code)


def _torch_serves(machine: Machine, gpu: Arch) -> bool:
    if machine.torch_code:
        # The JIT variables are left out: who sets one is testing, and torch is not at fault.
        return route(machine.torch_code, gpu, replace(machine, ptx_jit=None)) is not None
    torch, cuda = str(machine.torch), str(machine.torch_cuda)
    return "+cu" not in torch or releases.torch_build_may_serve(torch, cuda, gpu, machine.platform)


def _no_code(context: RuleContext, gpu: Arch, *, refuses: bool) -> Problem:
    code, jit = context.own_code, context.machine.ptx_jit
    if jit and any(route(fatbins, gpu) for fatbins in code):
        cause = text("hidden-code", variable=_JIT_VARIABLES[jit], card=card(gpu))
        return Problem("gpu-arch", cause, (text("unset", variable=_JIT_VARIABLES[jit]),), refuses)
    cause = text("no-code", card=card(gpu), code=describe_code(code), needs=requirement(code))
    remedies = advice.other_wheel(context, text("for", what=gpu.dotted)) if refuses else (text("hide-gpu"),)
    return Problem("gpu-arch", cause, remedies, refuses)


def _some_code(context: RuleContext, gpu: Arch) -> Problem:
    lacking = [fatbins for fatbins in context.own_code if not route(fatbins, gpu, context.machine)]
    share, count = (sum(fatbins.count for fatbins in some) for some in (lacking, context.own_code))
    cause = text("some-code", card=card(gpu), lacking=share, count=count, code=describe_code(lacking))
    return Problem("gpu-arch", cause, (text("kernels-may-fail"),), refuses=False)


def _driver_needs(context: RuleContext) -> Iterator[tuple[str, Text, advice.Remedies]]:
    """Yield each CUDA version that the wheel needs of the driver, with the reason and other remedies."""
    if context.cuda_major:
        yield f"{context.cuda_major}.0", text("built-with", major=context.cuda_major), ()
    if any(code.compression == "zstd" for code in context.own_code):
        yield releases.CUDA_FOR_ZSTD, text("zstd"), ()
    for gpu in dict.fromkeys(context.machine.gpus):
        if isa := highest(code.ptx_isa for code in _compiled_by_driver(context, gpu, context.own_code)):
            cubin = advice.other_wheel(context, text("for", what=gpu.dotted), for_these_gpus=True)
            asker = text("only-ptx", card=card(gpu), isa=isa)
            yield releases.cuda_for_ptx(isa), asker, (text("without-ptx"), *cubin)


def _compiled_by_driver(context: RuleContext, gpu: Arch, code: list[Fatbins]) -> list[Fatbins]:
    return [fatbins for fatbins in code if route(fatbins, gpu, context.machine) == "ptx"]


def _all_code(context: RuleContext) -> list[Fatbins]:
    return [code for library in context.libraries for code in library.fatbins]
