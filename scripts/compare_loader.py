"""Compare `cuwheel doctor` with the real dynamic loader, on real wheels beside real builds of torch.

    python scripts/compare_loader.py CASES.json --work DIR --python python3.12 [--before] [--only TEXT]

A case has a `requirement` and a `torch`, which may be null. Each gets an environment with that torch,
the wheel, and those of its dependencies that can be had beside it. Then the package is imported and each
of its libraries is loaded. That runs the packages' code, so use a machine that you can throw away.

A case may list the `right` verdicts. Otherwise they follow from what the loader did. With --before, `doctor`
also judges the wheel file where only torch is installed. What packages expect of the system, such as a driver
or FFmpeg, is for you to put on LD_LIBRARY_PATH.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from packaging.requirements import Requirement
from uv import find_uv_bin

from cuwheel.core.files import sha256_of
from cuwheel.wheel.read import read_wheel

LOADER_ERROR = re.compile(
    r"cannot open shared object|undefined symbol|version `.*' not found|_ARRAY_API|crashed"
)
PROBE = """
import ctypes, importlib, importlib.metadata, json, os, sys, sysconfig

name, libraries, is_imported = json.load(sys.stdin)
site, found = sysconfig.get_path("platlib"), {"import": None, "libraries": {}}
if importlib.util.find_spec("torch"):
    import torch
files = [each.parts for each in importlib.metadata.files(name)]
packages = sorted({parts[0] for parts in files if parts[1:] == ("__init__.py",)})
packages = [each for each in packages if name.startswith(each.lower())] or packages[:1]
for package in packages if is_imported else ():
    try:
        importlib.import_module(package)
    except BaseException as error:
        causes = [error]
        while causes[-1].__context__:
            causes.append(causes[-1].__context__)
        found["import"] = " <- ".join(map(repr, causes))
for library in libraries:
    read, write = os.pipe()
    if not os.fork():
        try:
            ctypes.CDLL(os.path.join(site, library))
        except OSError as error:
            os.write(write, str(error).replace(site + "/", "").encode()[:4000])
        os._exit(0)
    os.close(write)
    found["libraries"][library] = os.read(read, 4000).decode() or None
    os.close(read)
print("\\nRESULT", json.dumps(found), flush=True)
os._exit(0)
"""


def run(*command, check=True, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    if check and done.returncode:
        raise RuntimeError(f"{command[:3]} failed:\n{done.stderr[-1000:]}")
    return done


def uv_pip(python, *arguments, check=True):
    return run(find_uv_bin(), "pip", *arguments, "--python", python, check=check)


def make_environment(case, args):
    """Bring the environment of this torch back to torch alone. Some of NVIDIA's overwrite each other."""
    root = args.work / f"torch-{case['torch']}"
    python, frozen = root / "bin" / "python", root / "frozen.txt"
    if not frozen.exists():
        shutil.rmtree(root, ignore_errors=True)
        run(find_uv_bin(), "venv", "--python", args.python, root)
        uv_pip(python, "install", f"torch=={case['torch'].partition('+')[0]}" if case["torch"] else "pip")
        frozen.write_text(uv_pip(python, "freeze").stdout)
    again = [f"--reinstall-package={name}" for name in re.findall(r"(nvidia-.*)==", frozen.read_text())]
    if re.search(r"- nvidia-(nccl|cudnn|cusparselt|nvshmem)-cu", uv_pip(python, "sync", frozen).stderr):
        uv_pip(python, "sync", frozen, *again)
    return python


def fetch(case, python, args):
    directory = args.work / "wheels" / case["requirement"]
    if not any(directory.glob("*.whl")):
        pip = [sys.executable, "-m", "pip", "--python", python]
        run(*pip, "download", "--no-deps", "--only-binary=:all:", "--dest", directory, case["requirement"])
    (wheel,) = directory.glob("*.whl")
    if case.get("sha256") not in (None, sha256_of(wheel)):
        raise RuntimeError(f"{wheel.name} does not have the hash of the case")
    return wheel


