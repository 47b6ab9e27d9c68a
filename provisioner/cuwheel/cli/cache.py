"""Show or empty the cache. CUWHEEL_CACHE_DIR moves it.

`clean` removes downloads, and the builder's toolchains, sources and logs, so do not run it during a build.
It spares the compile cache, which may stand for hours of work.
"""

import argparse
from typing import get_args

from cuwheel import cache
from cuwheel.cli.display import size_text
from cuwheel.cli.output import say
from cuwheel.folders import cache_dir

EXAMPLE = "cuwheel cache info"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["info", "clean"])
    parser.add_argument("--compile-cache", action="store_true", help="clean the compile cache too")


def run(args: argparse.Namespace) -> int:
    say(str(cache_dir()))
    for part in get_args(cache.Part):
        size, remark = cache.size_of(part), ""
        if args.action == "clean" and part == "compile cache" and not args.compile_cache:
            remark = "  kept; --compile-cache removes it" if size else ""
        elif args.action == "clean":
            cache.empty(part)
            size, remark = size - cache.size_of(part), "  freed"
        say(f"  {part:<14}{size_text(size):>10}{remark}")
    return 0
