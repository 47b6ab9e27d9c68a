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
from cuwheel.fit.remedies import Fix, Text, text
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
_CAUSES: dict[Code, str] = {
    "numpy-abi": r"_ARRAY_API|multiarray failed to import|dtype size changed",
    "exec-stack": r"cannot enable executable stack",
    "glibcxx": r"(?:GLIBCXX|CXXABI)_[\d.]+' not found",
    "glibc": r"GLIBC_[\d.]+' not found",
    "torch-version": r"operator \S+ does not exist",
    "library-missing": r"DLL load failed|WinError 12[67]",
}


def try_imports(
    extensions: Mapping[str, Extension], sys_path: Sequence[Path], machine: Machine, timeout: float
) -> dict[str, Problem | None]:
    """What keeps each package from being imported, and torch too. If torch fails, its users are not tried."""
    results = {"torch": _import(["torch"], None, machine, timeout)} if machine.has_torch else {}

    modules_of = {name: extension.modules(sys_path) for name, extension in extensions.items()}

    def attempt(extension: Extension) -> Problem | None:
        context, modules = RuleContext(extension.wheel, machine), modules_of[extension.wheel.name]
        if context.uses_torch and machine.has_torch:
            return results["torch"] or _import(["torch", *modules], context, machine, timeout)
        problem = _import(modules, context, machine, timeout)
        may_need_torch = problem and problem.code == "library-missing" and results == {"torch": None}
        if problem and may_need_torch and not _import(["torch", *modules], context, machine, timeout):
            return replace(problem, remedies=(text("import-torch-first"),), refuses=False)
        return problem

    importable = {name: extension for name, extension in extensions.items() if modules_of[name]}
    stop = threading.Event()
    with ThreadPoolExecutor(min(_AT_ONCE, usable_cores()), initializer=stop_on, initargs=(stop,)) as pool:
        try:
            return results | dict(zip(importable, pool.map(attempt, importable.values()), strict=True))
        finally:
            stop.set()


def _import(
    modules: Sequence[str], context: RuleContext | None, machine: Machine, timeout: float
) -> Problem | None:
    names = ", ".join(modules)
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
                cause = text("import-hangs", modules=names, seconds=timeout)
                return Problem("import-error", cause, (text("raise-timeout"),))
        if not result.is_file():
            last = "".join(log.read_text("utf-8", "replace").strip().splitlines()[-1:])[:_LONGEST_ERROR]
            cause = text("import-crashes", modules=names, ending=_ending(status), last=last)
            return Problem("import-error", cause, (text("other-release"),))
        errors: list[str] = json.loads(result.read_bytes())
    return _explain(names, errors, context, machine) if errors else None


def _ending(status: int) -> str:
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exit status {status}"


def _explain(modules: str, errors: Sequence[str], context: RuleContext | None, machine: Machine) -> Problem:
    """Find the cause in Python's errors. Packages wrap the loader's error, so the whole chain is searched."""
    chain, refuses = "\n".join(errors), True
    remedies: advice.Remedies = (text("other-release") if context else Fix(text("restore-torch"), machine),)
    code: Code = "import-error"
    cause: Text | str = ""
    if match := _NO_LIBRARY.search(chain):
        code, cause = "library-missing", text("import-library", name=match[1])
        remedies = advice.bring_libraries(context, [match[1]]) if context else remedies
        if linked.is_of_the_driver(match[1]):
            code, remedies, refuses = (
                "driver",
                (text("of-the-driver"),),
                bool(machine.gpus) and not machine.described_in,
            )
    elif match := _NO_SYMBOL.search(chain):
        is_torchs = bool(symbols.torch_symbols([match[1]], links_torch=True))
        code = "torch-symbol" if is_torchs else "library-missing"
        cause = text("import-torch-symbol" if is_torchs else "import-symbol", name=symbols.readable(match[1]))
    elif match := _NO_MODULE.search(errors[0]):
        remedies = (text("install-module", name=match[1]),)
        remedies = advice.install_unmet(context) if context and context.unmet else remedies
    else:
        for known, pattern in _CAUSES.items():
            if match := re.search(pattern, chain):
                code, cause = known, text(f"import-{known}")
                break
    line = next((line for line in chain.splitlines() if match and match[0] in line), errors[0])
    error = " ".join(line.split())[:_LONGEST_ERROR]
    return Problem(code, text("import-fails", modules=modules, error=error, cause=cause), remedies, refuses)
