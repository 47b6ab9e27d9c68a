"""Rules on the installed torch: its presence, version, symbols, C++ ABI and CUDA."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.fit import advice
from cuwheel.fit.context import RuleContext
from cuwheel.fit.verdict import Finding, Problem
from cuwheel.machine.model import ABSENT
from cuwheel.wheel import linked, symbols

_ABI_NAMES = {True: "new (cxx11abiTRUE)", False: "old (cxx11abiFALSE)"}


def torch(context: RuleContext) -> Iterator[Finding]:
    if not context.uses_torch:
        yield from _runtimes_unchecked(context)
    elif context.machine.torch is None:
        yield "torch: the machine's is not given"
    elif context.machine.torch == ABSENT:
        yield Problem(
            "torch-missing",
            f"It needs torch, and {context.machine.executable or 'this machine'} has none.",
            "Install torch first: "
            + advice.install_torch(context.machine, built_for(context), context.cuda_major),
        )
    else:
        yield from _against_installed(context)


def needs_torch_on_gpu(context: RuleContext) -> bool:
    """Whether it is of no use unless torch itself can use the GPU."""
    if not context.wheel.knows_binaries:
        return bool(context.wheel.torch and context.wheel.cuda)
    links_cuda = any(linked.is_torch_cuda(name) for each in context.libraries for name in each.needed)
    built_for_both = (context.torch_libraries or context.wheel.torch) and any(
        each.fatbins for each in context.libraries
    )
    return bool(links_cuda or built_for_both or (context.uses_torch and context.runtimes_from_outside))


def _against_installed(context: RuleContext) -> Iterator[Finding]:
    """Check the wheel against the installed torch.

    A CPU build or another ABI makes symbols go missing too, so only that root cause is reported.
    """
    cpu, abi = list(_cpu_build(context)), list(_string_abi(context))
    yield from cpu
    yield from _version(context)
    yield from abi
    if not cpu:
        if not any(isinstance(finding, Problem) for finding in abi):
            yield from _symbols(context)
        yield from _cuda_major(context)


def _cpu_build(context: RuleContext) -> Iterator[Finding]:
    machine = context.machine
    if machine.torch_cuda == ABSENT and needs_torch_on_gpu(context):
        command = advice.install_torch(machine, built_for(context) or machine.torch, context.cuda_major)
        yield Problem(
            "torch-cpu",
            f"It needs a CUDA build of torch, and torch {machine.torch} is built without CUDA.",
            f"Install a CUDA build: {command}",
        )


def _version(context: RuleContext) -> Iterator[Finding]:
    if cause := _wrong_release(context) or _unmet_requirement(context):
        fix = advice.other_wheel(context, f"for torch {context.machine.torch}")
        if release := built_for(context):
            fix += f"\nOr change torch: {advice.install_torch(context.machine, release, context.cuda_major)}"
        yield Problem("torch-version", f"{cause}, and torch {context.machine.torch} is installed.", fix)


def _wrong_release(context: RuleContext) -> str | None:
    if not context.wheel.torch:
        return None
    built, installed = Version(context.wheel.torch), Version(str(context.machine.torch))
    if context.wheel.label.torch_or_later or {each.torch_abi for each in context.libraries} - {None} == {
        "stable"
    }:
        return None if installed.release[:2] >= built.release[:2] else f"It is for torch {built} or later"
    if not (built.is_prerelease or installed.is_prerelease):
        return None if built.release[:2] == installed.release[:2] else f"It is built for torch {built}"
    if built == installed or (not built.local and built == Version(installed.public)):
        return None
    return f"A nightly or container build of torch matches only itself. It is built for torch {built}"


def _unmet_requirement(context: RuleContext) -> str | None:
    for requirement in context.torch_requirements:
        # A pin such as ==2.7.0+cu128 also names a CUDA, which has its own rule.
        allowed = SpecifierSet(",".join(str(each).partition("+")[0] for each in requirement.specifier))
        if not allowed.contains(Version(str(context.machine.torch)).public, prereleases=True):
            return f"It requires torch{requirement.specifier}"
    return None


def _string_abi(context: RuleContext) -> Iterator[Finding]:
    if any(tag.platform.startswith("win") for tag in context.wheel.tags):
        return
    found = {each.cxx11abi for each in context.torch_libraries if each.torch_abi == "full"} - {None}
    claimed = None if context.torch_libraries else context.wheel.label.cxx11abi
    wanted, here = found or {claimed} - {None}, context.machine.cxx11abi
    if wanted and here is None:
        yield "the C++ string ABI: torch's is not known"
    elif wanted and here is not None and here not in wanted:
        yield Problem(
            "cxx11abi",
            f"It uses the {_ABI_NAMES[not here]} C++ string ABI, and this torch the {_ABI_NAMES[here]}.",
            _other_abi(context, here),
        )


def _other_abi(context: RuleContext, wanted: bool) -> str:
    if context.wheel.label.cxx11abi is not (not wanted):
        return advice.other_wheel(context, f"against this torch, with the {_ABI_NAMES[wanted]} ABI")
    twin = re.sub(r"(?i)(?<=cxx11abi)(true|false|[01])", str(wanted).upper(), context.wheel.file)
    return f"Use its twin with the other ABI, which should be named like {twin}"


def _symbols(context: RuleContext) -> Iterator[Finding]:
    exports = context.machine.torch_exports
    imported = [(symbol, each.path) for each in context.libraries for symbol in each.torch_symbols]
    if imported and exports is not None:
        if missing := sorted(pair for pair in imported if pair[0] not in exports):
            symbol, library = missing[0]
            others = len(dict(missing)) - 1
            yield Problem(
                "torch-symbol",
                f"{library} imports {symbols.readable(symbol)} ({symbol})"
                + (f" and {others} more" if others else "")
                + f", which torch {context.machine.torch} does not export. It was built for another torch.",
                advice.other_wheel(context, f"for torch {context.machine.torch}"),
            )
    elif imported:
        yield "torch's symbols: that takes the installed torch"
    elif any(library.torch_abi for library in context.libraries):
        yield "torch's symbols: that takes the wheel itself"


def _cuda_major(context: RuleContext) -> Iterator[Finding]:
    here = context.machine.torch_cuda_major
    if not needs_torch_on_gpu(context):
        return
    if here is None:
        yield "the CUDA runtime: torch's is not known"
        return
    for name, runtime in context.runtimes_from_outside.items():
        if runtime.majors and here not in runtime.majors:
            yield _other_cuda(context, f"It links {name} of", runtime.majors[-1])
            return
    if context.cuda_major and context.cuda_major != here:
        # Binaries that name their CUDA and have come this far bring their own runtime, so they load.
        by_label_alone = not any(library.cuda for library in context.libraries)
        yield replace(_other_cuda(context, "It is built with", context.cuda_major), refuses=by_label_alone)


def _other_cuda(context: RuleContext, cause: str, major: int) -> Problem:
    machine, here = context.machine, context.machine.torch_cuda_major
    fix = advice.other_wheel(context, f"with CUDA {here}")
    torch = built_for(context) or str(machine.torch)
    if advice.suitable_torch_build(machine, torch, major):
        fix += f"\nOr change torch: {advice.install_torch(machine, torch, major)}"
    return Problem("cuda-major", f"{cause} CUDA {major}, and torch {machine.torch} brings CUDA {here}.", fix)


def _runtimes_unchecked(context: RuleContext) -> Iterator[Finding]:
    if context.runtimes_from_outside:
        yield f"{', '.join(context.runtimes_from_outside)}: expected from the system or another package"


def built_for(context: RuleContext) -> str | None:
    """The torch release that its name or its requirements pin."""
    pins = [
        spec.version
        for each in context.torch_requirements
        for spec in each.specifier
        if spec.operator == "=="
    ]
    return context.wheel.torch or (pins[0].removesuffix(".*") if pins else None)
