"""Import packages for real, each in a process of its own, and explain what goes wrong."""

import json
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from cuwheel.core.cancellation import stop_on, wait_for
from cuwheel.core.process import child_process
from cuwheel.environment.extensions import Extension
from cuwheel.fit import advice
from cuwheel.fit.context import RuleContext
from cuwheel.fit.verdict import Code, Problem
from cuwheel.machine.model import Machine
from cuwheel.machine.resources import usable_cores
from cuwheel.wheel import linked, symbols

_AT_ONCE = 4
_LONGEST_ERROR = 600
# It leaves by os._exit, since a package's threads or exit handlers may hang or crash.
_CHILD = """
import importlib, json, os, sys
sys.path[:] = filter(None, sys.path)
errors = []
try:
    for name in sys.argv[2:]:
        importlib.import_module(name)
except BaseException as error:
    while error is not None and len(errors) < 10:
        errors.append("%s: %s" % (type(error).__name__, error))
        error = error.__cause__ or error.__context__
with open(sys.argv[1], "w") as result:
    json.dump(errors, result)
os._exit(0)
"""
_NO_LIBRARY = re.compile(r"([\w.+-]+\.so[.\d]*): cannot open shared object file")
_NO_SYMBOL = re.compile(r"undefined symbol: (\w+)")
_NO_MODULE = re.compile(r"No module named '(\w+)")
_CAUSES: dict[Code, tuple[str, str]] = {
    "numpy-abi": (
        r"_ARRAY_API|multiarray failed to import|dtype size changed",
        "It is built for another NumPy.",
    ),
    "exec-stack": (r"cannot enable executable stack", "This glibc refuses a library's executable stack."),
    "glibcxx": (r"(?:GLIBCXX|CXXABI)_[\d.]+' not found", "The libstdc++ that was loaded is too old."),
    "glibc": (r"GLIBC_[\d.]+' not found", "This system's glibc is too old for it."),
    "torch-version": (r"operator \S+ does not exist", "Its compiled part did not load beside this torch."),
    "library-missing": (
        r"DLL load failed|WinError 12[67]",
        "Windows did not find a DLL, or a function in one.",
    ),
}


def try_imports(
    extensions: Mapping[str, Extension], machine: Machine, timeout: float
) -> dict[str, Problem | None]:
    """What keeps each package from being imported, and torch too. If torch fails, its users are not tried."""
    results = {"torch": _import(["torch"], None, machine, timeout)} if machine.has_torch else {}

    def attempt(extension: Extension) -> Problem | None:
        context, modules = RuleContext(extension.wheel, machine), _modules(extension)
        if context.uses_torch and machine.has_torch:
            return results["torch"] or _import(["torch", *modules], context, machine, timeout)
        problem = _import(modules, context, machine, timeout)
        may_need_torch = problem and problem.code == "library-missing" and results == {"torch": None}
        if problem and may_need_torch and not _import(["torch", *modules], context, machine, timeout):
            return replace(problem, fix="Import torch first, which loads that library.", refuses=False)
        return problem

    importable = {name: each for name, each in extensions.items() if _modules(each)}
    stop = threading.Event()
    with ThreadPoolExecutor(min(_AT_ONCE, usable_cores()), initializer=stop_on, initargs=(stop,)) as pool:
        try:
            return results | dict(zip(importable, pool.map(attempt, importable.values()), strict=True))
        finally:
            stop.set()


def _modules(extension: Extension) -> list[str]:
    sources = extension.wheel.sources
    return (
        sources.main_modules
        if sources and (sources.main_modules or extension.wheel.libraries)
        else [extension.wheel.name]
    )


def _import(
    modules: Sequence[str], context: RuleContext | None, machine: Machine, timeout: float
) -> Problem | None:
    command = f"`import {', '.join(modules)}`"
    with tempfile.TemporaryDirectory() as directory:
        result, log = Path(directory, "result"), Path(directory, "log")
        argv = [str(machine.executable), "-c", _CHILD, str(result), *modules]
        with (
            log.open("wb") as out,
            child_process(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=out) as child,
        ):
            try:
                status = wait_for(child.wait, timeout)
            except TimeoutError:
                message = f"{command} did not finish in {timeout:g} s."
                return Problem(
                    "import-error", message, "If it compiles at its first import, raise --timeout."
                )
        if not result.is_file():
            last = "".join(log.read_text("utf-8", "replace").strip().splitlines()[-1:])[:_LONGEST_ERROR]
            message = f"{command} ended Python with {_ending(status)}. {last}".rstrip()
            return Problem("import-error", message, "Use another release of it, or tell its publisher.")
        errors: list[str] = json.loads(result.read_bytes())
    return _explain(command, errors, context, machine) if errors else None


def _ending(status: int) -> str:
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exit status {status}"


def _explain(command: str, errors: Sequence[str], context: RuleContext | None, machine: Machine) -> Problem:
    """Packages wrap the loader's error in their own, so all of the chain is searched."""
    text = "\n".join(errors)
    fix = "Use another release of it." if context else f"To restore torch: {advice.doctor_fix(machine)}"
    code: Code = "import-error"
    cause, refuses = "", True
    if match := _NO_LIBRARY.search(text):
        code, cause = "library-missing", f"The loader did not find {match[1]}."
        fix = advice.bring_libraries(context, [match[1]]) if context else fix
        if linked.is_of_the_driver(match[1]):
            code, fix, refuses = (
                "driver",
                "It comes with the NVIDIA driver, so try where the GPU is.",
                bool(machine.gpus),
            )
    elif match := _NO_SYMBOL.search(text):
        is_torchs = bool(symbols.torch_symbols([match[1]], links_torch=True))
        code = "torch-symbol" if is_torchs else "library-missing"
        cause = (
            f"No loaded library defines {symbols.readable(match[1])}."
            + " It was built for another torch." * is_torchs
        )
    elif match := _NO_MODULE.search(errors[0]):
        fix = f"Install the package that has the module {match[1]}."
        fix = advice.install_unmet(context) if context and context.unmet else fix
    else:
        for known, (pattern, meaning) in _CAUSES.items():
            if match := re.search(pattern, text):
                code, cause = known, meaning
                break
    line = next((each for each in text.splitlines() if match and match[0] in each), errors[0])
    return Problem(
        code, f"{command} fails: {' '.join(line.split())[:_LONGEST_ERROR]}\n{cause}".rstrip(), fix, refuses
    )
