"""Rules on the installed torch: its presence, version, symbols, C++ ABI and CUDA."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.core.formatting import and_more
from cuwheel.fit import advice
from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import Text, text
from cuwheel.fit.verdict import Finding, Problem
from cuwheel.machine.model import ABSENT
from cuwheel.wheel import linked, symbols

_ABI_NAMES = {True: "new (cxx11abiTRUE)", False: "old (cxx11abiFALSE)"}


def torch(context: RuleContext) -> Iterator[Finding]:
    if not context.uses_torch:
        return
    if context.machine.torch is None:
        yield text("torch?")
    elif context.machine.torch == ABSENT:
        executable, file = context.machine.executable or "this machine", context.machine.described_in
        is_described = file and not context.machine.loader
        cause = text(
            "described-without-torch" if is_described else "torch-missing", executable=executable, file=file
        )
        yield Problem("torch-missing", cause, advice.get_torch(context, "absent"))
    else:
        yield from _against_installed(context)


def waits_for_torch(context: RuleContext) -> bool:
    """Whether the torch that would bring the wheel's libraries is missing, so no search can find them."""
    machine = context.machine
    is_absent = machine.torch == ABSENT or (machine.torch_cuda == ABSENT and needs_torch_on_gpu(context))
    return context.uses_torch and is_absent


def other_cuda_libraries(context: RuleContext) -> dict[str, int]:
    """The libraries of another CUDA major than torch's that a torch extension lacks, with that major."""
    here, loader = context.machine.torch_cuda_major, context.machine.loader
    if here is None or not needs_torch_on_gpu(context):
        return {}
    if not (loader and context.loader):
        absent = list(context.runtimes_from_outside)
    else:
        absent = [wanted.name for wanted in context.missing]
        # A toolkit on the system does not help code that shares CUDA's structures with torch, as those
        # change between majors. Nor does it count where there is less to go by.
        if _links_torch_cuda(context) or not context.wheel.sources or loader.is_torch_unknown:
            absent += [
                name for name in context.runtimes_from_outside if not context.loader.is_in_dependency(name)
            ]
        absent = [name for name in absent if not context.may_arrive(name)]
    runtimes = ((name, linked.cuda_runtime(name)) for name in absent)
    return {name: runtime.majors[-1] for name, runtime in runtimes if runtime and not runtime.may_be_of(here)}


def needs_torch_on_gpu(context: RuleContext) -> bool:
    """Whether the wheel is of no use unless torch itself can use the GPU."""
    if not context.wheel.knows_binaries:
        return bool(context.wheel.torch and context.wheel.cuda)
    built_for_both = (context.torch_libraries or context.wheel.torch) and any(
        library.fatbins for library in context.libraries
    )
    return bool(
        _links_torch_cuda(context) or built_for_both or (context.uses_torch and context.runtimes_from_outside)
    )


def _links_torch_cuda(context: RuleContext) -> bool:
    return any(linked.is_torch_cuda(name) for library in context.libraries for name in library.needed)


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
        yield Problem("torch-cpu", text("torch-cpu", torch=machine.torch), advice.get_torch(context, "cpu"))


def _version(context: RuleContext) -> Iterator[Finding]:
    if cause := _wrong_release(context) or _unmet_requirement(context):
        yield Problem(
            "torch-version", cause, _for_this_torch(context), other_torch=advice.or_change_torch(context)
        )


def _for_this_torch(context: RuleContext) -> advice.Remedies:
    return advice.other_wheel(context, text("for", what=f"torch {context.machine.torch}"))


def _wrong_release(context: RuleContext) -> Text | None:
    if not context.wheel.torch:
        return None
    built, installed = Version(context.wheel.torch), Version(str(context.machine.torch))
    values = {"built": built, "torch": context.machine.torch}
    if context.wheel.label.torch_or_later or _is_stable(context):
        return None if installed.release[:2] >= built.release[:2] else text("torch-too-old", **values)
    if not (built.is_prerelease or installed.is_prerelease):
        return None if built.release[:2] == installed.release[:2] else text("torch-release", **values)
    if built == installed or (not built.local and built == Version(installed.public)):
        return None
    return text("torch-nightly", **values)


