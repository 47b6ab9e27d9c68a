"""Time `cuwheel search` over ten channels and 4,000 files, on Linux, with 100 ms added to each request.

    .venv/bin/python -m benchmarks.bench_search

The peers read neither GitHub's API nor the Hub's, so they get the same files as ten find-links pages.
"""

import argparse
import compileall
import itertools
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import uv

import cuwheel
from benchmarks.bench_install import CUWHEEL, Cost, measure
from tests.support.channels import FlatPage, GitHub, HubTree, Publisher, SimpleIndex
from tests.support.environments import make_env
from tests.support.machines import add_torch
from tests.support.server import Reply, Request
from tests.support.wheels import kernel_wheel

DELAY = 0.1
KINDS = [SimpleIndex] * 3 + [FlatPage] * 3 + [GitHub] * 2 + [HubTree] * 2
FILES_EACH = 400


def names(number: int) -> list[str]:
    """A wheel farm's matrix, of which one in eighty fits a machine."""
    matrix = itertools.product(
        (f"2.{number}.{patch}" for patch in range(2)),
        ("cu128", "cu130"),
        range(7, 12),
        range(10, 15),
        ("linux_x86_64", "manylinux_2_28_x86_64", "linux_aarch64", "win_amd64"),
    )
    return [f"demo-{v}+{cuda}torch2.{t}-cp3{p}-cp3{p}-{platform}.whl" for v, cuda, t, p, platform in matrix]


def delayed(publishers: list[Publisher]) -> Callable[[Request], Reply | None]:
    """Each page is made once, since the servers share the cores with what is measured."""
    replies: dict[object, Reply | None] = {}

    def answer(request: Request) -> Reply | None:
        key = (request.path, request.query, request.headers.get("If-None-Match"), str(publishers[0].headers))
        if key not in replies:
            replies[key] = next(filter(None, (each.answer(request) for each in publishers)), None)
        time.sleep(DELAY)
        return replies[key]

    return answer


def start(running: ExitStack, kinds: list[type[Publisher]], wheel: Path) -> list[Publisher]:
    publishers = [running.enter_context(kind()) for kind in kinds]
    for number, publisher in enumerate(publishers):
        if publisher.kind == "github":
            publisher.source = f"owner/repo{number}"
        publisher.repository = f"datasets/owner/wheels{number}"
        for place, name in enumerate(names(number)[: FILES_EACH - 1]):
            publisher.add(name, f"v{place // 50}", sha256=os.urandom(32).hex())
        publisher.add(wheel)
        # One endpoint serves all the repositories of its kind.
        is_api = publisher.kind in ("github", "hub")
        publisher.intercept = delayed(
            [e for e in publishers if e is publisher or (is_api and e.kind == publisher.kind)]
        )
    return publishers


def main(work: Path, running: ExitStack, runs: int) -> None:
    compileall.compile_dir(Path(cuwheel.__file__).parent, quiet=1)
    python, wheel = make_env(work / "env").python, kernel_wheel(work, version="3.0+cu130torch2.11")
    add_torch(python, "2.11.0+cu130")
    publishers, pages = start(running, KINDS, wheel), start(running, [FlatPage] * len(KINDS), wheel)
    entries = [each.entry(f"channel{number}") for number, each in enumerate(publishers)]
    (work / "channels.json").write_text(json.dumps({"channels": entries}))
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))} | {
        "CUWHEEL_CHANNELS": str(work / "channels.json"),
        "GITHUB_API_URL": publishers[KINDS.index(GitHub)].url,
        "HF_ENDPOINT": publishers[KINDS.index(HubTree)].url,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        **dict.fromkeys(("CUWHEEL_CACHE_DIR", "UV_CACHE_DIR", "PIP_CACHE_DIR"), str(work / "cache")),
    }
    dry_run = ["--dry-run", "--no-index", *(word for each in pages for word in each.flags), "demo"]
    commands = {
        "cuwheel search": [*CUWHEEL, "search", "demo", "--python", python],
        "uv pip install --dry-run": [
            uv.find_uv_bin(),
            "pip",
            "install",
            "--no-config",
            "--python",
            python,
            *dry_run,
        ],
        "pip install --dry-run": [sys.executable, "-m", "pip", "install", *dry_run],
    }

    def report(title: str, command: list[object], *, cold: bool) -> None:
        costs, servers = [], [*publishers, *pages]
        for _ in range(runs + 1):
            if cold:
                shutil.rmtree(work / "cache", ignore_errors=True)
            for server in servers:
                server.requests.clear()
            costs.append(measure(command, env))
        median = Cost(*map(statistics.median, zip(*costs[1:], strict=True)))
        print(f"{title:<36}{median} {sum(len(each.requests) for each in servers):3} requests")

    for (tool, command), cold in itertools.product(commands.items(), (True, False)):
        report(f"{tool}, {'cold' if cold else 'cached'}", command, cold=cold)
    for publisher in publishers:
        publisher.headers = {"Cache-Control": "max-age=600"}
    shutil.rmtree(work / "cache", ignore_errors=True)
    report("cuwheel search, within max-age", commands["cuwheel search"], cold=False)
    report("python -c 'import requests'", [sys.executable, "-c", "import requests"], cold=False)
    measure(install := [*CUWHEEL, "install", "demo", "--python", python], env)
    report("cuwheel install, repeated", install, cold=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=9)
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        main(Path(directory), stack, parser.parse_args().runs)
