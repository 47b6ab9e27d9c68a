"""How to run a build, apart from what to build."""

from dataclasses import dataclass
from pathlib import Path

from cuwheel_builder.compile.shards import Shard


@dataclass(frozen=True)
class BuildOptions:
    out: Path
    shard: Shard | None = None
    jobs: int | None = None
    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    in_container: bool = False
    rebuild: bool = False
