"""Build one source for `install` or `sync`, which start this module as a process.

The order comes as JSON on standard input: see `cuwheel.installing.builds`. The answer, on standard output,
has the wheel's path or an error. Progress goes to standard error.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from cuwheel.core.errors import BuildError, CuwheelError
from cuwheel.documents.shipped import find_shipped
from cuwheel.documents.tree import parse
from cuwheel.environment.interpreter import read_interpreter
from cuwheel.machine.read import read_machine
from cuwheel.projects.history import History
from cuwheel.projects.reference import Reference
from cuwheel.projects.schema import REFERENCE
from cuwheel.variants.arch import Arch
from cuwheel.variants.names import normalize_name
from cuwheel_builder.build import build_targets
from cuwheel_builder.cli.build import show_progress
from cuwheel_builder.cli.stacks import other_torch
from cuwheel_builder.compile.discovery import NoKernelsError
from cuwheel_builder.compile.options import BuildOptions
from cuwheel_builder.draft.origin import Origin
from cuwheel_builder.draft.recipes import DefaultTarget, recipe_of
from cuwheel_builder.recipe.environment import Host, archs_for
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.model import Recipe, SourceSpec, TargetGroup
from cuwheel_builder.recipe.targets import Target, completed, this_platform
from cuwheel_builder.toolchain.stacks import OtherStackError

Order = dict[str, Any]


def build(order: Order) -> Path:
    reference = REFERENCE.load(parse(json.dumps(order["reference"]), "order"), "order")
    host = _host(order)

    def default_target(needs_torch: bool) -> TargetGroup:
        torch = needs_torch and (host.torch or str(order["torch"]).partition("+")[0])
        cuda = host.toolkit if order["environment"] or not torch else order["cuda"]
        return completed(this_platform(), [order["python"]], torch or None, cuda)

    recipe = _adjusted(_recipe(order, reference, default_target), order, reference)
    if order["environment"]:
        target = host.target(recipe)
    else:
        row = default_target(recipe.needs_torch)
        arch = archs_for(host.machine.gpus, row.cuda) if host.machine.gpus else recipe.arch
        target = Target(recipe, row.platform, order["python"], row.torch, row.cuda).with_arch(arch)
    options = BuildOptions(Path(order["out"]), on_cluster=order["executor"] == "slurm")
    try:
        (result,) = build_targets([target], options, show_progress)
    except OtherStackError as error:
        is_planned = Path(order["planned"], "torch").exists() or not order["environment"]
        raise BuildError(
            error.message, f"{other_torch(error, host.machine, is_planned)}\n{error.fix}"
        ) from None
    except NoKernelsError as error:
        fix = "Give a variable that turns CUDA on with --build-env, or do without by --allow-no-kernels."
        raise BuildError(error.message, f"{fix}\n{error.fix.splitlines()[-1]}") from None
    return Path(order["out"], result.target.file)


def _host(order: Order) -> Host:
    """The environment as the plan will leave it, with the GPUs that the plan is for."""
    interpreter = read_interpreter(order["environment"])
    interpreter = replace(interpreter, sys_path=(Path(order["planned"]), *interpreter.sys_path))
    machine = read_machine(interpreter, driver=False)
    machine = machine if order["environment"] else machine.without_torch()
    return Host(
        interpreter, replace(machine, gpus=tuple(map(Arch.parse, order["gpus"])), driver_cuda=order["driver"])
    )


def _recipe(order: Order, reference: Reference, default_target: DefaultTarget) -> Recipe:
    if not order["top"]:
        return load_recipe(str(find_shipped("recipes", str(reference.name))))
    top = Path(order["top"])
    below = "/".join(Path(order["project"]).relative_to(top).parts) or None
    source = (
        SourceSpec(archive=order["sdist"], sha256=reference.sha256)
        if order["sdist"]
        else SourceSpec(path=str(top))
    )
    origin = Origin(
        replace(source, subdirectory=below), top, str(reference.name), reference.version or reference.revision
    )
    history = History.around(top) if origin.project.asks_git and not order["sdist"] else None
    return replace(recipe_of(origin, default_target, show_progress), is_draft=True, history=history)


def _adjusted(recipe: Recipe, order: Order, reference: Reference) -> Recipe:
    """A build requirement that the plan has built from source comes from there, and not from an index."""
    build = recipe.build
    build = replace(
        build,
        env={**build.env, **reference.variables},
        debug_info=build.debug_info or reference.debug_info,
        network=build.network or order["network"],
        abi3=None,
        prune_headers=build.prune_headers is not False,
        runtime_kernels=build.runtime_kernels or reference.no_kernels or not order["has_cuda"],
        requires=tuple(
            line for line in build.requires if normalize_name(Requirement(line).name) not in order["built"]
        ),
        recipes=tuple(name for name in build.recipes if name not in order["built"]),
    )
    return replace(recipe, build=build, is_for_install=True)


def main() -> None:
    try:
        answer = {"wheel": str(build(json.load(sys.stdin)))}
    except CuwheelError as error:
        answer = error.as_json()
    sys.stdout.write(json.dumps(answer))


if __name__ == "__main__":
    main()
