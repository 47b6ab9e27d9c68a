"""How to run a build, apart from what to build."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cuwheel.core.errors import CuwheelError
from cuwheel_builder.compile.shards import Shard

OnFailure = Callable[[CuwheelError, Path, Mapping[str, str]], None]
"""Is given the error, the build directory and the build's variables, while all is still in place."""


@dataclass(frozen=True)
class BuildOptions:
    out: Path
    shard: Shard | None = None
    jobs: int | None = None
    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    in_container: bool = False
    on_cluster: bool = False
    """Compile on Slurm. `jobs` is then the number of cores to ask for."""
    rebuild: bool = False
    plan: bool = False
    """Stop after the discovery pass."""
    keep: bool = False
    """Keep a failed build's directory from later builds' cleaning."""
    on_failure: OnFailure | None = None
    reuse_ptx: bool = False
    """The same recipe is also built for another torch with this CUDA."""

    @property
    def local_jobs(self) -> int | None:
        return None if self.on_cluster else self.jobs
