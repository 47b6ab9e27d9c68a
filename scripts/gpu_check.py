"""Run the recipes' smoke tests on a machine that has a GPU, torch and no network.

Where the wheels were built:  .venv/bin/python scripts/gpu_check.py --pack FOLDER [NAME...]
On the GPU's machine:         python3 FOLDER/gpu_check.py --out results.json

Each wheel that fits is installed by `cuwheel install` into an environment of its own, which sees that
Python's torch. The second step needs only the standard library and pip.
"""

import argparse
import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def pack(directory: Path, dist: Path, python: str, names: list[str]) -> None:
    from packaging.requirements import Requirement

    from cuwheel.manifest.directory import record_wheels
    from cuwheel.manifest.load import load_manifest
    from cuwheel_builder.recipe.format import load_recipe

    entries = [
        entry
        for entry in load_manifest(dist).wheels
        if entry.wheel.build
        and entry.wheel.build.python == python
        and entry.recipe in (names or [entry.recipe])
    ]
    if not entries:
        sys.exit(f"{dist} has no such wheel for Python {python}.")
    for entry in entries:
        (directory / "wheels" / entry.file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(dist / entry.file, directory / "wheels" / entry.file)
        (directory / f"smoke_{entry.wheel.name}.py").write_text(load_recipe(entry.wheel.name).check.smoke)
    record_wheels(directory / "wheels", entries)
    shutil.copyfile(__file__, directory / "gpu_check.py")
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", directory / "needs", HERE.parent], check=True)
    # torch is there already, and so are the NVIDIA libraries that it requires.
    there = ("torch", *(entry.wheel.name for entry in entries))
    required = (Requirement(text) for entry in entries for text in entry.wheel.requirements)
    wanted = {
        str(each) for each in required if each.name not in there and not each.name.startswith("nvidia-")
    }
    download = [
        *PIP,
        "download",
        "--only-binary=:all:",
        f"--python-version={python}",
        "--dest",
        directory / "needs",
    ]
    subprocess.run([*download, *directory.glob("needs/cuwheel-*.whl"), *sorted(wanted)], check=True)
    print(f"Packed {len(entries)} wheels. On the GPU's machine, run: python3 {directory.name}/gpu_check.py")


def check(work: Path, out: Path) -> int:
    offline = {**os.environ, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": (HERE / "needs").as_uri()}
    offline["CUWHEEL_CACHE_DIR"] = str(work / "cache")
    tool = new_environment(work / "tool", borrows=False)
    subprocess.run([*PIP, "--python", tool, "install", "cuwheel"], env=offline, check=True)

    def cuwheel(*words: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([tool, "-m", "cuwheel", *words], env=offline, stdout=subprocess.PIPE, text=True)

    results = []
    for line in (HERE / "wheels/SHA256SUMS.txt").read_text().splitlines():
        sha256, file = line.split(maxsplit=1)
        name = Path(file).name.partition("-")[0]
        python = new_environment(work / Path(file).parent.name / name, borrows=True)
        report = json.loads(cuwheel("doctor", HERE / "wheels" / file, "--python", python, "--json").stdout)
        result: dict[str, Any] = {"file": file, "sha256": sha256, "verdict": report["wheels"][0]["verdict"]}
        if result["verdict"] != "no":
            manifest = python.parent.parent / "manifest.yaml"
            manifest.write_text(json.dumps({"wheels": [{"file": file, "sha256": sha256}]}))
            installed = cuwheel("install", manifest, "--source", HERE / "wheels", "--python", python)
            print(installed.stdout, end="", flush=True)
            smoke = [python, "-I", HERE / f"smoke_{name}.py"]
            result["passed"] = not installed.returncode and not subprocess.run(smoke, cwd=work).returncode
        print(json.dumps(result), flush=True)
        results.append(result)
    out.write_text(json.dumps({**describe_gpu(), "machine": report["machine"], "wheels": results}, indent=2))
    ran = [result["passed"] for result in results if "passed" in result]
    return 0 if ran and all(ran) else 1


def new_environment(directory: Path, borrows: bool) -> Path:
    """`borrows`: it sees this Python's packages behind its own, also those of a virtual environment."""
    venv.create(directory, symlinks=os.name != "nt")
    if borrows:
        (next(directory.glob("[lL]ib/**/site-packages")) / "borrowed.pth").write_text(
            "\n".join(site.getsitepackages())
        )
    return directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def describe_gpu() -> dict[str, str]:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    gpu, driver = subprocess.check_output(query, text=True).splitlines()[0].rsplit(", ", 1)
    return {"gpu": gpu, "driver": driver}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="pack only these recipes' wheels")
    parser.add_argument("--pack", type=Path, metavar="FOLDER")
    parser.add_argument("--dist", type=Path, default=Path("dist"))
    parser.add_argument("--python", default="3.12", help="the version on the GPU's machine")
    parser.add_argument("--out", type=Path, default=Path("gpu-results.json"))
    parser.add_argument("--work", type=Path, help="keep the environments in this directory")
    args = parser.parse_args()
    if args.pack:
        pack(args.pack, args.dist, args.python, args.names)
        return 0
    if not (HERE / "wheels").is_dir() or not shutil.which("nvidia-smi"):
        parser.error("run the copy in a directory made by --pack, on a machine with an NVIDIA driver")
    with tempfile.TemporaryDirectory() as scratch:
        return check((args.work or Path(scratch)).absolute(), args.out)


if __name__ == "__main__":
    sys.exit(main())
