"""Show or empty the cache. CUWHEEL_CACHE_DIR moves it.

`clean` removes downloads, and the builder's toolchains, sources and logs, unless a running cuwheel is
using them. It spares the compile cache, which may stand for hours of work, and all that cuwheel did not make.
"""

import argparse
from typing import get_args

from cuwheel.cache_dir import cache_dir, cache_errors
from cuwheel.cli.output import echo
from cuwheel.formatting import size_text
from cuwheel.leases import cleaning
from cuwheel.operations import cache

EXAMPLE = "cuwheel cache info"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["info", "clean"])
    parser.add_argument("--compile-cache", action="store_true", help="clean the compile cache too")


def run(args: argparse.Namespace) -> int:
    echo(str(cache_dir()))
    with cache_errors():
        for part in get_args(cache.Part):
            size, remark = cache.size_of(part), ""
            if args.action == "clean" and part == "compile cache" and not args.compile_cache:
                remark = "  kept; --compile-cache removes it" if size else ""
            elif args.action == "clean":
                size, remark = _clean(part)
            echo(f"  {part:<14}{size_text(size):>10}{remark}")
    return 0


def _clean(part: cache.Part) -> tuple[int, str]:
    with cleaning() as leased:
        size = cache.size_of(part)
        if cache.USED_BY[part] in leased:
            return size, "  kept; another cuwheel is using it, so clean again when that has finished"
        cache.empty(part)
        return max(0, size - cache.size_of(part)), "  freed"
