"""Run a package's smoke test in an environment, or in a scratch one that sees that environment's torch."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cuwheel.core.errors import InputError, MisfitError
from cuwheel.core.process import run
from cuwheel.environment.extensions import find_extensions
from cuwheel.environment.interpreter import Interpreter, package_directories, read_interpreter
from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.modules import is_module, module_of

_TIMEOUT_SECONDS = 1800


def run_smoke_test(name: str, smoke: str, interpreter: Interpreter, machine: Machine) -> None:
    """Judge an installed package, and run `smoke` or else import its native modules. Raise on failure."""
    extension = next(iter(find_extensions(interpreter, [name]).found), None)
    if extension is None:
        raise InputError(
            f"{name} is not installed for {interpreter.executable}.",
            "Name another environment with --python, or a build's output with --dist.",
        )
    if problem := next(iter(fit(extension.wheel, machine).problems), None):
        raise MisfitError(f"{problem.code}: {problem.message}", problem.fix)
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "smoke-test.py")
        script.write_text(smoke or _imports(extension.wheel, extension.site, machine), "utf-8")
        doing = f"pass the smoke test of {name}" if smoke else f"import the native modules of {name}"
        command = [interpreter.executable, script]
        run(command, error=MisfitError, doing=doing, cwd=script.parent, timeout=_TIMEOUT_SECONDS)


@contextmanager
def scratch_environment(base: Interpreter) -> Iterator[Interpreter]:
    """An empty virtual environment, which sees the packages of `base` behind its own."""
    with tempfile.TemporaryDirectory() as directory:
        command: list[str | Path] = [base.executable, "-m", "venv", "--without-pip", directory]
        run(command, error=InputError, doing="make a scratch environment", fix="Leave --dist out.")
        line = f"import sys; sys.path += {list(map(str, package_directories(base)))!a}\n"
        (read_interpreter(directory).paths["purelib"] / "base.pth").write_text(line)
        yield read_interpreter(directory)


def _imports(wheel: WheelFacts, site: Path, machine: Machine) -> str:
    names = [module_of(each.path) for each in wheel.libraries if is_module(site, each.path)]
    lines = (f"importlib.import_module({name!r})\n" for name in ["torch"] * machine.has_torch + names)
    return "import importlib\n" + "".join(lines)
