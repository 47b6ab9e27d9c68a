"""Time `cuwheel run -- true`, and one JIT module in two environments.

    .venv/bin/python -m benchmarks.bench_run ENV OTHER_ENV

Both environments have the same torch. The toolchain is fetched first, and the module is new in each run.
While `run -- true` is timed, every proxy variable names a closed port.
"""

import argparse
import compileall
import os
import tempfile
from pathlib import Path

from benchmarks.bench_install import CUWHEEL, measure, median

LOAD = """
from torch.utils.cpp_extension import load_inline
kernel = '''
__global__ void add(float *values) { values[threadIdx.x] += %d; }
torch::Tensor plus(torch::Tensor x) { add<<<1, x.numel()>>>(x.data_ptr<float>()); return x; }
'''
load_inline("bench", "torch::Tensor plus(torch::Tensor x);", kernel, functions=["plus"])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("environments", nargs=2, type=Path, metavar="ENV")
    args = parser.parse_args()
    for package in ("provisioner", "builder"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    runs = [[*CUWHEEL, "run", "--python", environment, "--"] for environment in args.environments]
    env = dict(os.environ)
    for run in runs:
        measure([*run, "true"], env)
    offline = env | dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), "http://127.0.0.1:9")
    print(f"run -- true         {median([measure([*runs[0], 'true'], offline) for _ in range(11)])}")
    code = LOAD % int.from_bytes(os.urandom(3), "big")
    for which, run in zip(("first", "second"), runs, strict=True):
        with tempfile.TemporaryDirectory() as directory:
            cost = measure([*run, "python", "-c", code], offline | {"TORCH_EXTENSIONS_DIR": directory})
        print(f"{which + ' environment':<20}{cost}", flush=True)


if __name__ == "__main__":
    main()
