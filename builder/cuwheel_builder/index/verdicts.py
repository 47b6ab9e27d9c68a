"""Tabulate the judge's stages and its advice, so that the page gives `doctor`'s answers and holds no rule.

A wheel's node is a nested list of findings and of the values that rank it, which verdicts.js puts together.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, get_args

from cuwheel.fit import advice, judge, torch_builds, wording
from cuwheel.fit.choose import closeness, distance
from cuwheel.fit.context import RuleContext
from cuwheel.fit.device_rules import torchs_faults
from cuwheel.fit.remedies import ChangeTorch, Text, TorchBuild, TorchReason, text
from cuwheel.fit.torch_rules import needs_torch_on_gpu
from cuwheel.fit.verdict import Finding, Level, Problem
from cuwheel.machine.model import Machine
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.index.table import PartialMachine, Ref, Table


def tabulate_verdicts(table: Table, wheel: WheelFacts) -> Ref:
    def names(machine: PartialMachine) -> list[Any]:
        is_foreign, findings = judge.judge_names(RuleContext(wheel, machine))
        return [_items(findings), [] if is_foreign else _loading(machine, wheel)]

    claims = wheel.torch, wheel.cuda, wheel.build_tag, wheel.tags
    nearness = table.tabulate(claims, lambda machine: {"closeness": closeness(wheel, machine)})
    return table.encode([table.tabulate(id(wheel), names), nearness], {})


def _loading(so_far: PartialMachine, wheel: WheelFacts) -> Ref:
    def loading(machine: PartialMachine) -> list[Any]:
        context, findings, optional = judge.judge_loading(RuleContext(wheel, machine))
        levels = {each: judge.overall_level(findings, optional, each) for each in get_args(Level)}
        of_torch = _torchs_faults(machine.table) if needs_torch_on_gpu(context) else []
        return [_items(findings), _device(machine, context), of_torch, _items(optional), {"levels": levels}]

    return so_far.table.tabulate(("loading", id(wheel)), loading, system=so_far.answers["system"])


def _device(so_far: PartialMachine, earlier: RuleContext) -> Ref:
    """It depends on the rest of the machine only through the libraries that are used."""

    def device(machine: PartialMachine) -> list[Any]:
        findings, levels = judge.judge_device(RuleContext(earlier.wheel, machine, only=earlier.parts))
        return [_items(findings), {"onGpu": judge.worst(levels.values())}]

    key = "device", id(earlier.wheel), tuple(each.path for each in earlier.libraries)
    return so_far.table.tabulate(key, device, system=so_far.answers["system"])


def _torchs_faults(table: Table) -> Ref:
    return table.tabulate("torch's faults", lambda machine: _items(torchs_faults(machine)))


def _items(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [
        {"unchecked": wording.say(found)} if isinstance(found, Text) else _problem(found)
        for found in findings
    ]


def _problem(problem: Problem) -> dict[str, Any]:
    other_torch = {"otherTorch": wording.remedies_text(problem.other_torch)} if problem.other_torch else {}
    return (
        problem.as_json()
        | other_torch
        | {"distance": distance(problem), "endsWithTorch": problem.ends_with_torch}
    )


@advice.build_instead.register
def _build_instead(so_far: PartialMachine, context: RuleContext, for_these_gpus: bool) -> advice.Remedies:
    table, code, uses_torch = so_far.table, tuple(context.own_code), context.uses_torch
    has_recipe = bool(advice.recipes_of(context.wheel))

    def line(needs_arch: bool) -> Ref:
        recipes, python, gpus = (
            [table.say("recipe")] * has_recipe,
            table.say("python"),
            [table.say("gpu")] * needs_arch,
        )
        return table.tabulate(
            ("build", has_recipe, uses_torch, needs_arch),
            lambda machine: wording.remedies_text(
                advice.build_for(
                    recipes, Machine(python=python, torch=machine.torch), uses_torch=uses_torch, gpus=gpus
                )
            ),
        )

    key = "build", has_recipe, uses_torch, for_these_gpus, code
    return _as_remedy(
        table, table.tabulate(key, lambda each: line(for_these_gpus or advice.serves_no_gpu(code, each)))
    )


@advice.best_torch.register
def _best_torch(
    so_far: PartialMachine, builds: Sequence[TorchBuild], reason: TorchReason, otherwise: advice.Remedies
) -> advice.Remedies:
    """A node of one more kind, `["torch", FOUND, OTHERWISE, [[SUITABLE, BUILD...]...]]`.

    For each version in turn, the first of its suitable builds that is listed is the value `build` in FOUND.
    """
    table = so_far.table

    def choice(_: Machine) -> Ref:
        found = wording.remedy_text(ChangeTorch(TorchBuild(table.say("build"), None), reason, Machine()))
        versions = groupby(builds, lambda each: each.version)
        allowed = [[_suitable(table, version), *map(str, some)] for version, some in versions]
        parts = found, wording.remedies_text(otherwise), allowed
        return table.node("torch", *(table.encode(part, {}).number for part in parts))

    return _as_remedy(table, table.tabulate((tuple(builds), reason, otherwise), choice))


def _as_remedy(table: Table, node: Ref) -> advice.Remedies:
    return (text("verbatim", text=table.mark(node)),)


def _suitable(table: Table, version: str) -> Ref:
    """Python only decides whether there are any, so it is asked for apart."""

    def ranked(machine: Machine) -> list[str]:
        device = Machine(platform=machine.platform, gpus=machine.gpus, driver_cuda=machine.driver_cuda)
        return list(map(str, torch_builds.of_release(device, version)))

    def for_python(machine: Machine) -> Ref | list[str]:
        has_any = torch_builds.of_release(Machine(python=machine.python), version)
        return table.tabulate(("ranked", version), ranked) if has_any else []

    return table.tabulate(("suitable", version), for_python)
