"""A channel: one publisher's place for wheels, and the pages of it that a machine has to read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from packaging.version import Version

from cuwheel.fetch.locations import is_url, parse_location, redacted
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants import releases
from cuwheel.variants.versions import version_tuple

Kind = Literal["index", "find-links", "github", "hub"]
Trust = Literal["official", "third-party", "user"]

PACKAGE_INDEX = "package index"
"""The name of the channels that pip is configured with."""
PLACEHOLDERS = ("torch", "torch_minor", "torch_digits", "cu")
PLACEHOLDER = re.compile(r"\{(\w*)\}")


@dataclass(frozen=True, kw_only=True)
class Variant:
    """What a channel's plainly named wheels were built for."""

    platform: str | None = None
    torch: str | None = None
    cuda: str | None = None


@dataclass(frozen=True, kw_only=True)
class Channel:
    name: str
    kind: Kind
    url: str
    trust: Trust = "user"
    packages: tuple[str, ...] = ()
    """With none, it is asked for every package."""
    platforms: tuple[str, ...] = ()
    cuda: tuple[str, ...] = ()
    variant: tuple[Variant, ...] = ()
    not_on_index: tuple[str, ...] = ()
    is_allowed: bool = False
    """The user has consented to it."""
    is_named: bool = False
    """On the command line, or in a requirements file."""
    is_shipped: bool = False
    """cuwheel brings it along, or it is a mirror with the name of such a channel."""
    is_built_in: bool = False
    """It is from cuwheel's own channels file, so it means github.com whatever GITHUB_API_URL says."""
    is_package_index: bool = False
    """One of pip's places, or the index that a requirements file puts in their place."""
    is_default: bool = False
    """The package index that pip uses where none is configured."""
    is_only_source: bool = False
    """The names in `packages` come from no other channel."""

    @property
    def is_trusted(self) -> bool:
        return self.trust != "third-party" or self.is_allowed or self.is_named

    @property
    def is_own(self) -> bool:
        """Whether the channel is the user's own. Its names may be other projects on the package index."""
        return self.trust == "user" and not self.is_package_index

    @property
    def may_be_skipped(self) -> bool:
        """Whether a run goes on, with a warning, if this channel cannot be read."""
        return not self.is_trusted or (self.is_shipped and not self.is_named)

    @property
    def place(self) -> str:
        """The channel's URL with no password or query, or its full path, as an install record keeps it."""
        if self.kind in ("github", "hub"):
            return self.url
        location = parse_location(self.url)
        return (str(location.absolute()) if isinstance(location, Path) else redacted(location)).rstrip("/")

    @property
    def title(self) -> str:
        """Its name, which several of pip's places may share."""
        place = redacted(self.url) if is_url(self.url) else self.url
        return f"{self.name} ({place})" if self.name == PACKAGE_INDEX else self.name

    @property
    def is_template(self) -> bool:
        return any(f"{{{name}}}" in self.url for name in PLACEHOLDERS)

    def carries(self, name: str, platform: str | None) -> bool:
        is_served = not (platform and self.platforms) or platform in self.platforms
        return is_served and (not self.packages or name in self.packages)

    def urls_for(self, machine: Machine) -> list[tuple[str, ...]]:
        """Its URL for each CUDA that may suit the machine, with what to try if that page is missing.

        Empty if the URL depends on a torch that the machine lacks.
        """
        if not self.is_template:
            return [(self.url,)]
        torches = _torch_values(machine) if "{torch" in self.url else [{}]
        cudas = self._cuda_values(machine) if "{cu}" in self.url else [[""]]
        return [
            tuple(dict.fromkeys(self._filled({**torch, "cu": cu}) for cu in pages for torch in torches))
            for pages in cudas
            if torches
        ]

    def _filled(self, values: dict[str, str]) -> str:
        return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), self.url)

    def _cuda_values(self, machine: Machine) -> list[list[str]]:
        """Each value for `{cu}`, with those to try if its page is missing."""
        if self.cuda:
            newest = version_tuple(machine.driver_cuda or "99")[0]
            majors = [machine.torch_cuda_major] if machine.torch_cuda_major else range(newest + 1)
            return [[_cu(cuda)] for cuda in self.cuda if version_tuple(cuda)[0] in majors]
        if machine.torch_cuda == ABSENT and machine.has_torch:
            return [[other[0] if (other := re.search(r"rocm[\d.]+|xpu", str(machine.torch))) else "cpu"]]
        if not (machine.torch_cuda_major and machine.torch_cuda):
            return []
        # Releases of one major share an ABI, so makers often publish for only one of them.
        return [[_cu(cuda) for cuda in (machine.torch_cuda, *releases.earlier_cudas(machine.torch_cuda))]]


def _cu(cuda: str) -> str:
    return f"cu{cuda.replace('.', '')}"


def _torch_values(machine: Machine) -> list[dict[str, str]]:
    """For the very release, and then for its `.0`, since pages for patch releases are often missing."""
    if not machine.installed_torch:
        return []
    major, minor, patch = (*Version(machine.installed_torch).release, 0, 0)[:3]
    return [
        {
            "torch": f"{major}.{minor}.{number}",
            "torch_minor": f"{major}.{minor}",
            "torch_digits": f"{major}{minor}{number}",
        }
        for number in (patch, 0)
    ]