def install(wheel, facts, python, args):
    """Install the wheel, and each dependency that leaves torch and its libraries as they are."""
    held = args.work / "held.txt"
    frozen = uv_pip(python, "freeze").stdout.splitlines()
    held.write_text("\n".join(line for line in frozen if re.match(r"torch=|triton|nvidia-|cuda-", line)))
    lines = [line for line in facts.requirements if "extra" not in str(Requirement(line).marker)]
    lines = [line for line in lines if Requirement(line).name.lower() != "torch"]
    command = ["install", "--only-binary=:all:", "--constraint", held]
    if lines and uv_pip(python, *command, *lines, check=False).returncode:
        for line in lines:
            uv_pip(python, *command, line, check=False)
    uv_pip(python, "install", "--no-deps", wheel)


def ask_doctor(python, facts, *targets):
    done = run(sys.executable, "-m", "cuwheel", "doctor", "--json", "--python", python, *targets, check=False)
    try:
        wheels = json.loads(done.stdout)["wheels"]
    except ValueError:
        raise RuntimeError(f"doctor failed:\n{done.stderr[-1000:]}") from None
    ours = (each for each in wheels if each["file"].lower().startswith(f"{facts.name}-"))
    return next(ours, {"verdict": "ok (not listed)", "problems": []})


def ask_loader(python, facts):
    """If the import crashes, the libraries are loaded without it."""
    for is_imported in (True, False):
        question = json.dumps([facts.name, [each.path for each in facts.libraries], is_imported])
        done = run(python, "-I", "-c", PROBE, input=question, timeout=900, check=not is_imported)
        if not done.returncode:
            break
    return json.loads(done.stdout.rpartition("\nRESULT")[2]) | ({} if is_imported else {"import": "crashed"})


def right_verdicts(facts, loaded):
    """`no` if the import fails in the loader, or most kernels do, or all that uses CUDA does.

    Of libraries whose paths differ only in digits, one is enough. The driver's may be absent.
    """
    failed = {path for path, error in loaded["libraries"].items() if error}
    served = {re.sub(r"\d+", "", path) for path in loaded["libraries"].keys() - failed}
    spare = {path for path in failed if re.sub(r"\d+", "", path) in served}
    own = [each for each in facts.libraries if each.uses_cuda and not each.bundled and each.path not in spare]
    kernels = {each.path: sum(code.count for code in each.fatbins) for each in own}
    error = loaded["import"] or ""
    if (LOADER_ERROR.search(error) and "libnvidia-" not in error) or (own and failed >= kernels.keys()):
        return ["no"]
    is_lost = not served and any(each.uses_cuda for each in facts.libraries)
    if is_lost or sum(kernels.get(path, 0) for path in failed) * 2 > sum(kernels.values()):
        return ["no"]
    return ["ok", "partial"] if failed else ["ok"]


def compare(case, args):
    python = make_environment(case, args)
    wheel = fetch(case, python, args)
    facts = read_wheel(wheel)
    answers = {"before": ask_doctor(python, facts, wheel)} if args.before else {}
    install(wheel, facts, python, args)
    answers["installed"] = ask_doctor(python, facts, "--offline")
    loaded = ask_loader(python, facts)
    right = case.get("right") or right_verdicts(facts, loaded)
    levels = {when: re.sub("native|jit", "ok", each["verdict"]) for when, each in answers.items()}
    agrees = all(level.split()[0] in right for level in levels.values())
    print(f"{'agrees ' if agrees else 'DIFFERS'} {case['requirement']}, torch {case['torch']}: {levels}")
    if args.verbose or not agrees:
        print(f"  right: {right}\n  import: {str(loaded['import'])[:400]}")
        for path, error in [each for each in loaded["libraries"].items() if each[1]][:8]:
            print(f"  loader: {path}: {error[:200]}")
        problems = (each for answer in answers.values() for each in answer["problems"])
        for line in {f"{each['code']}: {each['message']}"[:400] for each in problems}:
            print(f"  doctor: {line}")
    return agrees


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="for wheels and environments; tens of GB")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--before", action="store_true")
    parser.add_argument("--only", metavar="PATTERN", default="", help="the requirements that match it")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    os.environ.setdefault("UV_CACHE_DIR", str(args.work / "uv"))
    results = []
    for case in json.loads(args.cases.read_bytes()):
        if re.search(args.only, case["requirement"]):
            try:
                results.append(compare(case, args))
            except (RuntimeError, subprocess.TimeoutExpired) as error:
                print(f"FAILED  {case['requirement']}: {error}")
                results.append(False)
    print(f"doctor agrees with the loader in {sum(results)} of {len(results)} cases.")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
