"""Time `cuwheel install` beside pip and uv, on Linux, against a server on loopback.

    .venv/bin/python -m benchmarks.bench_install cold capped cached linked installed  # five real wheels
    .venv/bin/python -m benchmarks.bench_install entries files huge limits            # made-up inputs

The real wheels, 497 MB, come from the package index, once, into --wheels. They are for two different
torches and the environments have none, so cuwheel gets --force: it still judges every binary.
"""

import argparse
import compileall
import itertools
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import pip
import uv

import cuwheel
from tests.support.environments import make_env
from tests.support.server import Server

RELEASES = [
    "torchvision==0.24.1",
    "bitsandbytes==0.50.2",
    "xformers==0.0.32.post2",
    "cuequivariance-ops-cu12==0.13.0",
    "nvidia-cusparselt-cu12==0.7.1",
]
CUWHEEL = [sys.executable, "-m", "cuwheel"]
TOOLS = ("cuwheel", "uv", "pip")


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s {self.cpu:6.2f} CPU s {self.megabytes:4.0f} MB"


def measure(
    command: Sequence[object], env: dict[str, str], status: int = 0, output: Path | None = None
) -> Cost:
    """Memory is that of the largest process, and never reads below this script's own."""
    with output.open("w+b") if output else tempfile.TemporaryFile() as log:
        started = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), env=env, stdout=log, stderr=log)
        _, ended, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(ended)
        if process.returncode != status:
            log.seek(0)
            sys.exit(f"{command} ended with {process.returncode}:\n{log.read().decode()}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


class Bench:
    def __init__(self, work: Path, server: Server, runs: int, touch_memory: bool) -> None:
        self.work, self.server, self.runs, self.touch_memory = work, server, runs, touch_memory
        plain = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
        caches = {f"{tool.upper()}_CACHE_DIR": str(work / tool / "cache") for tool in TOOLS}
        self.env = plain | caches | {"PIP_CONFIG_FILE": os.devnull}

    def offer(self, wheels: Sequence[Path]) -> None:
        """Serve the wheels, and pin them for each tool."""
        self.server.files = {wheel.name: wheel for wheel in wheels}
        manifest = self.work / "manifest.yaml"
        manifest.unlink(missing_ok=True)
        measure([*CUWHEEL, "pin", *wheels, "--manifest", manifest], self.env)
        manifest.write_text(re.sub(r"(sources:\n  - ).*", rf"\g<1>{self.server.url}", manifest.read_text()))
        measure([*CUWHEEL, "export", manifest, "--force", "--out", self.work / "pins.txt"], self.env)
        for tool in TOOLS:
            shutil.rmtree(self.work / tool, ignore_errors=True)

    def install(self, tool: str, *, drop: Sequence[str]) -> Cost:
        # Every tool's, so that none pays for the system writing out another's files.
        for each, part in itertools.product(TOOLS, drop):
            shutil.rmtree(self.work / each / part, ignore_errors=True)
        python = self.work / tool / "env/bin/python"
        if not python.exists():
            make_env(self.work / tool / "env")
        if self.touch_memory:
            with tempfile.TemporaryFile(dir=self.work) as file:
                file.writelines(itertools.repeat(bytes(1 << 20), 3500))
        pinned = ["--no-deps", "--require-hashes", "-r", self.work / "pins.txt"]
        # pip starts once, as if the environment had its own. It caches plain HTTP only from a trusted host.
        own_pip = [python, Path(pip.__file__).with_name("__pip-runner__.py"), "--disable-pip-version-check"]
        from_files = ["--no-deps", "--no-index", *self.server.files.values()]
        commands = {
            "cuwheel": [
                *CUWHEEL,
                "install",
                self.work / "manifest.yaml",
                "--python",
                python,
                "--no-deps",
                "--force",
            ],
            "uv": [uv.find_uv_bin(), "pip", "install", "--no-config", "--python", python, *pinned],
            "pip": [
                *own_pip,
                "install",
                "--trusted-host=127.0.0.1",
                *(from_files if list(drop) == ["env"] else pinned),
            ],
        }
        return measure(commands[tool], self.env)

    def compare(self, title: str, *, drop: Sequence[str], tools: Sequence[str] = TOOLS) -> None:
        """The tools take turns, so that a busy moment falls on all of them."""
        for tool in tools if "cache" not in drop else ():
            self.install(tool, drop=drop)
        os.sync()
        rounds = [[self.install(tool, drop=drop) for tool in tools] for _ in range(self.runs)]
        costs = [median(column) for column in zip(*rounds, strict=True)]
        print(title)
        for tool, cost in zip(tools, costs, strict=True):
            ratio = f"   cuwheel takes {costs[0].wall / cost.wall:.2f} of it" if tool != "cuwheel" else ""
            print(f"  {tool:<8}{cost}{ratio}", flush=True)

    def alone(self, title: str, words: Sequence[object], status: int = 0) -> None:
        costs = [measure([*CUWHEEL, *words], self.env, status) for _ in range(self.runs)]
        print(f"{title:<44}{median(costs)}", flush=True)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def made_up_wheel(directory: Path, fill: Callable[[zipfile.ZipFile], None]) -> Path:
    path = directory / "made-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        fill(wheel)
        wheel.writestr("made-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: made\nVersion: 1\n")
        wheel.writestr(
            "made-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("made-1.dist-info/RECORD", "")
    return path


def capped(bench: Bench, remark: str = "") -> None:
    bench.server.rate = 20e6
    bench.compare(f"Cold, 20 MB/s a connection{remark}", drop=["env", "cache"], tools=["cuwheel", "uv"])
    bench.server.rate = None


def linked(bench: Bench) -> None:
    bench.env["CUWHEEL_LINK_MODE"] = "hardlink"
    bench.compare("Cold, hard links", drop=["env", "cache"], tools=["cuwheel", "uv"])
    capped(bench, ", hard links")
    bench.compare("Cached, new environment, hard links", drop=["env"], tools=["cuwheel", "uv"])
    del bench.env["CUWHEEL_LINK_MODE"]


def entries(bench: Bench) -> None:
    """Ten variants of each name, all read and judged."""
    for count in (1000, 10_000):
        files = (f"p{n // 10}-1+cu128torch2.{n % 10}-py3-none-any.whl" for n in range(count))
        library = {"path": "p/_C.so", "glibc": "2.17", "fatbins": [{"cubin": ["sm_86"], "ptx": ["sm_86"]}]}
        rest = {"sha256": "ab" * 32, "size": 1, "facts": {"libraries": [library]}}
        lines = (f"- {json.dumps({'file': file} | rest)}\n" for file in files)
        (bench.work / "many.yaml").write_text(f"sources: [{bench.server.url}]\nwheels:\n{''.join(lines)}")
        words = ["install", bench.work / "many.yaml", "--dry-run", "--force"]
        bench.alone(f"install --dry-run, {count:,} entries", words)


def files(bench: Bench) -> None:
    for count in (2000, 20_000):

        def fill(wheel: zipfile.ZipFile, count: int = count) -> None:
            for number in range(count):
                wheel.writestr(f"made/{number // 50}/{number}.h", f"// {number}\n" * 200)

        bench.offer([made_up_wheel(bench.work, fill)])
        bench.compare(f"A wheel of {count:,} files, cold", drop=["env", "cache"], tools=["cuwheel", "uv"])
        bench.install("cuwheel", drop=["env"])
        words = ["install", bench.work / "manifest.yaml", "--python", bench.work / "cuwheel/env"]
        bench.alone("  over itself (--reinstall)", [*words, "--reinstall"])
        bench.alone("  already installed", words)


def huge(bench: Bench) -> None:
    def fill(wheel: zipfile.ZipFile) -> None:
        block, wheel.compresslevel = random.Random(0).randbytes(1_000_000), 0
        with wheel.open("made/data.bin", "w", force_zip64=True) as member:
            for _ in range(3000):
                member.write(block)

    bench.offer([made_up_wheel(bench.work, fill)])
    print(f"{'A wheel of 3 GB, cold, once':<44}{bench.install('cuwheel', drop=['env', 'cache'])}")


def limits(bench: Bench) -> None:
    aliases = ["a0: &a0 [x]\n", *(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))]
    documents = {
        "a document of 33 MiB": ["#" * 1024] * (33 << 10),
        "a million levels of nesting": ["[" * 1000] * 1000,
        "aliases for 10^12 values": aliases,
        "ten million values": ["[", *["a," * 1000] * 10_000, "]"],
    }
    for title, parts in documents.items():
        with (bench.work / "bad.yaml").open("w") as stream:
            stream.writelines(parts)
        bench.alone(f"Refusing {title}", ["install", bench.work / "bad.yaml"], status=2)


REAL = {
    "cold": lambda bench: bench.compare("Cold", drop=["env", "cache"]),
    "capped": capped,
    "cached": lambda bench: bench.compare("Cached, new environment (pip: from local files)", drop=["env"]),
    "linked": linked,
    "installed": lambda bench: bench.compare("Already installed", drop=[]),
}
MADE_UP = {"entries": entries, "files": files, "huge": huge, "limits": limits}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="+", choices=[*REAL, *MADE_UP])
    parser.add_argument("--wheels", type=Path, default=Path(tempfile.gettempdir(), "cuwheel-bench-wheels"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--touch-memory",
        action="store_true",
        help="write and delete 3.5 GB before each install, for a virtual machine that gives free memory back",
    )
    args = parser.parse_args()
    # An environment made by uv has no bytecode, which would slow both pip and cuwheel.
    for directory in (Path(cuwheel.__file__).parent, Path(pip.__file__).parent.parent):
        compileall.compile_dir(directory, quiet=2)
    with tempfile.TemporaryDirectory() as work, Server() as server:
        bench = Bench(Path(work), server, args.runs, args.touch_memory)
        if REAL.keys() & args.cases:
            if len(list(args.wheels.glob("*.whl"))) != len(RELEASES):
                download = ["download", "--no-deps", "--only-binary=:all:", "--dest", args.wheels, *RELEASES]
                subprocess.run([sys.executable, "-m", "pip", *download], check=True)
            bench.offer(sorted(args.wheels.glob("*.whl")))
        for name, case in (REAL | MADE_UP).items():
            if name in args.cases:
                case(bench)
    print(f"Load over the last minute: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
