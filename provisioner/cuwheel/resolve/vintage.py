"""Tell which torch a wheel was built for, where neither its name nor its metadata says.

torch's C++ types change between releases, so a wheel can crash beside a torch that has all its symbols.
Most are built for the torch that was the newest when they were uploaded.
"""

import mmap
import re
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from cuwheel.fit.context import RuleContext
from cuwheel.fit.remedies import OtherWheel, text
from cuwheel.fit.verdict import Problem
from cuwheel.machine.model import Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.variants import releases

_PYBIND11 = re.compile(rb"__pybind11_internals_v(\d{1,3})_")
_TORCHS_BINDINGS = ("libtorch_python.so", "torch_python.dll")


class Vintage(IntEnum):
    """Which torch was the newest when a wheel was uploaded, against the machine's. Higher is likelier to fit.

    Projects lag behind torch, and seldom run ahead of it.
    """

    EARLIER = 0
    LATER = 1
    SAME = 2


def vintage_of(wheel: Candidate, machine: Machine) -> Vintage:
    """Compare a wheel's upload time with torch's. SAME if that is unknown, or the wheel names its torch."""
    uploaded, torch, facts = wheel.listed and wheel.listed.link.uploaded, machine.installed_torch, wheel.facts
    if not (uploaded and torch) or RuleContext(facts, machine).built_for:
        return Vintage.SAME
    if facts.knows_binaries and not is_tied_to_a_torch(wheel, machine):  # Its symbols settle it.
        return Vintage.SAME
    first, last = releases.days_as_newest(torch)
    return Vintage.EARLIER if uploaded < first else Vintage.SAME if uploaded < last else Vintage.LATER


def is_tied_to_a_torch(wheel: Candidate, machine: Machine) -> bool:
    """Whether the wheel uses torch's C++ interface, though it names no release of torch."""
    facts = wheel.facts
    uses_cxx = any(library.torch_abi == "full" for library in facts.libraries)
    return uses_cxx and not RuleContext(facts, machine).built_for


def later_torch_problem(wheel: Candidate, machine: Machine) -> Problem | None:
    """Refuse an unpacked wheel that is younger than the next torch, and has a newer pybind11 than this one.

    torch's headers include pybind11. Either sign alone may mislead, since a project can bring its own.
    """
    loader, unpacked = machine.loader, wheel.unpacked
    if not (loader and loader.torch_directory and unpacked and vintage_of(wheel, machine) == Vintage.LATER):
        return None
    torchs = (loader.packages.locate(loader.torch_directory / "lib" / name) for name in _TORCHS_BINDINGS)
    own = (unpacked.path_of(library.path) for library in wheel.facts.libraries if library.torch_abi == "full")
    if 0 < _pybind11_abi(filter(None, torchs)) < _pybind11_abi(own):
        remedy = OtherWheel(text("for", what=f"torch {machine.torch}"))
        return Problem("torch-version", text("later-torch", torch=machine.torch), (remedy,))
    return None


def _pybind11_abi(libraries: Iterable[Path]) -> int:
    """The version of pybind11's shared state in the first of the libraries that has one, or else 0."""
    for path in libraries:
        with (
            suppress(OSError, ValueError),
            path.open("rb") as stream,
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            if found := _PYBIND11.findall(data):
                return int(found[0])
    return 0
