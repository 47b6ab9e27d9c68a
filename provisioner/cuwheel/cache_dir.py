"""Where the cache is, and how its failures are reported."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cuwheel.errors import UnchangeableError


def cache_dir() -> Path:
    if chosen := os.environ.get("CUWHEEL_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("cuwheel", appauthor=False)


def is_built_here(channel: str) -> bool:
    """Whether the name of a channel is that of a directory which `install --build` fills."""
    return Path(channel).is_relative_to(cache_dir() / "build")


@contextmanager
def cache_errors() -> Iterator[None]:
    """Report an OSError as the cache's, so that it is not taken for the environment's or a server's."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as failure:
        raise UnchangeableError(
            f"The cache {cache_dir()} cannot be written.\n"
            f"{failure.filename or 'A file'}: {failure.strerror or failure}.",
            "Check its permissions and the free space on its disk, or move it with CUWHEEL_CACHE_DIR.",
        ) from failure
