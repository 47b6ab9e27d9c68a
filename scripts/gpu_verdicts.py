"""Check cuwheel's verdicts against what a real GPU does.

    python scripts/gpu_verdicts.py build DIR --nvcc NVCC --newer-nvcc NVCC    # anywhere
    python scripts/gpu_verdicts.py run DIR                                    # on the GPU

`build` makes a wheel for each mix of device code. `run` asks `cuwheel doctor` about each, then launches its
kernel in a fresh process. A wheel must run if and only if it fits, and use PTX if and only if it is `jit`.
The newer nvcc should be newer than the GPU's driver.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SOURCE = """
__global__ void answer(int *out) { *out = 42; }

extern "C" int launch() {
    int *device, host = 0, status = cudaMalloc(&device, sizeof host);
    if (!status) { answer<<<1, 1>>>(device); status = cudaGetLastError(); }
    if (!status) status = cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
    return status ? status : host == 42 ? 0 : -1;
}
"""
MIXES = {
    "sm86": "compute_86,code=sm_86",
    "sm86_ptx": "compute_86,code=sm_86 compute_86,code=compute_86",
    "sm86_ptx_newer": "compute_86,code=sm_86 compute_86,code=compute_86",
    "sm90_newer": "compute_90,code=sm_90",
    "sm90a": "compute_90a,code=sm_90a",
    "ptx90a": "compute_90a,code=compute_90a",
    "sm100_ptx": "compute_100,code=sm_100 compute_100,code=compute_100",
    "sm120_ptx75": "compute_120,code=sm_120 compute_75,code=compute_75",
}
NO_JIT, ONLY_JIT = "CUDA_DISABLE_PTX_JIT", "CUDA_FORCE_PTX_JIT"
TRIALS = [*((mix, "") for mix in MIXES), ("sm86_ptx", NO_JIT), ("sm90a", ONLY_JIT)]
LAUNCH = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).launch())"


def build(directory: Path, nvcc: str, newer_nvcc: str) -> int:
    sys.path.insert(0, str(Path(__file__).parent.parent))
    from tests.support.wheels import make_wheel

    with tempfile.TemporaryDirectory() as scratch:
        source, library = Path(scratch, "answer.cu"), Path(scratch, "answer.so")
        source.write_text(SOURCE)
        for mix, targets in MIXES.items():
            compiler = newer_nvcc if mix.endswith("_newer") else nvcc
            flags = [f"-gencode=arch={target}" for target in targets.split()]
            subprocess.run(
                [compiler, "-shared", "-Xcompiler=-fPIC", *flags, source, "-o", library], check=True
            )
            make_wheel(
                directory, mix, tag="py3-none-linux_x86_64", libraries={"answer.so": library.read_bytes()}
            )
    return 0


def run(directory: Path) -> int:
    print("| Device code | Variable | Verdict | CUDA status | Agrees |\n|---|---|---|---|---|")
    agreed = []
    for mix, variable in TRIALS:
        wheel = next(directory.glob(f"{mix}-*.whl"))
        report = json.loads(_python(variable, "-m", "cuwheel", "doctor", wheel, "--json"))
        verdict = report["wheels"][0]
        status = _launch(wheel, variable)
        happened = "no" if status else "jit" if _launch(wheel, NO_JIT) else "native"
        agreed.append(verdict["verdict"] == happened)
        said = " ".join([verdict["verdict"], *(problem["code"] for problem in verdict["problems"])])
        print(f"| {mix} | {variable} | {said} | {status} ({happened}) | {agreed[-1]} |")
    print(json.dumps(report["machine"]))
    return 0 if all(agreed) else 1


def _launch(wheel: Path, variable: str) -> int:
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(wheel) as archive:
        return int(_python(variable, "-c", LAUNCH, archive.extract("answer.so", scratch)))


def _python(variable: str, *words: str | Path) -> str:
    env = os.environ | {"CUDA_CACHE_DISABLE": "1"} | ({variable: "1"} if variable else {})
    return subprocess.run([sys.executable, *words], env=env, stdout=subprocess.PIPE, text=True).stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--newer-nvcc", default="nvcc")
    args = parser.parse_args()
    return build(args.directory, args.nvcc, args.newer_nvcc) if args.step == "build" else run(args.directory)


if __name__ == "__main__":
    sys.exit(main())
