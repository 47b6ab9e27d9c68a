"""Time gsplat's first training step with and without `cuwheel warm`, on a GPU that needs JIT for it.

    python benchmarks/bench_warm.py --python ENVIRONMENT/bin/python

Each figure comes from a new process. The driver's cache is a new directory for each half.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

STEP = """
import time, torch, gsplat
torch.manual_seed(0)
means, scales, colours = (torch.rand(10_000, 3, device="cuda", requires_grad=True) for _ in range(3))
quats, opacities = torch.rand(10_000, 4, device="cuda"), torch.rand(10_000, device="cuda")
view, lens = torch.eye(4, device="cuda"), torch.tensor([[300.0, 0, 0], [0, 300, 0], [0, 0, 1]], device="cuda")
view[2, 3] = 2
torch.cuda.synchronize()
started = time.perf_counter()
camera = view[None], lens[None], 256, 256
image, _, _ = gsplat.rasterization(means, quats, scales / 50, opacities, colours, *camera)
image.square().mean().backward()
assert means.grad.abs().sum() > 0
print(time.perf_counter() - started)
"""
ROUNDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--python", required=True, help="one that has gsplat and torch")
    python = parser.parse_args().python

    def step() -> float:
        return float(subprocess.check_output([python, "-c", STEP]))

    with tempfile.TemporaryDirectory() as os.environ["CUDA_CACHE_PATH"]:
        print(f"first step, not warmed: {step():.2f} s")
        print(f"in a second process: {step():.2f} s")
    with tempfile.TemporaryDirectory() as warmed:
        os.environ["CUDA_CACHE_PATH"] = warmed
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "cuwheel", "warm", "gsplat", "--python", python], check=True)
        print(f"cuwheel warm: {time.perf_counter() - started:.1f} s")
        pairs = []
        for _ in range(ROUNDS):
            # A copy for each round, so that each of its first steps meets the cache as `warm` left it.
            with tempfile.TemporaryDirectory() as os.environ["CUDA_CACHE_PATH"]:
                shutil.copytree(warmed, os.environ["CUDA_CACHE_PATH"], dirs_exist_ok=True)
                pairs.append((step(), step()))
    print("warmed, first and second process:", ", ".join(f"{a:.2f} and {b:.2f} s" for a, b in pairs))
    first, second = map(statistics.median, zip(*pairs, strict=True))
    print(f"medians: {first:.2f} and {second:.2f} s, a ratio of {first / second:.2f}")


if __name__ == "__main__":
    main()
