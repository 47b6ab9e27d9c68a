"""Show, prune or empty the cache. CUWHEEL_CACHE_DIR moves it.

`prune` removes the downloads that were used longest ago: by default, over 30 days ago. It keeps those that an
environment of `cuwheel sync` has, or can go back to. Unpacked wheels go first, whoever has them.

`clean` removes downloads, and the builder's toolchains, sources and logs, unless a running cuwheel is
using them. It spares the compile cache, which may stand for hours of work, and all that cuwheel did not make.
"""

import argparse
import re
from typing import get_args

from cuwheel.cli.arguments import checked
from cuwheel.cli.output import echo, warn
from cuwheel.core.cache import cache_dir, cache_errors, cleaning
from cuwheel.core.errors import InputError
from cuwheel.core.formatting import counted, parse_size, size_text
from cuwheel.operations import cache

EXAMPLE = "cuwheel cache info\n  cuwheel cache prune --max-size 20GB"

_DAY = 86400
_DEFAULT_AGE = 30 * _DAY
_SECONDS = {"h": 3600, "d": _DAY, "": _DAY, "w": 7 * _DAY}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["info", "prune", "clean"], help="what to do")
    parser.add_argument("--compile-cache", action="store_true", help="clean the compile cache too")
    add = parser.add_argument_group("pruning").add_argument
    add(
        "--older-than",
        metavar="AGE",
        type=checked(_age),
        help="remove what was last used before: 12h, 30d, 8w",
    )
    add(
        "--max-size",
        metavar="SIZE",
        type=checked(parse_size),
        help="remove until the downloads take this: 20GB",
    )
    add("--dry-run", action="store_true", help="only say how much would go")


def run(args: argparse.Namespace) -> int:
    if args.action == "prune":
        return _prune(args)
    if args.older_than is not None or args.max_size is not None or args.dry_run:
        raise InputError(
            "--older-than, --max-size and --dry-run are for pruning.", "Run `cuwheel cache prune`."
        )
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


def _prune(args: argparse.Namespace) -> int:
    from cuwheel.operations.prune import prune

    age = _DEFAULT_AGE if args.older_than is None and args.max_size is None else args.older_than
    with cache_errors():
        done = prune(older_than=age, max_size=args.max_size, dry_run=args.dry_run)
    for warning in done.warnings:
        warn(warning)
    verb = "Would remove" if args.dry_run else "Removed"
    trees = f" and {counted(done.unpacked, 'unpacked wheel')}" if done.unpacked else ""
    echo(f"{verb} {counted(done.removed, 'download')}{trees}, {size_text(done.freed)}.")
    echo(f"That leaves {size_text(done.left)}, of which environments need {size_text(done.protected)}.")
    return 0


def _age(text: str) -> float:
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(|h|hours?|d|days?|w|weeks?)", text.strip().lower()):
        return float(match[1]) * _SECONDS[match[2][:1]]
    raise ValueError(f"{text!r} is not an age; write one like 12h, 30d or 8w")


def _clean(part: cache.Part) -> tuple[int, str]:
    with cleaning() as leased:
        size = cache.size_of(part)
        if cache.USED_BY[part] in leased:
            return size, "  kept; another cuwheel is using it, so clean again when that has finished"
        cache.empty(part)
        return max(0, size - cache.size_of(part)), "  freed"
