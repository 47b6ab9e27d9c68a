"""Compile units again from the calls that the discovery pass saved, without the source's build system.

A node of a cluster runs this. It needs only to see the build directory and the cache.
"""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .caching import Compile, compile_cached
from .call import Call
from .command import Argument
from .config import LauncherConfig, Unit
from .rewrite import Paths
from .units import finished

_PRIVATE = ("obj", "pruned")


def replay(root: Path, config: LauncherConfig, arguments: Sequence[str]) -> int:
    """`compile JOBS KEY...` records each unit as it ends, and `look-up JOBS KEY...` those in the cache."""
    action, *rest = arguments
    if action == "one":
        return _one(root, config, Path(rest[0]), rest[1], cache_only=rest[2] == "look-up")
    jobs, *keys = rest

    def start(key: str) -> int:
        variables = json.loads((root / "obj" / f"{key}.call").read_bytes())["variables"]
        return subprocess.call([root / "tools/replay", "one", place, key, action], env=variables)

    # A node that seems lost may still be compiling, so no two may write into one directory.
    with tempfile.TemporaryDirectory(prefix="cuwheel-") as place, ThreadPoolExecutor(int(jobs)) as pool:
        for entry in root.iterdir():
            if entry.name in _PRIVATE:
                Path(place, entry.name).mkdir()
            else:
                Path(place, entry.name).symlink_to(entry)
        return max(map(abs, pool.map(start, keys)), default=0)


def _one(root: Path, config: LauncherConfig, place: Path, key: str, cache_only: bool) -> int:
    saved = json.loads((root / "obj" / f"{key}.call").read_bytes())
    flags = [Argument(*flag) for flag in saved["flags"]]
    call = Call(saved["tool"], flags, config, Paths(config, place, place))
    job = Compile(call, saved["source"], flags, key, config.restorations)
    ended, needs = compile_cached(job, cache_only=cache_only)
    if not (cache_only and ended.status):
        finished(job, Unit(**saved["unit"]), ended, needs).write(root)
    return 0
