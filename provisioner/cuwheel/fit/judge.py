"""The one judge. Installing, `doctor` and the build's gate all ask it."""

from collections.abc import Collection

from cuwheel.fit import device_rules, label_rules, system_rules, torch_rules
from cuwheel.fit.context import RuleContext
from cuwheel.fit.verdict import Level, Problem, Verdict
from cuwheel.machine.model import Machine
from cuwheel.wheel.facts import WheelFacts

# In the order in which a user would fix things.
_RULES = (
    system_rules.platform,
    label_rules.renamed,
    label_rules.modules,
    system_rules.python,
    torch_rules.torch,
    label_rules.claims,
    system_rules.glibc,
    system_rules.glibcxx,
    device_rules.gpus,
    device_rules.driver,
    device_rules.torch_on_gpu,
)


def fit(wheel: WheelFacts, machine: Machine) -> Verdict:
    """Whether the wheel will run on the machine. It depends on nothing but these two."""
    context = RuleContext(wheel, machine)
    problems: list[Problem] = []
    warnings: list[Problem] = []
    unchecked: list[str] = []
    for finding in (finding for rule in _RULES for finding in rule(context)):
        if isinstance(finding, str):
            unchecked.append(finding)
        elif finding.code == "platform":
            # Nothing else of another platform's binaries can be compared with this machine.
            return Verdict(wheel, "no", (finding,))
        else:
            (problems if finding.refuses else warnings).append(finding)
    gpus = device_rules.gpu_levels(context)
    level = "no" if problems else _worst(gpus.values())
    return Verdict(wheel, level, tuple(problems), tuple(warnings), tuple(unchecked), tuple(gpus.items()))


def _worst(levels: Collection[Level]) -> Level:
    """Of a wheel that serves at least one of the GPUs."""
    if "no" in levels or "partial" in levels:
        return "partial"
    return "jit" if "jit" in levels else "native" if levels else "ok"
