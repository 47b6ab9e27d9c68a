"""Time `cuwheel sync` with the package index's real torch, on Linux.

    .venv/bin/python -m benchmarks.bench_sync DIRECTORY

DIRECTORY takes about 12 GB. examples/front-end.mjs drives the first sync, which is cancelled in each phase
and then let through. The run with nothing to do is timed beside uv and pip on the same environment.
"""

import argparse
import compileall
import itertools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pip
import uv

import cuwheel
from benchmarks.bench_install import CUWHEEL, measure, median

FRONT_END = Path(__file__).parents[1] / "examples/front-end.mjs"
REQUIREMENTS = ["einops", "trimesh"]


def drive(manifest: Path, root: Path, env: dict[str, str], cancel_at: str | None) -> None:
    """Print the longest wait for a line of the front end, and how long a cancel took."""
    times, cancelled_at = [time.monotonic()], None
    nth = 1 if cancel_at == "resolve torch" else 3  # Resolving may be over before a third event.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", FRONT_END, manifest, root], env=env, text=True, **pipes) as child:
        lines = []
        for line in child.stdout:
            times.append(time.monotonic())
            lines.append(line)
            if cancel_at and not cancelled_at and sum(cancel_at in each for each in lines) == nth:
                cancelled_at = time.monotonic()
                print(file=child.stdin, flush=True)
    if not any(each.startswith("Failed (cancelled)" if cancel_at else "Ready") for each in lines):
        sys.exit("".join(lines[-5:]))
    longest = max(later - earlier for earlier, later in itertools.pairwise(times))
    took = (
        f"cancelled in {time.monotonic() - cancelled_at:.2f} s"
        if cancelled_at
        else f"done in {times[-1] - times[0]:.0f} s"
    )
    print(f"{cancel_at or 'to the end':<26}{took}, longest silence {longest:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path, help="a new one, which is removed afterwards")
    parser.add_argument("--runs", type=int, default=11)
    args = parser.parse_args()
    work = args.directory.absolute()
    work.mkdir()
    compileall.compile_dir(Path(cuwheel.__file__).parent, quiet=1)
    manifest, root = work / "pipeline.yaml", work / "env"
    manifest.write_text(f'torch: ">=2.8"\nrequirements: {REQUIREMENTS}\n')
    (work / "channels.yaml").write_text("channels: []\n")
    env = os.environ | {
        "CUWHEEL": str(Path(sys.executable).with_name("cuwheel")),
        "CUWHEEL_CACHE_DIR": str(work / "cache"),
        "CUWHEEL_CHANNELS": str(work / "channels.yaml"),
    }
    try:
        measure([*CUWHEEL, "pin", "torchvision==0.26.0", "--manifest", manifest], env)
        for cancel_at in ("resolve torch", "download torch", "unpack torch", "unpack triton", None):
            drive(manifest, root, env, cancel_at)
        python, wanted = root / "bin/python", ["torchvision==0.26.0", *REQUIREMENTS]
        commands = {
            "cuwheel": [*CUWHEEL, "sync", manifest, "--env", root],
            "uv": [uv.find_uv_bin(), "pip", "install", "--offline", "--python", python, *wanted],
            "pip": [
                python,
                Path(pip.__file__).with_name("__pip-runner__.py"),
                "install",
                "--no-index",
                *wanted,
            ],
        }
        os.sync()
        rounds = [[measure(each, env) for each in commands.values()] for _ in range(args.runs)]
        print("Nothing to do")
        for tool, costs in zip(commands, zip(*rounds, strict=True), strict=True):
            print(f"  {tool:<8}{median(costs)}   at most {max(costs).wall:.2f} s")
    finally:
        shutil.rmtree(work)


if __name__ == "__main__":
    main()
