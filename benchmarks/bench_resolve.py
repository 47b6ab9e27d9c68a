"""Resolve real sets of requirements with cuwheel, uv and pip. Compare what they choose, and what it costs.

    .venv/bin/python -m benchmarks.bench_resolve [SET...]

Each does a dry run from an empty cache, for this Python, with wheels only, on the default package index.
"""

import argparse
import compileall
import json
import os
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import uv
from packaging.utils import canonicalize_name

import cuwheel
from benchmarks.bench_install import CUWHEEL, TOOLS, Cost, measure

SETS = {
    "diffusion": "torch==2.11.0 diffusers transformers<=4.51.3 opencv-python numpy<2 accelerate einops "
    "imageio kornia safetensors scipy timm tqdm trimesh",
    "training": "transformers trl gradio jupyterlab boto3 s3fs datasets peft wandb tensorboard",
    "vllm": "vllm",
    "science": "numpy scipy pandas matplotlib scikit-learn seaborn statsmodels numba xarray",
    "web": "fastapi[standard] sqlalchemy alembic celery[redis] httpx pydantic-settings",
    "vision": "torch==2.8.0 torchvision ultralytics albumentations lightning",
    "audio": "torch==2.8.0 torchaudio==2.8.0 librosa soundfile speechbrain",
    "agents": "langchain langchain-openai openai anthropic chromadb tiktoken",
    "jax": "jax flax optax orbax-checkpoint chex",
    "older": "pandas<2 scikit-image opencv-python-headless matplotlib urllib3<2 botocore<1.30 boto3",
}
HOPELESS = "boto3>=1.20 botocore<1.20"
"""pip is left out of this conflict, which it had not ended after eight minutes."""


def command_of(tool: str, requirements: list[str], work: Path) -> list[object]:
    (work / "requirements.txt").write_text("\n".join(requirements))
    (work / "pipeline.json").write_text(json.dumps({"requirements": requirements}))
    (work / "gpu.yaml").write_text("gpus: [9.0]\ndriver_cuda: '13.0'\n")
    sync = ["sync", work / "pipeline.json", "--env", work / "env", "--python", sys.executable]
    compiling = ["pip", "compile", "--no-config", "--python", sys.executable, "--only-binary=:all:"]
    installing = ["install", "--dry-run", "--ignore-installed", "--only-binary=:all:"]
    return {
        "cuwheel": [*CUWHEEL, *sync, "--machine", work / "gpu.yaml", "--dry-run"],
        "uv": [uv.find_uv_bin(), *compiling, work / "requirements.txt"],
        "pip": [sys.executable, "-m", "pip", *installing, "-r", work / "requirements.txt"],
    }[tool]


def chosen_in(tool: str, output: str) -> dict[str, str]:
    patterns = {
        "cuwheel": r"(?m)^install +(\S+) (\S+)",
        "uv": r"(?m)^(\S+)==(\S+)",
        "pip": r"(\S+)-(\d[^\s-]*)",
    }
    text = output.partition("Would install ")[2] if tool == "pip" else output
    return {canonicalize_name(name): version for name, version in re.findall(patterns[tool], text)}


def run_cold(tool: str, requirements: str, work: Path, status: int = 0) -> Cost:
    env = {name: value for name, value in os.environ.items() if name == "PIP_CERT" or name[:4] != "PIP_"}
    env |= dict.fromkeys(("CUWHEEL_CACHE_DIR", "UV_CACHE_DIR", "PIP_CACHE_DIR"), str(work / "cache"))
    env |= {"CUWHEEL_CHANNELS": str(work / "channels.yaml"), "UV_PYTHON_DOWNLOADS": "never"}
    env |= {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    (work / "channels.yaml").write_text("channels: []\n")
    shutil.rmtree(work / "cache", ignore_errors=True)
    return measure(command_of(tool, requirements.split(), work), env, status, work / "log")


def compare(title: str, work: Path, runs: int) -> None:
    costs, chosen = {tool: list[Cost]() for tool in TOOLS}, {}
    for tool in TOOLS * runs:
        costs[tool].append(run_cold(tool, SETS[title], work))
        chosen[tool] = chosen_in(tool, (work / "log").read_text())
    ours, uvs, pips = (Cost(*map(statistics.median, zip(*costs[tool], strict=True))) for tool in TOOLS)
    print(f"{title}: {len(chosen['cuwheel'])} packages\n  cuwheel {ours}\n  uv      {uvs}\n  pip     {pips}")
    print(f"  of pip's CPU {ours.cpu / pips.cpu:.2f} and wall {ours.wall / pips.wall:.2f}")
    print(f"  of uv's wall {ours.wall / uvs.wall:.1f}")
    for peer in TOOLS[1:]:
        names = sorted({name for name, _ in chosen["cuwheel"].items() ^ chosen[peer].items()})
        differences = [f"{name} {chosen['cuwheel'].get(name)} / {chosen[peer].get(name)}" for name in names]
        print(f"  against {peer}: {', '.join(differences) or 'the same'}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()
    compileall.compile_dir(Path(cuwheel.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as directory:
        for name in args.sets or SETS:
            compare(name, Path(directory), args.runs)
        for tool, status in {"cuwheel": 3, "uv": 1}.items():
            print(f"hopeless, {tool:<8}{run_cold(tool, HOPELESS, Path(directory), status)}")
