"""What a build has to compile, how long that is likely to take, and what became of each unit."""

from collections.abc import Sequence
from dataclasses import dataclass

from cuwheel.core.formatting import counted, duration_text
from cuwheel_builder.launcher.config import Unit


@dataclass(frozen=True)
class BuildReport:
    units: Sequence[str]
    cuda_units: Sequence[str]
    is_complete: bool
    """Whether the discovery pass reached its end."""
    cpu_seconds: float
    """The estimate for an empty compile cache."""
    jobs: int
    finished: Sequence[Unit] = ()

    @property
    def seconds(self) -> float:
        return self.cpu_seconds / max(1, min(self.jobs, len(self.units)))

    def estimate(self, shards: int = 1) -> str:
        units = f"{counted(len(self.units), 'unit')}, {len(self.cuda_units)} of them CUDA"
        return f"{units}: about {duration_text(self.seconds / shards)}, unless cached"
