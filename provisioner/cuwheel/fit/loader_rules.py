"""Rules on what the dynamic loader does: the libraries and symbols that it finds, and the stack."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cuwheel.core.formatting import and_more
from cuwheel.fit import advice
from cuwheel.fit.alternatives import unserved_families
from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import Fix, Install, Text, text
from cuwheel.fit.torch_rules import other_cuda_libraries, waits_for_torch
from cuwheel.fit.verdict import Finding, Problem
from cuwheel.machine.loader import Wanted
from cuwheel.machine.model import Machine
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel import linked, symbols
from cuwheel.wheel.facts import WheelFacts

_REFUSES_EXEC_STACK = (2, 41)
_SHOWN = 4
_ON_EVERY_SYSTEM = re.compile(
    r"(?:lib(?:c|m|dl|rt|util|pthread|gcc_s|stdc\+\+|z|c\.musl-\w+)|ld-[\w-]+)\.so[.\d]*"
    r"|(?:python3\d*t?|kernel32|user32|advapi32|ws2_32|shell32|ole32|ntdll|(?:vcruntime|msvcp)140\w*)\.dll"
)


def libraries(context: RuleContext) -> Iterator[Finding]:
    if waits_for_torch(context):
        return
    if not context.machine.loader:
        if names := [name for name in context.needed_from_outside if not _is_expected(name, context)]:
            yield text("libraries?", names=_listed(names))
        return
    reported = other_cuda_libraries(context)
    if awaited := [wanted.name for wanted in context.missing if context.may_arrive(wanted.name)]:
        yield text("awaited-libraries?", names=_listed(awaited))
    if missing := [wanted for wanted in context.missing if wanted.name not in (*awaited, *reported)]:
        yield _missing(context, missing)
    elif undefined := [wanted for load in context.loads.values() for wanted in load.undefined]:
        yield _undefined(context, undefined)
    yield from _off_path(context)
    yield from _only_with_torch(context)


def awaits_dependencies(wheel: WheelFacts, machine: Machine) -> bool:
    """Whether the dependencies that an install would add can change the verdict."""
    context = RuleContext(wheel, machine)
    has_numpy_1_part = any(library.numpy_1_only for library in context.libraries)
    if has_numpy_1_part and any(need.name == "numpy" for need in context.unmet):
        return True
    return any(load.fails for load in context.loads.values()) and bool(context.unmet)


def torch_loads(context: RuleContext) -> Iterator[Finding]:
    loader = context.machine.loader
    if loader and context.uses_torch and context.wheel.sources:
        for problem in torch_load_problems(context.machine):
            yield replace(problem, is_torchs_fault=True, refuses=not loader.is_torch_without_cuda_libraries)


def torch_load_problems(machine: Machine) -> Iterator[Problem]:
    """Why `import torch` fails in the loader."""
    if not (machine.loader and (load := machine.loader.checked_torch).fails):
        return
    names = tuple(wanted.name for wanted in load.missing)
    if names:
        cause = text("no-library", library=load.missing[0].by.name, names=_listed(names))
    else:
        cause = _no_symbol(load.undefined, load.undefined[0].by.name)
    restore = Fix(text("restore-torch"), machine)
    problem = Problem("library-missing", text("torch-fails", cause=cause), (restore,), missing=names)
    if not names and (path := next(iter(machine.loader.shadowing_torchs_libraries()), None)):
        problem = replace(problem, remedies=(text("unshadow", directory=path.parent),))
        problem = problem.remarking(text("shadowed", library=path))
    yield problem


def families(context: RuleContext) -> Iterator[Finding]:
    for kind, wanted, offered in unserved_families(context.wheel, context.machine):
        here, *listed = (".".join(map(str, version)) for version in (wanted, *offered))
        cause = text("no-member", kind=kind, listed=", ".join(listed), here=here)
        yield Problem("library-missing", cause, (text("covering-release", kind=kind, here=here),), False)


def exec_stack(context: RuleContext) -> Iterator[Finding]:
    machine = context.machine
    culprit = next((library.path for library in context.libraries if library.exec_stack), None)
    if not culprit or machine.musl or machine.allows_exec_stack:
        return
    if not machine.glibc:
        yield text("exec-stack?", library=culprit)
    elif version_tuple(machine.glibc) >= _REFUSES_EXEC_STACK and not (
        machine.loader and machine.loader.python_has_exec_stack
    ):
        cause = text("exec-stack", library=culprit, glibc=machine.glibc)
        yield Problem("exec-stack", cause, (text("allow-exec-stack"),))


def numpy(context: RuleContext) -> Iterator[Finding]:
    machine = context.machine
    culprit = next((library.path for library in context.libraries if library.numpy_1_only), None)
    if not culprit:
        return
    if not machine.numpy or context.may_change("numpy", machine.numpy):
        yield text("numpy?", library=culprit)
    elif not machine.numpy.startswith("1."):
        remedies = text("for-numpy-2"), Install(text("back-to-numpy-1"), ("numpy<2",), machine)
        yield Problem("numpy-abi", text("numpy", library=culprit, numpy=machine.numpy), remedies)


def _is_expected(name: str, context: RuleContext) -> bool:
    """Whether a machine that is only described can be taken to have it."""
    runtime = linked.cuda_runtime(name)
    if runtime and (context.requires(runtime) or name in other_cuda_libraries(context)):
        return True
    if runtime:
        major = context.machine.torch_cuda_major
        is_of_torch = context.uses_torch if major is None else runtime.may_be_of(major)
        return runtime.comes_with_torch and is_of_torch
    is_given = linked.is_torch(name) or linked.is_of_the_driver(name) or linked.is_api_set(name)
    is_openmp_of_torch = context.uses_torch and name.startswith(("libgomp.", "libiomp5"))
    return is_given or is_openmp_of_torch or bool(_ON_EVERY_SYSTEM.fullmatch(name.lower()))


def _missing(context: RuleContext, missing: Sequence[Wanted]) -> Problem:
    names = tuple(wanted.name for wanted in missing)
    cause = text("no-library", library=context.shown(missing[0].by), names=_listed(names))
    return Problem("library-missing", cause, advice.bring_libraries(context, names), missing=names)


def _undefined(context: RuleContext, undefined: Sequence[Wanted]) -> Finding:
    if context.may_arrive(undefined[0].name):
        return text("awaited-symbol?", name=undefined[0].name)
    cause = _no_symbol(undefined, context.shown(undefined[0].by))
    return Problem("library-missing", cause, advice.bring_libraries(context, ()))


def _off_path(context: RuleContext) -> Iterator[Finding]:
    """Report a library that is installed where the loader does not look.

    That refuses the wheel only if the package has no code that could load the library first.
    """
    if not (sources := context.wheel.sources):
        return
    for root, load in context.loads.items():
        for wanted, path in load.off_path.items():
            is_own = context.holds(wanted.name)
            may_be_loaded = sources.loads_libraries or (context.requires_cuda and not is_own)
            is_certain = not may_be_loaded and sources.is_imported(root)
            if not is_own and not context.machine.is_windows and linked.cuda_runtime(wanted.name):
                is_certain |= context.leaves_cuda_to_the_loader
            if is_certain or not is_own:
                library = context.shown(wanted.by)
                cause = text("off-path", library=library, name=wanted.name, directory=path.parent)
                others = (place for other, place in load.off_path.items() if not context.holds(other.name))
                opening = "add-directory" if is_certain else "perhaps-add-directory"
                remedy = advice.search_directories(
                    context.machine, (place.parent for place in (path, *others)), opening
                )
                yield Problem("library-missing", cause, (remedy,), is_certain)
                return


def _only_with_torch(context: RuleContext) -> Iterator[Finding]:
    """Warn of a package that does without torch, and whose CUDA libraries only torch would load."""
    found = {wanted: path for load in context.loads.values() for wanted, path in load.by_torch.items()}
    if found and context.leaves_cuda_to_the_loader:
        wanted = next(iter(found))
        cause = text("only-with-torch", library=context.shown(wanted.by), name=wanted.name)
        add = advice.search_directories(
            context.machine, (path.parent for path in found.values()), "or-add-directory"
        )
        yield Problem("library-missing", cause, (text("import-torch-first"), add), refuses=False)


def _no_symbol(undefined: Sequence[Wanted], library: str) -> Text:
    first, *others = dict.fromkeys(wanted.name for wanted in undefined)
    return text("no-symbol", library=library, symbols=and_more(symbols.described(first), len(others)))


def _listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    return and_more(", ".join(names[:_SHOWN]), len(names[_SHOWN:]))
