"""The resolver's means of getting wheels. Without them, a plan goes only by what the source says."""

from collections.abc import Sequence
from contextlib import ExitStack

from cuwheel.core.cache import lease
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate


class Downloader:
    """From its first download to the end of the `with` block, the cache is not cleaned.

    Before that it writes nothing, so an install with nothing to do needs no cache.
    """

    def __init__(self, loader: WheelLoader) -> None:
        self._loader = loader
        self.listener = loader.listener
        self._lease: ExitStack | None = None

    def __enter__(self) -> "Downloader":
        return self

    def __exit__(self, *_: object) -> None:
        if self._lease:
            self._lease.close()

    def load(
        self, candidates: Sequence[Candidate], state: InstalledState, *, binaries: bool
    ) -> list[Candidate]:
        if candidates:
            self._use_cache()
        return self._loader.load(candidates, state, binaries=binaries)

    def _use_cache(self) -> None:
        if self._lease is None:
            self._lease = ExitStack()
            self._lease.enter_context(lease("downloads"))
