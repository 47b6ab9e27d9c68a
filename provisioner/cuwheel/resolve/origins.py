"""Tell where each package that a plan may replace came from, as far as that limits the plan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.version import Version

from cuwheel.environment.conda import conda_name
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import torch_and_its_libraries

if TYPE_CHECKING:
    from cuwheel.sources.origin import Origin


@dataclass(frozen=True)
class Origins:
    packages: Mapping[str, Distribution] = field(default_factory=dict)
    environment: Environment | None = None
    """None where there is none, or its Python is gone."""
    is_synced: Callable[[Distribution], bool] = lambda _: False

    @classmethod
    def of(cls, environment: Environment | None) -> "Origins":
        return (
            cls({package.name: package for package in environment.own}, environment) if environment else cls()
        )

    def version_of(self, name: str) -> Version | None:
        return self.packages[name].version if name in self.packages else None

    def origin_of(self, name: str) -> "Origin | None":
        """None if the package may come from anywhere.

        torch's libraries go with torch. conda's packages are not replaced at all. What sync took from a
        manifest comes from wherever the manifest says next.
        """
        from cuwheel.sources.origin import Origin

        package = self.packages.get(name)
        if not package or name in self._torchs_libraries:
            return None
        if self.environment and conda_name(package, self.environment):
            return None
        origin, record = Origin.of(package), package.install_record
        if record and origin.direct and self.is_synced(package):
            # A lock gives a wheel's URL and not its channel.
            return None if record.manifest or name == "torch" else replace(origin, direct=None)
        return origin

    @cached_property
    def _torchs_libraries(self) -> set[str]:
        markers = self.environment.interpreter.markers if self.environment else {}
        return torch_and_its_libraries(self.packages, markers) - {"torch"}