def _is_stable(context: RuleContext) -> bool:
    return {library.torch_abi for library in context.libraries} - {None} == {"stable"}


def _unmet_requirement(context: RuleContext) -> Text | None:
    for requirement in context.torch_requirements:
        # A pin such as ==2.7.0+cu128 also names a CUDA, which has its own rule.
        allowed = SpecifierSet(
            ",".join(str(specifier).partition("+")[0] for specifier in requirement.specifier)
        )
        if not allowed.contains(Version(str(context.machine.torch)).public, prereleases=True):
            return text("torch-required", specifier=str(requirement.specifier), torch=context.machine.torch)
    return None


def _string_abi(context: RuleContext) -> Iterator[Finding]:
    if any(tag.platform.startswith("win") for tag in context.wheel.tags):
        return
    found = {library.cxx11abi for library in context.torch_libraries if library.torch_abi == "full"} - {None}
    claimed = None if context.torch_libraries else context.wheel.label.cxx11abi
    wanted, here = found or {claimed} - {None}, context.machine.cxx11abi
    if wanted and here is None:
        yield text("string-abi?")
    elif wanted and here is not None and here not in wanted:
        cause = text("string-abi", its=_ABI_NAMES[not here], here=_ABI_NAMES[here])
        yield Problem("cxx11abi", cause, _other_abi(context, here))


def _other_abi(context: RuleContext, wanted: bool) -> advice.Remedies:
    if context.wheel.label.cxx11abi is not (not wanted):
        return advice.other_wheel(context, text("for-abi", abi=_ABI_NAMES[wanted]))
    twin = re.sub(r"(?i)(?<=cxx11abi)(true|false|[01])", str(wanted).upper(), context.wheel.file)
    return (text("abi-twin", file=twin),)


def _symbols(context: RuleContext) -> Iterator[Finding]:
    exports = context.machine.torch_exports
    importing = [library for library in context.libraries if library.torch_symbols]
    if importing and exports is not None:
        pairs = ((symbol, one.path) for one in importing for symbol in one.symbols_missing_from(exports))
        if missing := sorted(pairs):
            symbol, library = missing[0]
            named = and_more(symbols.described(symbol), len(dict(missing)) - 1)
            cause = text("torch-symbol", library=library, symbols=named, torch=context.machine.torch)
            yield Problem("torch-symbol", cause, _for_this_torch(context))
    elif importing:
        yield text("torch-exports?")
    elif any(library.torch_abi for library in context.libraries):
        yield text("torch-imports?")


def _cuda_major(context: RuleContext) -> Iterator[Finding]:
    here = context.machine.torch_cuda_major
    if not needs_torch_on_gpu(context):
        return
    if here is None:
        yield text("torch-cuda?")
        return
    if absent := other_cuda_libraries(context):
        name, major = min(absent.items())
        yield replace(_other_cuda(context, major, name), missing=tuple(absent))
        return
    # Code for the stable ABI shares none of CUDA's structures with torch.
    if context.cuda_major and context.cuda_major != here and not _is_stable(context):
        # Binaries that name their CUDA and have come this far bring their own runtime, so they load.
        by_label_alone = not any(library.cuda for library in context.libraries)
        yield replace(_other_cuda(context, context.cuda_major), refuses=by_label_alone)


def _other_cuda(context: RuleContext, major: int, library: str | None = None) -> Problem:
    torch, here = context.machine.torch, context.machine.torch_cuda_major
    cause = text(
        "links-other-cuda" if library else "other-cuda", library=library, major=major, torch=torch, here=here
    )
    remedies = advice.other_wheel(context, text("with-cuda", major=here))
    return Problem("cuda-major", cause, remedies, other_torch=advice.or_change_torch(context, major))
