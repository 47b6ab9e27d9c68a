"""Time the edit of a kernel beside pip, and `cuwheel sync .` with nothing to do.

    .venv/bin/python -m benchmarks.bench_repository DIRECTORY

The repository is the shipped torch_saxpy, with a requirements.txt. pip needs gcc, and a CUDA 13 toolkit in
CUDA_HOME. It gets ninja. Both compile for the same GPU. DIRECTORY takes about 12 GB.
"""

import argparse
import compileall
import os
import shutil
import sys
from pathlib import Path

import cuwheel
from benchmarks.bench_install import CUWHEEL, measure, median

SOURCE = Path(__file__).parents[1] / "recipes/torch_saxpy"
REQUIREMENTS = "torch==2.11.0\nninja\nhydra-core\n"
DATA_FILES = 200_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path, help="a new one, which is removed afterwards")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    work = args.directory.absolute()
    work.mkdir()
    try:
        compare(work, args.runs)
    finally:
        shutil.rmtree(work)


def compare(work: Path, runs: int) -> None:
    compileall.compile_dir(Path(cuwheel.__file__).parent, quiet=1)
    (work / "channels.yaml").write_text("channels: []\n")
    env = {"CUWHEEL_CACHE_DIR": str(work / "cache"), **os.environ, "TORCH_CUDA_ARCH_LIST": "8.6+PTX"}
    env |= {"CUWHEEL_CHANNELS": str(work / "channels.yaml"), "UV_PYTHON_DOWNLOADS": "never"}
    ours, pips = (shutil.copytree(SOURCE, work / name) for name in ("ours", "pips"))
    for repository in (ours, pips):
        (repository / "requirements.txt").write_text(REQUIREMENTS)
    sync = [*CUWHEEL, "sync", ours]
    measure(sync, env)
    measure([*CUWHEEL, "sync", pips / "requirements.txt"], env)
    pip = [sys.executable, "-m", "pip", "--python", pips / ".venv", "install", "-e", pips]
    pip.append("--no-build-isolation")
    with_ninja = env | {"PATH": f"{pips / '.venv/bin'}{os.pathsep}{env['PATH']}"}
    measure(pip, with_ninja)
    rounds = []
    for _ in range(runs):
        # The numbers are new in each run, so that no cache can have the kernel.
        blocks = f"<<<{int.from_bytes(os.urandom(2), 'big') + 1}, "
        for repository in (ours, pips):
            (repository / "saxpy.cu").write_text(
                (SOURCE / "saxpy.cu").read_text().replace("<<<256, ", blocks)
            )
        rounds.append((measure(sync, env), measure(pip, with_ninja)))
    print("After an edit of one .cu file")
    for tool, costs in zip(("cuwheel", "pip"), zip(*rounds, strict=True), strict=True):
        print(f"  {tool:<8}{median(costs)}", flush=True)
    print(f"Nothing to do\n  cuwheel {median([measure(sync, env) for _ in range(11)])}")
    for number in range(DATA_FILES):
        (folder := ours / "data" / str(number % 1000)).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.png").touch()
    os.sync()
    print(f"With {DATA_FILES:,} data files\n  cuwheel {median([measure(sync, env) for _ in range(11)])}")


if __name__ == "__main__":
    main()
