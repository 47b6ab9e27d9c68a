"""The page where a person describes a machine and sees which wheels fit it."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from cuwheel.fit.cards import card
from cuwheel.fit.format import gpu_summary
from cuwheel.fit.verdict import Level, Verdict
from cuwheel.machine.model import ABSENT
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.index.model import Site, SiteWheel
from cuwheel_builder.index.simple import Page
from cuwheel_builder.index.verdicts import (
    MachineOptions,
    VerdictNode,
    best_served,
    machine_options,
    verdict_tree,
)
from cuwheel_builder.publish.platforms import platform_name
from cuwheel_builder.publish.rendering import render

_HEADLINES: dict[Level, str] = {
    "native": "runs natively",
    "jit": "runs by JIT",
    "partial": "runs in part",
    "ok": "fits",
    "no": "no wheel fits",
}
_JIT = (
    "The driver compiles its kernels at first use. Add --warm to the cuwheel command to do that in advance."
)


class _Option(NamedTuple):
    value: str
    label: str


def picker_pages(catalog: Site) -> Iterator[Page]:
    wheels = [offer.entry.wheel for offer in catalog.offers]
    choices = machine_options(wheels)
    packer = _Packer(wheels)
    answers = {
        "manifest": catalog.manifest,
        "start": best_served(wheels, choices),
        "wheels": [_wheel(offer) for offer in catalog.offers],
        "tree": packer.node(verdict_tree(wheels, choices)),
        "verdicts": packer.verdicts(),
    }
    indexes = sorted({offer.index for offer in catalog.offers})
    questions = _questions(choices)
    yield (
        "index.html",
        render(
            "index", "picker.html", title=catalog.title, questions=questions, indexes=indexes, answers=answers
        ),
    )
    for name in ("picker.css", "picker.js"):
        yield name, (files(__package__) / "templates" / name).read_text("utf-8")


def _questions(choices: MachineOptions) -> list[tuple[str, str, list[_Option]]]:
    return [
        ("system", "System", [_Option(each, platform_name(each)) for each in choices.systems]),
        ("python", "Python", [_Option(each, each) for each in choices.pythons]),
        (
            "torch",
            "torch",
            [_Option(each, "not installed" if each == ABSENT else each) for each in choices.torches],
        ),
        ("gpu", "GPU", [_Option(each.dotted, card(each)) for each in choices.gpus]),
    ]


def _wheel(offer: SiteWheel) -> dict[str, Any]:
    wheel = offer.entry.wheel
    about = [wheel.size and f"{max(wheel.size / 1e6, 0.1):,.1f} MB", wheel.license, gpu_summary(wheel)]
    return {
        "name": wheel.name,
        "file": offer.entry.file,
        "link": f"{offer.url}#sha256={offer.entry.sha256}",
        "summary": wheel.summary or "",
        "about": " \N{MIDDLE DOT} ".join(part for part in about if part),
        "non_commercial": wheel.non_commercial,
    }


class _Packer:
    """Writes wheels and verdicts as numbers, since the tree repeats each many times."""

    def __init__(self, wheels: Sequence[WheelFacts]) -> None:
        self._wheels = {id(wheel): number for number, wheel in enumerate(wheels)}
        self._verdicts: dict[tuple[Level, tuple[str, ...]], int] = {}

    def node(self, node: VerdictNode) -> dict[str, Any]:
        settled = [(self._wheels[id(each.wheel)], self._verdict(each)) for each in node.settled]
        below = {key: self.node(child) for key, child in node.below.items()}
        return {key: value for key, value in (("settled", settled), ("below", below)) if value}

    def verdicts(self) -> list[dict[str, Any]]:
        return [
            {"level": level, "fits": level != "no", "headline": _HEADLINES[level], "reasons": reasons}
            for level, reasons in self._verdicts
        ]

    def _verdict(self, verdict: Verdict) -> int:
        reasons = [problem.message for problem in verdict.problems + verdict.warnings]
        reasons += [_JIT] if verdict.level == "jit" else []
        return self._verdicts.setdefault((verdict.level, tuple(reasons)), len(self._verdicts))
