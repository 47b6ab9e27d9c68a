"""Lay out verdicts for a person: one wheel's, or several packages' with each cause and remedy once."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from cuwheel.core.formatting import name_list
from cuwheel.fit import wording
from cuwheel.fit.cards import card, card_list, requirement
from cuwheel.fit.choose import Choice
from cuwheel.fit.context import RuleContext
from cuwheel.fit.device_rules import level_on
from cuwheel.fit.remedies import Build, OtherWheel, Remedy, UpdateDriver, is_torch_for_one, text
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants import releases
from cuwheel.variants.versions import highest
from cuwheel.wheel.facts import WheelFacts

_ON_CARDS = {"native": "native on", "jit": "by JIT on", "partial": "in part on", "no": "not on"}
_MEANINGS = {
    "native": "runs natively",
    "jit": "runs by JIT; `cuwheel warm` precompiles its PTX",
    "partial": "runs in part",
    "ok": "fits, as far as could be checked",
    "no": "will not run",
}
_IF_IT_LOADS = {
    "native": "would run natively; whether it loads was not checked",
    "jit": "would run by JIT (see `cuwheel warm`); whether it loads was not checked",
}
_MAY_NOT_LOAD = ("torch?", "torch-exports?", "torch-imports?", "numpy?")


def gpu_summary(wheel: WheelFacts) -> str:
    """Say where it runs, like `native on RTX 30 and 40, by JIT on H100 and RTX 50, not on RTX 20`."""
    context = RuleContext(wheel, Machine())
    if not context.own_code:
        return "no device code" if wheel.knows_binaries else "not inspected"
    levels = {gpu: level_on(context, gpu) for gpu in releases.CARDS_IN_SUMMARIES}
    if set(levels.values()) == {"no"}:
        levels = {gpu: level_on(context, gpu) for gpu in releases.CARDS}
    cards = {phrase: [gpu for gpu in levels if levels[gpu] == level] for level, phrase in _ON_CARDS.items()}
    return ", ".join(f"{phrase} {card_list(gpus)}" for phrase, gpus in cards.items() if gpus)


def gpus_needed(wheel: WheelFacts) -> str:
    code = RuleContext(wheel, Machine()).own_code
    return f"needs {requirement(code)}" if code else "has no device code of its own"


def machine_text(machine: Machine) -> str:
    names = machine.gpu_names if len(list(filter(None, machine.gpu_names))) == len(machine.gpus) else ()
    gpus = [f"{name} ({gpu.dotted})" for name, gpu in zip(names, machine.gpus, strict=False)]
    parts = [
        machine.python
        and f"Python {machine.python}" + (f" ({machine.executable})" if machine.executable else ""),
        machine.platform,
        machine.glibc and f"glibc {machine.glibc}",
        machine.torch and ("no torch" if machine.torch == ABSENT else f"torch {machine.torch}"),
        machine.driver_cuda and f"driver for CUDA {machine.driver_cuda}",
        *dict.fromkeys(gpus or map(card, machine.gpus) if machine.gpus else ["no GPU detected"]),
    ]
    return ", ".join(filter(None, parts))


def headline(verdict: Verdict) -> str:
    """Return a verdict's first line, which says that a wheel runs only if it is known to load."""
    meaning = _MEANINGS[verdict.level]
    is_in_doubt = any(problem.code == "library-missing" for problem in verdict.warnings)
    if is_in_doubt or any(gap.key in _MAY_NOT_LOAD for gap in verdict.gaps):
        meaning = _IF_IT_LOADS.get(verdict.level, meaning)
    return f"{verdict.level:<8}{verdict.wheel.file}: {meaning}"


def details(verdict: Verdict) -> str:
    """Indented lines, or nothing. What was not checked matters only if the wheel may be installed."""
    texts = map(problem_text, verdict.problems + verdict.warnings)
    # Several problems often have one cure, which is given once.
    lines = list(dict.fromkeys(line for text in texts for line in text.splitlines()))
    lines += [f"not checked: {gap}" for gap in verdict.unchecked if verdict.fits]
    return textwrap.indent("\n".join(lines), "  ")


def problem_text(problem: Problem) -> str:
    kind = "" if problem.refuses else "warning, "
    return f"{kind}{problem.code}: {problem.message}\n{textwrap.indent(problem.fix, '  ')}"


def misfit_text(name: str, choice: Choice, shown: int | None = None) -> str:
    """Why no variant fits, and what would have to change for the nearest ones."""
    count = len(choice.ranked)
    opening = f"None of the {count} wheels of {name} fits this machine. The nearest:"
    lines = [f"The wheel of {name} does not fit this machine." if count == 1 else opening]
    return "\n".join(
        lines + [f"{verdict.wheel.file}\n{details(verdict)}" for verdict in choice.nearest[:shown]]
    )


T = TypeVar("T")

_CAUSES_SHOWN = 7
_REMEDIES_SHOWN = 5


def cause_lines(problems: Mapping[str, Sequence[Problem]]) -> list[str]:
    """A line names its packages unless it holds for all. Each code comes once before any is repeated."""
    causes = _sharing(
        {name: [(problem.code, problem.message) for problem in some] for name, some in problems.items()}
    )
    firsts = {code: (code, message) for code, message in reversed(causes)}.values()
    lines = [
        f"{code} ({name_list(names)}): {message}" if len(names) < len(problems) else f"{code}: {message}"
        for (code, message), names in sorted(causes.items(), key=lambda pair: pair[0] not in firsts)
    ]
    return at_most(_CAUSES_SHOWN, lines, "causes")


def remedy_lines(remedies: Mapping[str, Iterable[Remedy]]) -> list[str]:
    """Merge the packages' remedies. Those that build with the same flags become one command.

    Only the newest driver is asked for, since it serves them all.
    """
    kinds, drivers, others = [], [], []
    builds: dict[Build, list[str]] = {}
    for remedy, names in _sharing(remedies).items():
        if isinstance(remedy, OtherWheel):
            kinds.append(wording.say(remedy.kind))
        elif isinstance(remedy, Build) and remedy.recipes:
            builds.setdefault(replace(remedy, recipes=()), []).extend(remedy.recipes)
        elif isinstance(remedy, UpdateDriver):
            drivers.append(remedy.cuda)
        elif len(names) == len(remedies) or remedy == text("other-interpreter"):
            others.append(wording.remedy_text(remedy))
        elif not is_torch_for_one(remedy):
            others.append(f"{name_list(names)}: {wording.remedy_text(remedy)}")
    merged = [wording.remedy_text(UpdateDriver(newest))] if (newest := highest(drivers)) else []
    merged += [f"Use wheels built {name_list(kinds)}."] if kinds else []
    for build, recipes in builds.items():
        command = wording.build_command(replace(build, recipes=tuple(dict.fromkeys(recipes))))
        merged.append(f"To build for this machine: {command}")
    return at_most(_REMEDIES_SHOWN, list(dict.fromkeys([*merged, *others])), "remedies")


def _sharing(items: Mapping[str, Iterable[T]]) -> dict[T, list[str]]:
    """The packages that have each item."""
    names: dict[T, list[str]] = {}
    for name, some in items.items():
        for item in dict.fromkeys(some):
            names.setdefault(item, []).append(name)
    return names


def at_most(count: int, lines: list[str], what: str) -> list[str]:
    return (
        lines
        if len(lines) <= count
        else [*lines[: count - 1], f"... and {len(lines) - count + 1} more {what}."]
    )
