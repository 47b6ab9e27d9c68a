"""Rules on the installed torch: its presence, version, symbols, C++ ABI and CUDA."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.fit import advice
from cuwheel.fit.case import Case
from cuwheel.fit.verdict import Finding, Problem
from cuwheel.machine.model import ABSENT
from cuwheel.wheel import linked, symbols

_ABI_NAMES = {True: "new (cxx11abiTRUE)", False: "old (cxx11abiFALSE)"}


def torch(case: Case) -> Iterator[Finding]:
    if not case.uses_torch:
        yield from _runtimes_unchecked(case)
    elif case.machine.torch is None:
        yield "torch: the machine's is not given"
    elif case.machine.torch == ABSENT:
        yield Problem(
            "torch-missing",
            f"It needs torch, and {case.machine.executable or 'this machine'} has none.",
            f"Install torch first: {advice.install_torch(case.machine, _built_for(case), case.cuda_major)}",
        )
    else:
        yield from _against_installed(case)


def needs_torch_on_gpu(case: Case) -> bool:
    """Whether it is of no use unless torch itself can use the GPU."""
    if not case.wheel.measured:
        return bool(case.wheel.torch and case.wheel.cuda)
    links_cuda = any(linked.is_torch_cuda(name) for each in case.libraries for name in each.needed)
    built_for_both = (case.torch_libraries or case.wheel.torch) and any(
        each.fatbins for each in case.libraries
    )
    return bool(links_cuda or built_for_both or (case.uses_torch and case.runtimes_from_outside))


def _against_installed(case: Case) -> Iterator[Finding]:
    """A CPU build or another ABI makes symbols go missing too, so only that root cause is reported."""
    cpu, abi = list(_cpu_build(case)), list(_string_abi(case))
    yield from cpu
    yield from _version(case)
    yield from abi
    if not cpu:
        if not any(isinstance(finding, Problem) for finding in abi):
            yield from _symbols(case)
        yield from _cuda_major(case)


def _cpu_build(case: Case) -> Iterator[Finding]:
    machine = case.machine
    if machine.torch_cuda == ABSENT and needs_torch_on_gpu(case):
        command = advice.install_torch(machine, _built_for(case) or machine.torch, case.cuda_major)
        yield Problem(
            "torch-cpu",
            f"It needs a CUDA build of torch, and torch {machine.torch} is built without CUDA.",
            f"Install a CUDA build: {command}",
        )


def _version(case: Case) -> Iterator[Finding]:
    if cause := _wrong_release(case) or _unmet_requirement(case):
        fix = advice.other_wheel(case, f"for torch {case.machine.torch}")
        if built_for := _built_for(case):
            fix += f"\nOr change torch: {advice.install_torch(case.machine, built_for, case.cuda_major)}"
        yield Problem("torch-version", f"{cause}, and torch {case.machine.torch} is installed.", fix)


def _wrong_release(case: Case) -> str | None:
    if not case.wheel.torch:
        return None
    built, installed = Version(case.wheel.torch), Version(str(case.machine.torch))
    if case.wheel.label.torch_or_later or {each.torch_abi for each in case.libraries} - {None} == {"stable"}:
        return None if installed.release[:2] >= built.release[:2] else f"It is for torch {built} or later"
    if not (built.is_prerelease or installed.is_prerelease):
        return None if built.release[:2] == installed.release[:2] else f"It is built for torch {built}"
    if built == installed or (not built.local and built == Version(installed.public)):
        return None
    return f"A nightly or container build of torch matches only itself. It is built for torch {built}"


def _unmet_requirement(case: Case) -> str | None:
    for requirement in case.torch_requirements:
        # A pin such as ==2.7.0+cu128 also names a CUDA, which has its own rule.
        allowed = SpecifierSet(",".join(str(each).partition("+")[0] for each in requirement.specifier))
        if not allowed.contains(Version(str(case.machine.torch)).public, prereleases=True):
            return f"It requires torch{requirement.specifier}"
    return None


def _string_abi(case: Case) -> Iterator[Finding]:
    if any(tag.platform.startswith("win") for tag in case.wheel.tags):
        return
    found = {each.cxx11abi for each in case.torch_libraries if each.torch_abi == "full"} - {None}
    claimed = None if case.torch_libraries else case.wheel.label.cxx11abi
    wanted, here = found or {claimed} - {None}, case.machine.cxx11abi
    if wanted and here is None:
        yield "the C++ string ABI: torch's is not known"
    elif wanted and here is not None and here not in wanted:
        yield Problem(
            "cxx11abi",
            f"It uses the {_ABI_NAMES[not here]} C++ string ABI, and this torch the {_ABI_NAMES[here]}.",
            _other_abi(case, here),
        )


def _other_abi(case: Case, wanted: bool) -> str:
    if case.wheel.label.cxx11abi is not (not wanted):
        return advice.other_wheel(case, f"against this torch, with the {_ABI_NAMES[wanted]} ABI")
    twin = re.sub(r"(?i)(?<=cxx11abi)(true|false|[01])", str(wanted).upper(), case.wheel.file)
    return f"Use its twin with the other ABI, which should be named like {twin}"


def _symbols(case: Case) -> Iterator[Finding]:
    exports = case.machine.torch_exports
    imported = [(symbol, each.path) for each in case.libraries for symbol in each.torch_symbols]
    if imported and exports is not None:
        if missing := sorted(pair for pair in imported if pair[0] not in exports):
            symbol, library = missing[0]
            others = len(dict(missing)) - 1
            yield Problem(
                "torch-symbol",
                f"{library} imports {symbols.readable(symbol)} ({symbol})"
                + (f" and {others} more" if others else "")
                + f", which torch {case.machine.torch} does not export. It was built for another torch.",
                advice.other_wheel(case, f"for torch {case.machine.torch}"),
            )
    elif imported:
        yield "torch's symbols: that takes the installed torch"
    elif any(library.torch_abi for library in case.libraries):
        yield "torch's symbols: that takes the wheel itself"


def _cuda_major(case: Case) -> Iterator[Finding]:
    here = case.machine.torch_cuda_major
    if not needs_torch_on_gpu(case):
        return
    if here is None:
        yield "the CUDA runtime: torch's is not known"
        return
    for name, runtime in case.runtimes_from_outside.items():
        if runtime.majors and here not in runtime.majors:
            yield _other_cuda(case, f"It links {name} of", runtime.majors[-1])
            return
    if case.cuda_major and case.cuda_major != here:
        # Binaries that name their CUDA and have come this far bring their own runtime, so they load.
        by_label_alone = not any(library.cuda for library in case.libraries)
        yield replace(_other_cuda(case, "It is built with", case.cuda_major), refuses=by_label_alone)


def _other_cuda(case: Case, cause: str, major: int) -> Problem:
    machine, here = case.machine, case.machine.torch_cuda_major
    fix = advice.other_wheel(case, f"with CUDA {here}")
    torch = _built_for(case) or str(machine.torch)
    if advice.suitable_torch_build(machine, torch, major):
        fix += f"\nOr change torch: {advice.install_torch(machine, torch, major)}"
    return Problem("cuda-major", f"{cause} CUDA {major}, and torch {machine.torch} brings CUDA {here}.", fix)


def _runtimes_unchecked(case: Case) -> Iterator[Finding]:
    if case.runtimes_from_outside:
        yield f"{', '.join(case.runtimes_from_outside)}: expected from the system or another package"


def _built_for(case: Case) -> str | None:
    """The torch release that its name or its requirements pin."""
    pins = [
        spec.version for each in case.torch_requirements for spec in each.specifier if spec.operator == "=="
    ]
    return case.wheel.torch or (pins[0].removesuffix(".*") if pins else None)
