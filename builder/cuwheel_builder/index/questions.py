"""What the picker page asks about a machine, and the answers that it offers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from packaging.version import Version

from cuwheel.fit.cards import card
from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import TorchBuild
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants import releases
from cuwheel.variants.tags import PLATFORM_NAMES
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel.facts import WheelFacts
from cuwheel_builder.publish.platforms import platforms_of

_PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
_CPYTHON_ABI = re.compile(r"cp3(\d{1,2}t?)")
_COMMON_GPU = "8.6"


class Option(NamedTuple):
    value: str
    label: str
    fields: Mapping[str, Any]
    """Those of a Machine."""


class Question(NamedTuple):
    label: str
    options: Sequence[Option]


Questions = Mapping[str, Question]


def questions_for(wheels: Sequence[WheelFacts]) -> Questions:
    """They offer more machines than the wheels serve, so that a misfit is explained."""
    pythons = {*_PYTHONS, *(python for wheel in wheels for python in _pythons(wheel))}
    in_order = sorted(pythons, key=lambda python: (version_tuple(python.rstrip("t")), python))
    return {
        "system": Question(
            "System", [Option(k, name, {"platform": k}) for k, name in PLATFORM_NAMES.items()]
        ),
        "python": Question("Python", [Option(each, each, {"python": each}) for each in in_order]),
        "torch": Question("torch", list(map(_torch_option, _torches(wheels)))),
        "gpu": Question(
            "GPU", [Option(each.dotted, card(each), {"gpus": (each,)}) for each in releases.CARDS]
        ),
        "driver": Question("Driver", list(map(_driver_option, reversed(releases.DRIVERS)))),
    }


def best_served(wheels: Sequence[WheelFacts], questions: Questions) -> dict[str, str]:
    """The machine that the page opens with: the one that most wheels are built for."""
    offered = {name: [each.value for each in question.options] for name, question in questions.items()}
    votes = Counter(
        (system, python, _served_torch(wheel) or offered["torch"][0])
        for wheel in wheels
        for system in sorted(platforms_of(wheel).intersection(offered["system"])) or offered["system"]
        for python in sorted(_pythons(wheel)) or offered["python"]
    )
    system, python, torch = votes.most_common(1)[0][0]
    return {
        "system": system,
        "python": python,
        "torch": torch,
        "gpu": _COMMON_GPU,
        "driver": offered["driver"][0],
    }


def _torch_option(torch: str) -> Option:
    fields = {"torch": torch, "torch_cuda": Machine(torch=torch).torch_cuda}
    return Option(torch, "not installed" if torch == ABSENT else torch, fields)


def _driver_option(cuda: str) -> Option:
    return Option(cuda, f"CUDA {cuda}", {"driver_cuda": cuda})


def _torches(wheels: Sequence[WheelFacts]) -> list[str]:
    """Those that the wheels are built for come first."""
    served = sorted(set(filter(None, map(_served_torch, wheels))), key=_newest_first)
    official: list[str] = []
    for release in releases.TORCH_RELEASES:
        patches = range(Version(releases.nearest_torch_release(release).latest).micro + 1)
        cudas = [*releases.torch_builds(release, "linux"), ABSENT]
        official += (str(TorchBuild(f"{release}.{patch}", cuda)) for patch in patches for cuda in cudas)
    return [*dict.fromkeys([*served, *sorted(official, key=_newest_first)]), ABSENT]


def _served_torch(wheel: WheelFacts) -> str | None:
    """The torch that it is built for, as `torch.__version__` has it."""
    context = RuleContext(wheel, Machine())
    specifiers = (each for requirement in context.torch_requirements for each in requirement.specifier)
    pins = (each.version for each in specifiers if each.operator == "==" and "*" not in each.version)
    if not (version := next(pins, context.built_for)):
        return None
    whole = f"{version}.0" if re.fullmatch(r"\d+\.\d+", version) else version
    release = releases.torch_release(whole)
    cuda = wheel.cuda if wheel.cuda and "." in wheel.cuda else release.default if release else None
    return whole if "+" in whole else str(TorchBuild(whole, cuda))


def _pythons(wheel: WheelFacts) -> Iterator[str]:
    return (f"3.{match[1]}" for tag in wheel.tags if (match := _CPYTHON_ABI.fullmatch(tag.abi)))


def _newest_first(torch: str) -> list[int]:
    return [*(-int(number) for number in re.findall(r"\d+", torch)), 0]
