"""The one judge. Installing, `doctor` and the build's gate all ask it.

Its three stages depend on different parts of a machine, which lets the picker page tabulate them apart.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from cuwheel.fit import device_rules, label_rules, loader_rules, parts, system_rules, torch_rules
from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import Text, text
from cuwheel.fit.verdict import Finding, Level, Problem, Verdict
from cuwheel.machine.model import Machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import WheelFacts

_Rule = Callable[[RuleContext], Iterator[Finding]]

# Each list is in the order in which a user would fix things.
_WHEEL_RULES = (
    system_rules.platform,
    label_rules.placeholder,
    label_rules.renamed,
    label_rules.modules,
    system_rules.python,
)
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
_WARNING_RULES = (label_rules.claims, loader_rules.families)
_DEVICE_RULES = (device_rules.gpus, device_rules.driver)
_LIBRARIES_UNCHECKED = ("libraries?", "awaited-libraries?", "awaited-symbol?")


def fit(wheel: WheelFacts, machine: Machine, *, optional_parts: bool = True) -> Verdict:
    """Whether the wheel will run on the machine. It depends on nothing but these two.

    Without `optional_parts`, any library that fails refuses the wheel.
    """
    is_foreign, findings = judge_names(context := RuleContext(wheel, machine))
    if is_foreign:
        return Verdict(wheel, "no", tuple(_refusals(findings)))
    context, loading, optional = judge_loading(context, optional_parts)
    on_device, gpus = judge_device(context)
    findings += [*loading, *on_device, *device_rules.torch_on_gpu(context), *optional]
    # The picker's verdicts.js does the same.
    if all(problem.ends_with_torch for problem in _refusals(findings)):
        findings = [
            replace(finding, remedies=finding.remedies + finding.other_torch)
            if isinstance(finding, Problem) and finding.other_torch
            else finding
            for finding in findings
        ]
    return Verdict(
        wheel,
        overall_level(findings, optional, worst(gpus.values())),
        tuple(_refusals(findings)),
        tuple(problem for problem in findings if isinstance(problem, Problem) and not problem.refuses),
        tuple(gap for gap in findings if isinstance(gap, Text)),
        tuple(gpus.items()),
    )


def judge_names(context: RuleContext) -> tuple[bool, list[Finding]]:
    """Check the platform and the Python. True for another platform's wheel, of which no more can be said."""
    findings = _apply(_WHEEL_RULES, context)
    foreign = [problem for problem in _refusals(findings) if problem.code == "platform"]
    return (True, [foreign[0]]) if foreign else (False, findings)


def judge_loading(
    context: RuleContext, optional_parts: bool = True
) -> tuple[RuleContext, list[Finding], list[Problem]]:
    """Return the context of the parts in use, their findings, and warnings for optional parts that fail."""
    loading, optional = _apply(_LOAD_RULES, context), list[Problem]()
    if optional_parts and _refusals(loading) and context.libraries:
        context, optional = _without_optional_failures(context)
        loading = loading if context.only is None else _apply(_LOAD_RULES, context)
    return context, [*loading, *_apply(_WARNING_RULES, context)], optional


def judge_device(context: RuleContext) -> tuple[list[Finding], dict[Arch, Level]]:
    return _apply(_DEVICE_RULES, context), device_rules.gpu_levels(context)


def overall_level(findings: Sequence[Finding], optional: Sequence[Problem], on_gpus: Level) -> Level:
    if _refusals(findings):
        return "no"
    if optional or on_gpus == "partial":
        return "partial"
    may_not_load = any(isinstance(gap, Text) and gap.key in _LIBRARIES_UNCHECKED for gap in findings)
    return "ok" if may_not_load else on_gpus


def _without_optional_failures(context: RuleContext) -> tuple[RuleContext, list[Problem]]:
    """Leave out the parts that fail and that the package can do without. Return warnings for them."""

    def refusals(some: Sequence[parts.Part]) -> list[Problem]:
        return _refusals(_apply(_LOAD_RULES, context.of_parts(some)))

    # What fails with no part at all refuses the wheel, but an optional part's own failure is still no cause.
    of_wheel = {problem.cause for problem in refusals([])}
    if of_wheel and not context.parts[1:]:
        return context, []
    failures = {
        part: [problem for problem in refusals([part]) if problem.cause not in of_wheel]
        for part in context.parts
    }
    unused = parts.unused(failures, context.wheel)
    used = [part for part in failures if part not in unused]
    failing = {part: failures[part] for part in used if failures[part]}
    essential = parts.essential(failing, used, context.wheel)
    optional = [part for part in failing if part not in essential]
    warnings = [] if essential else _warnings({part.root.path: failures[part][0] for part in optional})
    return context.of_parts([part for part in used if part not in optional]), warnings


def _warnings(failures: dict[str, Problem]) -> list[Problem]:
    """Make one warning for each cause, since dozens of plugins may lack the same library."""
    causes: dict[object, list[str]] = {}
    for path, problem in failures.items():
        causes.setdefault((problem.code, problem.missing[:1]), []).append(path)
    warnings = []
    for first, *others in causes.values():
        remark = text("optionals" if others else "optional", library=first, others=len(others))
        warnings.append(replace(failures[first].remarking(remark), refuses=False))
    return warnings


def _apply(rules: Iterable[_Rule], context: RuleContext) -> list[Finding]:
    return [finding for rule in rules for finding in rule(context)]


def _refusals(findings: Sequence[Finding]) -> list[Problem]:
    return [problem for problem in findings if isinstance(problem, Problem) and problem.refuses]


def worst(levels: Collection[Level]) -> Level:
    """Return the worst level among the GPUs, for a wheel that serves at least one of them."""
    if "no" in levels or "partial" in levels:
        return "partial"
    return "jit" if "jit" in levels else "native" if levels else "ok"
