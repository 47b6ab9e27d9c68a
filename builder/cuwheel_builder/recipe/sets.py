"""Expand a line of `targets`, which may name sets of versions, with the table of releases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cuwheel.documents import validators
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple
from cuwheel_builder.recipe.model import BuildSettings, TargetGroup

ALL = "all"


@dataclass(frozen=True)
class TargetSet:
    """A line of `targets`, as written."""

    platform: tuple[str, ...]
    python: tuple[str | SpecifierSet, ...]
    torch: tuple[str | SpecifierSet, ...] = ()
    cuda: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.python:
            raise ValueError("python lists no version")
        if not self.torch and not self.cuda:
            raise ValueError("the key 'cuda' is missing. Without torch, name the CUDA toolkit")
        if not any(self.groups()):
            raise ValueError("no release that cuwheel knows matches this line")

    def at_the_floors(self, build: BuildSettings) -> "TargetSet":
        """The line that is built in its place, if a stable ABI lets one wheel serve all that it lists."""
        torches = (torch for torch, _ in self._torches())
        torch = tuple(dict.fromkeys(floor_for(torch, build.stable_torch) for torch in torches if torch))
        line = replace(self, torch=torch) if build.stable_torch else self
        pythons = (floor_for(python, build.abi3) for group in line.groups() for python in group.python)
        return replace(line, python=tuple(dict.fromkeys(pythons))) if build.abi3 else line

    def groups(self) -> Iterator[TargetGroup]:
        """List its targets. From a set of torch releases, pairs that PyTorch does not build are left out."""
        for platform in self.platform:
            for torch, is_named in self._torches():
                if pythons := self._pythons(torch, is_named):
                    for cuda in self._toolkits(torch, platform):
                        if is_named or (torch and releases.torch_build_for(torch, cuda, platform)):
                            yield TargetGroup(platform, pythons, cuda, torch)

    def _torches(self) -> Iterator[tuple[str | None, bool]]:
        known = [latest_patch(minor) for minor in releases.TORCH_RELEASES]
        for each in self.torch or [None]:
            if isinstance(each, SpecifierSet):
                yield from ((torch, False) for torch in each.filter(known))
            else:
                yield each and latest_patch(each), True

    def _pythons(self, torch: str | None, is_named: bool) -> tuple[str, ...]:
        known = buildable_pythons(torch)
        found: list[str] = []
        for each in self.python:
            if isinstance(each, SpecifierSet):
                found += each.filter(known)
            elif is_named or each.removesuffix("t") in known:
                found.append(each)
        return tuple(found)

    def _toolkits(self, torch: str | None, platform: str) -> list[str]:
        if ALL not in self.cuda:
            return list(self.cuda) or [default_toolkit(str(torch), platform)]
        builds = releases.torch_builds(torch, platform) if torch else releases.toolkits_on(platform)
        return list(dict.fromkeys(filter(None, (releases.toolkit_for(cuda, platform) for cuda in builds))))


def floor_for(version: str, floor: str | None) -> str:
    """The torch or Python whose wheel serves this one, given the oldest that has a stable ABI for the source.

    A free-threaded Python has no such ABI.
    """
    if floor is None or version.endswith("t"):
        return version
    if version_tuple(version)[:2] < version_tuple(floor)[:2]:
        raise ValueError(
            f"{version} is older than {floor}, whose stable ABI the recipe says that the source needs"
        )
    return floor


def buildable_pythons(torch: str | None) -> list[str]:
    """The Pythons of this torch, or of any, on which the launcher runs."""
    rows = map(releases.nearest_torch_release, [torch] if torch else releases.TORCH_RELEASES)
    pythons = sorted({each for row in rows for each in row.pythons}, key=version_tuple)
    return [each for each in pythons if version_tuple(each) >= version_tuple(releases.OLDEST_PYTHON_TO_BUILD)]


def latest_patch(torch: str) -> str:
    """Complete `2.12` to the newest release of that minor. A whole version stays."""
    if torch.count(".") > 1:
        return torch
    release = releases.torch_release(torch)
    return release.latest if release else f"{torch}.0"


def default_toolkit(torch: str, platform: str) -> str:
    """Return the toolkit for the build that `pip install torch` gives on Linux for x86-64.

    Where PyTorch does not make that build for the platform, as often on Arm, its nearest one counts.
    """
    default = releases.nearest_torch_release(torch).default
    return str(releases.toolkit_for(releases.torch_build_for(torch, default, platform) or default, platform))


def parse_torch(text: str) -> str:
    version = validators.VERSION.parse(text)
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?", version):
        raise ValueError(f"{text!r} is not one torch release; write one like 2.12 or 2.7.0")
    return version


def parse_specifier(text: str) -> SpecifierSet | None:
    """Parse a set of versions like `>=2.9`. None if `text` does not begin as one does."""
    if not text.lstrip().startswith(tuple("<>=!~")):
        return None
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        raise ValueError(f"{text[:100]!r} is not a set of versions; write one like >=2.9,<2.13") from None
