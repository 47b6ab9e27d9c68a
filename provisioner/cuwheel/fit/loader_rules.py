"""Rules on what the dynamic loader does: the libraries and symbols that it finds, and the stack."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cuwheel.fit import advice
from cuwheel.fit.alternatives import unserved_families
from cuwheel.fit.context import RuleContext
from cuwheel.fit.torch_rules import other_cuda_libraries, waits_for_torch
from cuwheel.fit.verdict import TORCHS_FAULT, Finding, Problem
from cuwheel.machine.loader import Wanted
from cuwheel.machine.model import Machine
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel import linked, symbols
from cuwheel.wheel.facts import WheelFacts

LIBRARIES_UNCHECKED = "the libraries that it needs"
"""How each remark begins which means that the wheel may not load."""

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
            yield f"{LIBRARIES_UNCHECKED} ({_listed(names)}): expected from the system or another package"
        return
    reported = other_cuda_libraries(context)
    if awaited := [each.name for each in context.missing if context.may_arrive(each.name)]:
        yield f"{LIBRARIES_UNCHECKED} ({_listed(awaited)}): other packages may bring them"
    if missing := [each for each in context.missing if each.name not in (*awaited, *reported)]:
        yield _missing(context, missing)
    elif undefined := [each for load in context.loads.values() for each in load.undefined]:
        yield _undefined(context, undefined)
    yield from _off_path(context)


def awaits_dependencies(wheel: WheelFacts, machine: Machine) -> bool:
    """Whether the dependencies that an install would add can change the verdict."""
    context = RuleContext(wheel, machine)
    has_numpy_1_part = any(each.numpy_1_only for each in context.libraries)
    if has_numpy_1_part and any(each.name == "numpy" for each in context.unmet):
        return True
    return any(load.fails for load in context.loads.values()) and bool(context.unmet)


def torch_loads(context: RuleContext) -> Iterator[Finding]:
    loader = context.machine.loader
    if loader and context.uses_torch and context.wheel.sources:
        for problem in torch_load_problems(context.machine):
            message = f"{problem.message} {TORCHS_FAULT}"
            yield replace(problem, message=message, refuses=not loader.is_torch_without_cuda_libraries)


def torch_load_problems(machine: Machine, fix: str = "") -> Iterator[Problem]:
    """Why `import torch` fails in the loader. Give a `fix` where `doctor --fix` is none."""
    if not machine.loader:
        return
    load = machine.loader.checked_torch
    fix = fix or f"To restore torch's libraries: {advice.doctor_fix(machine)}"
    names = tuple(each.name for each in load.missing)
    if load.missing:
        cause = f"{load.missing[0].by.name} needs {_listed(names)}, which the loader will not find"
    elif load.undefined:
        cause = f"{_symbols_text(load.undefined, load.undefined[0].by.name)}, which no library defines"
        if shadowing := machine.loader.shadowing_torchs_libraries():
            cause += f". The loader takes {shadowing[0]} before the copy in NVIDIA's wheel"
            fix = f"Take {shadowing[0].parent} out of LD_LIBRARY_PATH."
    else:
        return
    yield Problem("library-missing", f"`import torch` fails: {cause}.", fix, missing=names)


def families(context: RuleContext) -> Iterator[Finding]:
    for kind, wanted, offered in unserved_families(context.wheel, context.machine):
        here, *listed = (".".join(map(str, each)) for each in (wanted, *offered))
        yield Problem(
            "library-missing",
            f"It has a library for each of {kind} {', '.join(listed)}, and none for {here}.",
            f"If the package insists on the exact version, use a release of it that covers {kind} {here}.",
            refuses=False,
        )


def exec_stack(context: RuleContext) -> Iterator[Finding]:
    machine = context.machine
    culprit = next((each.path for each in context.libraries if each.exec_stack), None)
    if not culprit or machine.musl or machine.allows_exec_stack:
        return
    if not machine.glibc:
        yield f"the stack: {culprit} needs an executable one, and the machine's glibc is not known"
    elif version_tuple(machine.glibc) >= _REFUSES_EXEC_STACK and not (
        machine.loader and machine.loader.python_has_exec_stack
    ):
        yield Problem(
            "exec-stack",
            f"{culprit} asks for an executable stack, which glibc {machine.glibc} refuses.",
            "Use a later release of it.\nOr start Python with GLIBC_TUNABLES=glibc.rtld.execstack=2",
        )


def numpy(context: RuleContext) -> Iterator[Finding]:
    machine = context.machine
    culprit = next((each.path for each in context.libraries if each.numpy_1_only), None)
    if not culprit:
        return
    if not machine.numpy or context.may_change("numpy", machine.numpy):
        yield f"NumPy: {culprit} needs NumPy 1, and the one that will be beside it is not known"
    elif not machine.numpy.startswith("1."):
        yield Problem(
            "numpy-abi",
            f"{culprit} is built for NumPy 1, and does not import beside NumPy {machine.numpy}.",
            f"Use a release that is built for NumPy 2.\nOr go back: {advice.install(machine, 'numpy<2')}",
        )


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
    names = tuple(each.name for each in missing)
    message = f"{context.shown(missing[0].by)} needs {_listed(names)}, which the loader will not find."
    return Problem("library-missing", message, advice.bring_libraries(context, names), missing=names)


def _undefined(context: RuleContext, undefined: Sequence[Wanted]) -> Finding:
    if context.may_arrive(undefined[0].name):
        return f"{LIBRARIES_UNCHECKED}: its dependencies may define {undefined[0].name}"
    message = (
        f"{_symbols_text(undefined, context.shown(undefined[0].by))}, which no library that it loads defines."
    )
    return Problem("library-missing", message, advice.bring_libraries(context, ()))


def _off_path(context: RuleContext) -> Iterator[Finding]:
    """Such a library fails a module for certain only in a package with no code that could load it first."""
    sources = context.wheel.sources
    for root, load in context.loads.items() if sources else ():
        for wanted, path in load.off_path.items():
            assert sources
            may_be_loaded = sources.loads_libraries or (
                context.requires_cuda and not context.holds(wanted.name)
            )
            is_certain = not may_be_loaded and sources.is_imported(root)
            if is_certain or not context.holds(wanted.name):
                message = (
                    f"{context.shown(wanted.by)} needs {wanted.name}, "
                    f"which is in {path.parent}, where the loader does not look."
                )
                fix = advice.search_directory(context.machine, path.parent, is_certain)
                yield Problem("library-missing", message, fix, is_certain)
                return


def _symbols_text(undefined: Sequence[Wanted], library: str | Path) -> str:
    symbol, others = undefined[0].name, len({each.name for each in undefined}) - 1
    named = symbols.described(symbol)
    return f"{library} imports {named}" + (f" and {others} more" if others else "")


def _listed(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")
