"""Tell a CUDA extension's wheel that lacks its kernels from an ordinary package's, which never had any."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.version import Version

from cuwheel.documents.shipped import find_shipped
from cuwheel.environment.requirements import is_of_an_extra
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.options import MAX_DOWNLOADS
from cuwheel.variants.names import normalize_name
from cuwheel.wheel.facts import WheelFacts
from cuwheel.wheel.label import other_processor, read_directory_label

if TYPE_CHECKING:
    from cuwheel.sources.catalog import Lookup
    from cuwheel.sources.channel import Channel
    from cuwheel.sources.channels import ChannelResult


_OF_A_PART = re.compile(
    r"""(?P<name>[\w.-]+) ?\(?==(?P<version>[\w.]+)\)? ?; extra == ["'](?P<extra>[\w.-]+)["']"""
)


def has_kernels(wheel: WheelFacts) -> bool:
    """Whether the wheel's binaries are known to hold or call CUDA code."""
    return any(library.uses_cuda for library in wheel.libraries)


def lacks_kernels(wheel: WheelFacts) -> bool:
    """Whether the wheel has no kernels, by its binaries or, until they are read, by its name."""
    if wheel.knows_binaries:
        return not has_kernels(wheel)
    return wheel.is_pure or other_processor(wheel.version.local) == "cpu"


def extras_with_libraries(wheel: WheelFacts) -> dict[str, str]:
    """Map each part of a front package to the extra that brings it.

    A front opens libraries, has none and requires nothing. A part is a package that is named after the front,
    and pinned to the front's own version.
    """
    if not (wheel.sources and wheel.requirements) or wheel.libraries:
        return {}
    lines = [_OF_A_PART.fullmatch(line) for line in wheel.requirements]
    parts = {
        name: line["extra"]
        for line in filter(None, lines)
        if (name := normalize_name(line["name"])).startswith(f"{wheel.name}_")
        and line["version"] == str(wheel.version)
    }
    is_front = parts and all(map(is_of_an_extra, wheel.requirements)) and wheel.sources.loads_libraries
    return parts if is_front else {}


@dataclass(frozen=True)
class KernelEvidence:
    """Tells from all the wheels of one package whether any one of them ought to have kernels."""

    name: str
    machine: Machine
    candidates: Sequence[Candidate]
    lookup: "Lookup | None"
    """None until the channels are searched."""

    def may_be_in(self, candidate: Candidate) -> bool:
        """Whether the candidate may have kernels, and so ranks above the wheels that have none."""
        facts, channel = candidate.facts, candidate.channel
        if facts.knows_binaries or lacks_kernels(facts):
            return has_kernels(facts) or self.precedes_kernels(candidate)
        if channel is None or _names_cuda(facts.file) or (facts.cuda and channel.packages):
            return True
        # An index lists dozens of an ordinary package's releases, and the newest speaks for all.
        if self._without_kernels[channel.name] >= (1 if channel.kind == "index" else MAX_DOWNLOADS):
            return False
        # Nor must such a package's old compiled release beat its new pure one.
        return self._is_cuda or self._is_for_extensions(channel)

    def is_stand_in(self, candidate: Candidate) -> bool:
        """Whether this wheel has no kernels, although the package's other wheels do."""
        facts = candidate.facts
        if not lacks_kernels(facts):
            return False
        is_from_index = candidate.channel.is_package_index if candidate.channel else candidate.is_installed
        if facts.is_pure and not facts.libraries:
            if self._has_dropped_kernels(facts):
                return False
            return self._is_cuda or (is_from_index and self._is_compiled_elsewhere)
        # A build for the CPU suits a torch for the CPU. One whose name says CUDA is the best that there is.
        if self.machine.torch_cuda == ABSENT or _names_cuda(facts.file) or self.precedes_kernels(candidate):
            return False
        return self._is_cuda or (is_from_index and self._is_own_channel_down)

    def precedes_kernels(self, candidate: Candidate) -> bool:
        """Whether the wheel is a torch extension whose project has kernels only for a later torch."""
        facts, torch = candidate.facts, self.machine.torch_exports
        if not (torch and any(library.uses_torch for library in facts.libraries)) or self._names_some_cuda:
            return False
        others = [wheel.facts for wheel in self.candidates if has_kernels(wheel.facts)]
        return bool(others) and all(
            other.version > facts.version
            and any(library.symbols_missing_from(torch) for library in other.libraries)
            for other in others
        )

    @property
    def _results(self) -> Sequence["ChannelResult"]:
        return self.lookup.results if self.lookup else ()

    def _is_for_extensions(self, channel: "Channel") -> bool:
        """Whether a channel is for GPU wheels, unlike the package index and its mirrors."""
        return channel.trust != "user" or bool(self.lookup and channel in self.lookup.preferred)

    def _has_dropped_kernels(self, pure: WheelFacts) -> bool:
        """Whether the index had compiled wheels of it, and this release is later than every compiled one."""
        compiled = self._compiled
        return (
            any(wheel.channel and wheel.channel.is_package_index for wheel in compiled)
            and all(Version(wheel.facts.version.public) < pure.version for wheel in compiled)
            and not (self._is_own_channel_down or find_shipped("recipes", self.name))
        )

    @cached_property
    def _compiled(self) -> list[Candidate]:
        return [wheel for wheel in self.candidates if not (wheel.facts.is_pure or wheel.is_installed)]

    @cached_property
    def _is_cuda(self) -> bool:
        """Whether some compiled wheel of the package has kernels, or says so."""
        return (
            any(
                has_kernels(wheel.facts) or (wheel.facts.cuda and wheel.channel and wheel.channel.packages)
                for wheel in self.candidates
                if not (wheel.facts.is_pure or lacks_kernels(wheel.facts))
            )
            or self._names_some_cuda
        )

    @cached_property
    def _names_some_cuda(self) -> bool:
        return any(_names_cuda(listed.link.file) for result in self._results for listed in result.wheels)

    @cached_property
    def _is_compiled_elsewhere(self) -> bool:
        others = (result for result in self._results if self._is_for_extensions(result.channel))
        files = (
            listed.link.file
            for result in others
            if result.channel.name not in self._without_kernels
            for listed in result.wheels
        )
        is_listed = any(not file.endswith("-any.whl") for file in files)
        if is_listed or self._is_own_channel_down or find_shipped("recipes", self.name):
            return True
        if not any(wheel.facts.sources and wheel.facts.sources.need_nvcc for wheel in self.candidates):
            return False
        from cuwheel.sources.channel_file import makers_channels

        return bool(makers_channels(self.name))

    @cached_property
    def _is_own_channel_down(self) -> bool:
        return any(
            result.failure and result.channel.packages and result.channel.is_trusted
            for result in self._results
        )

    @cached_property
    def _without_kernels(self) -> Counter[str]:
        """How many compiled wheels turned out to have none, for each channel on which none had any."""
        seen = (wheel for wheel in self.candidates if wheel.facts.knows_binaries and not wheel.facts.is_pure)
        found = [(wheel.channel.name, has_kernels(wheel.facts)) for wheel in seen if wheel.channel]
        return Counter(name for name, _ in found if (name, True) not in found)


def _names_cuda(file: str) -> bool:
    """Whether a file's local version names a CUDA. The name is no sign: a pure wheel may be `NAME_cu12`."""
    return "+" in file and read_directory_label(file.partition("+")[2].partition("-")[0]).cuda is not None
