"""Measure `inspect` and `doctor`, each beside its peer. Linux only.

    python benchmarks/bench_judge.py inspect WHEEL... [--cuobjdump EXE]    # against unzip plus cuobjdump
    python benchmarks/bench_judge.py doctor PYTHON                         # against `import torch` there
    python benchmarks/bench_judge.py scale                                 # wheels of 2,000 and 20,000 files

Each figure is the best of three whole processes. compare_cuobjdump.py --fetch-corpus gets wheels to read.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

CUWHEEL = (sys.executable, "-m", "cuwheel")
PEER = """
unzip -q "$1" -d "$2" || exit
find "$2" -type f \\( -name '*.so' -o -name '*.so.*' -o -name '*.dll' -o -name '*.pyd' \\) \\
    -exec "$0" --list-elf --list-ptx {} \\;
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def once(*command: str | Path) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        raise SystemExit(f"This failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def best(*command: str | Path) -> Cost:
    costs = [once(*command) for _ in range(3)]
    return Cost(min(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def unzip_and_list(wheel: Path, cuobjdump: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        return once("sh", "-c", PEER, cuobjdump, wheel, scratch).seconds


def inspect(wheels: list[Path], cuobjdump: str) -> None:
    once(cuobjdump, "--version")
    print("| Wheel | Size, MB | inspect, s | Peak, MB | unzip + cuobjdump, s |\n|---|--:|--:|--:|--:|")
    ours = theirs = 0.0
    for wheel in wheels:
        cost, peer = best(*CUWHEEL, "inspect", wheel), min(unzip_and_list(wheel, cuobjdump) for _ in range(3))
        ours, theirs = ours + cost.seconds, theirs + peer
        name = " ".join(wheel.name.split("-")[:2]) + " (Windows)" * ("win_" in wheel.name)
        size = wheel.stat().st_size / 1e6
        print(f"| {name} | {size:.0f} | {cost.seconds:.2f} | {cost.megabytes:.0f} | {peer:.2f} |", flush=True)
    together = best(*CUWHEEL, "inspect", *wheels)
    print(f"\nA process for each: {ours:.1f} s against {theirs:.1f} s, {ours / theirs:.2f} of the time.")
    print(
        "One for all: {:.1f} s in {:.0f} MB, {:.2f} of the time.".format(*together, together.seconds / theirs)
    )


def doctor(python: Path) -> None:
    subprocess.run([*CUWHEEL, "doctor", "--python", python])
    commands = {
        "doctor": (*CUWHEEL, "doctor", "--python", python),
        "import torch": (python, "-c", "import torch"),
    }
    for name, command in commands.items():
        print("{}: {:.2f} s, {:.0f} MB".format(name, *best(*command)))


def crowded_wheel(directory: Path, count: int) -> Path:
    """One file in a hundred is a library."""
    sys.path.insert(0, str(Path(__file__).parent.parent))
    from tests.support.binaries import torch_extension
    from tests.support.wheels import make_wheel

    libraries = {f"demo/m{i}.so": torch_extension() for i in range(count // 100)}
    files = {f"demo/m{i}.py": f"value = {i}\n" for i in range(count - len(libraries))}
    return make_wheel(directory, version=str(count), libraries=libraries, files=files)


def scale() -> None:
    print("| Files | inspect, s | Peak, MB | doctor, s |\n|--:|--:|--:|--:|")
    # Made in another process, since a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as maker:
        for count in (200, 2_000, 20_000):
            wheel = maker.submit(crowded_wheel, Path(scratch), count).result()
            read, judged = best(*CUWHEEL, "inspect", wheel), best(*CUWHEEL, "doctor", wheel)
            print(f"| {count:,} | {read.seconds:.2f} | {read.megabytes:.0f} | {judged.seconds:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["inspect", "doctor", "scale"])
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--cuobjdump", default="cuobjdump")
    args = parser.parse_args()
    # The first of three runs leaves bytecode, as an installer would have, for the peer too.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if args.what == "scale":
        scale()
    elif not args.paths:
        parser.error(f"{args.what} needs a path")
    elif args.what == "inspect":
        inspect(args.paths, args.cuobjdump)
    else:
        doctor(args.paths[0])


if __name__ == "__main__":
    main()
