"""The one judge. Installing, `doctor` and the build's gate all ask it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from cuwheel.fit import device_rules, label_rules, loader_rules, parts, system_rules, torch_rules
from cuwheel.fit.context import RuleContext
from cuwheel.fit.verdict import Finding, Level, Problem, Verdict
from cuwheel.machine.model import Machine
from cuwheel.wheel.facts import WheelFacts

_Rule = Callable[[RuleContext], Iterator[Finding]]

# Each list is in the order in which a user would fix things.
_WHEEL_RULES = (system_rules.platform, label_rules.renamed, label_rules.modules, system_rules.python)
_LOAD_RULES = (
    torch_rules.torch,
    system_rules.glibc,
    system_rules.glibcxx,
    loader_rules.torch_loads,
    loader_rules.libraries,
    loader_rules.exec_stack,
    loader_rules.numpy,
)
"""These say whether a library loads, so they can be asked about each part of a package."""
_RUN_RULES = (
    label_rules.claims,
    loader_rules.families,
    device_rules.gpus,
    device_rules.driver,
    device_rules.torch_on_gpu,
)


def fit(wheel: WheelFacts, machine: Machine, *, optional_parts: bool = True) -> Verdict:
    """Whether the wheel will run on the machine. It depends on nothing but these two.

    Without `optional_parts`, any library that fails refuses the wheel.
    """
    context = RuleContext(wheel, machine)
    findings = _apply(_WHEEL_RULES, context)
    if foreign := [each for each in _refusals(findings) if each.code == "platform"]:
        # Nothing else of another platform's binaries can be compared with this machine.
        return Verdict(wheel, "no", (foreign[0],))
    loading, optional = _apply(_LOAD_RULES, context), list[Problem]()
    if optional_parts and _refusals(loading) and context.libraries:
        context, optional = _without_optional_failures(context)
        loading = loading if context.only is None else _apply(_LOAD_RULES, context)
    findings += [*loading, *_apply(_RUN_RULES, context), *optional]
    problems, gpus = _refusals(findings), device_rules.gpu_levels(context)
    unchecked = tuple(each for each in findings if isinstance(each, str))
    level = "no" if problems else "partial" if optional else _worst(gpus.values())
    if level in ("native", "jit") and any(
        each.startswith(loader_rules.LIBRARIES_UNCHECKED) for each in unchecked
    ):
        level = "ok"
    return Verdict(
        wheel,
        level,
        tuple(problems),
        tuple(each for each in findings if isinstance(each, Problem) and not each.refuses),
        unchecked,
        tuple(gpus.items()),
    )


def _without_optional_failures(context: RuleContext) -> tuple[RuleContext, list[Problem]]:
    """Leave out the parts that fail and that the package can do without. Return warnings for them."""
    if _refusals(_apply(_LOAD_RULES, context.of_parts([]))):
        return context, []
    failures = {part: _refusals(_apply(_LOAD_RULES, context.of_parts([part]))) for part in context.parts}
    unused = parts.unused(failures, context.wheel)
    used = [part for part in failures if part not in unused]
    failing = {part: failures[part] for part in used if failures[part]}
    essential = parts.essential(failing, used, context.wheel)
    optional = [part for part in failing if part not in essential]
    warnings = [] if essential else _warnings({part.root.path: failures[part][0] for part in optional})
    return context.of_parts([part for part in used if part not in optional]), warnings


def _warnings(failures: dict[str, Problem]) -> list[Problem]:
    """One for each cause, since a package may have dozens of plugins that lack one library."""
    causes: dict[object, list[str]] = {}
    for path, problem in failures.items():
        causes.setdefault((problem.code, problem.missing[:1]), []).append(path)
    warnings = []
    for first, *others in causes.values():
        which = f"{first} and {len(others)} more, which are" if others else f"{first}, which is"
        message = f"{failures[first].message} That fails only {which} optional."
        warnings.append(replace(failures[first], message=message, refuses=False))
    return warnings


def _apply(rules: Iterable[_Rule], context: RuleContext) -> list[Finding]:
    return [finding for rule in rules for finding in rule(context)]


def _refusals(findings: Sequence[Finding]) -> list[Problem]:
    return [each for each in findings if isinstance(each, Problem) and each.refuses]


def _worst(levels: Collection[Level]) -> Level:
    """Of a wheel that serves at least one of the GPUs."""
    if "no" in levels or "partial" in levels:
        return "partial"
    return "jit" if "jit" in levels else "native" if levels else "ok"
