"""Run smoke tests on this GPU: each launches a kernel and compares its result with a plain computation.

The package must be installed, or else be in the directory given to --dist. Then it is installed into a
scratch environment that sees the environment's torch. Without a smoke test, its binaries are judged against
this GPU and its native modules are imported, but no kernel is launched.
"""

import argparse
from dataclasses import asdict, dataclass
from pathlib import Path

from cuwheel.cli.output import echo, echo_err, echo_json
from cuwheel.cli.target import add_python_argument, target_python
from cuwheel.core.errors import CuwheelError, InputError, MisfitError
from cuwheel.documents.shipped import find_shipped
from cuwheel.documents.validators import NAME
from cuwheel.manifest.load import load_manifest
from cuwheel.operations.api import install_manifest
from cuwheel_builder.recipe.environment import Host
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.smoke import run_smoke_test, scratch_environment

EXAMPLE = "cuwheel test gsplat\n  cuwheel test --dist dist"


@dataclass
class SmokeResult:
    name: str
    has_smoke_test: bool
    passed: bool = False
    sha256: str | None = None
    """Of the wheel that --dist gave."""
    error: str | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME|RECIPE", help="with --dist, all of its packages by default")
    add_python_argument(parser)
    add("--dist", metavar="DIR", help="test the wheels of this build output, and leave the environment alone")
    add("--no-deps", action="store_true", help="with --dist, install no dependencies")
    add("--json", action="store_true", help="print the results as JSON")


def run(args: argparse.Namespace) -> int:
    names = args.names or (
        sorted({each.wheel.name for each in load_manifest(args.dist).wheels}) if args.dist else []
    )
    if not names:
        raise InputError("Name the packages to test, or give --dist.", f"For example:\n  {EXAMPLE}")
    tests = dict(map(_smoke_test, names))
    host = Host.read(target_python(args.python))
    if not host.machine.gpus:
        problem = host.machine.driver_problem
        cause = f"The NVIDIA driver does not work: {problem}" if problem else "No GPU detected"
        raise MisfitError(f"{cause}. Nothing was tested.", "Run it where the GPU is.")
    results = [_test(name, smoke, host, args) for name, smoke in tests.items()]
    if args.json:
        gpu = {"gpu": host.machine.gpu_names[0], "driver_cuda": host.machine.driver_cuda}
        echo_json(gpu | {"packages": list(map(asdict, results))})
    if failed := [result.name for result in results if not result.passed]:
        raise MisfitError(
            f"{len(failed)} of {len(results)} failed: {', '.join(failed)}.", "The causes are above."
        )
    return 0


def _smoke_test(given: str) -> tuple[str, str]:
    if Path(given).is_file() or find_shipped("recipes", given):
        recipe = load_recipe(given)
        return recipe.name, recipe.check.smoke
    try:
        return NAME.parse(given), ""
    except ValueError:
        raise InputError(f"{given} is neither a recipe's file nor a name.", "Check the path.") from None


def _test(name: str, smoke: str, host: Host, args: argparse.Namespace) -> SmokeResult:
    result = SmokeResult(name, bool(smoke))
    try:
        if args.dist:
            with scratch_environment(host.interpreter) as scratch:
                outcome = install_manifest(
                    args.dist, [name], python=scratch.executable, dependencies=not args.no_deps
                )
                result.sha256 = next(step.wheel.sha256 for step in outcome.steps if step.wheel.name == name)
                run_smoke_test(name, smoke, scratch, host.machine)
        else:
            run_smoke_test(name, smoke, host.interpreter, host.machine)
    except CuwheelError as error:
        result.error = error.message
        echo_err(f"failed  {name}: {error}", "red")
        return result
    result.passed = True
    text = f"passed  {name}" if smoke else f"loaded  {name}: it has no smoke test, so no kernel was launched"
    (echo_err if args.json else echo)(text, "green")
    return result
