"""Install popular GPU packages by name, and import the GPU part of each that is not refused.

    .venv/bin/python -m scripts.try_packages ENV... [--only NAME]...

Each ENV is a virtual environment on Linux with a torch and NumPy. It is copied by hard links for each
package, and not changed. Only the package index is searched, for an H100. With no GPU, put NVIDIA's stubs of
libcuda.so.1 and libnvidia-ml.so.1 on LD_LIBRARY_PATH. Refusals are printed, to be read. The exit status is 1
if an import fails.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

IMPORTS = {
    "torchvision": "import torchvision; assert torchvision.extension._has_ops(); torch.ops.torchvision.nms",
    "torchaudio": "from torchaudio.functional import lfilter; lfilter(*torch.rand(3, 4))",
    "torchcodec": "from torchcodec.decoders import VideoDecoder",
    "xformers": "from xformers.ops import memory_efficient_attention",
    "bitsandbytes": "import bitsandbytes.nn, bitsandbytes.cextension",
    "flash-attn": "import flash_attn_2_cuda",
    "deepspeed": "import deepspeed; from deepspeed.ops.adam import FusedAdam",
    "torchao": "import torchao.quantization",
    "mamba-ssm": "import selective_scan_cuda",
    "causal-conv1d": "import causal_conv1d_cuda",
    "natten": "import natten; assert natten.HAS_LIBNATTEN",
    "gsplat": "from gsplat import csrc",
    "sageattention": "from sageattention import sageattn",
    "cupy-cuda12x": "import cupy._core",
    "cupy-cuda13x": "import cupy._core",
    "onnxruntime-gpu": "import onnxruntime; assert 'CUDA' in str(onnxruntime.get_available_providers())",
    "flashinfer-python": "import flashinfer",
    "fbgemm-gpu": "import fbgemm_gpu; torch.ops.fbgemm.asynchronous_complete_cumsum",
    "liger-kernel": "import liger_kernel.ops.rms_norm",
    "auto-gptq": "import autogptq_cuda_256",
    "autoawq-kernels": "import awq_ext",
    "torch-scatter": "import torch_scatter; torch.ops.torch_scatter.scatter_max",
    "pytorch3d": "from pytorch3d import _C",
    "kaolin": "from kaolin import _C",
    "mmcv": "import mmcv.ops",
    "transformer-engine": "import transformer_engine",
    "difflogic": "import difflogic_cuda",
    "warp-lang": "import warp; warp.init()",
    "exllamav2": "import exllamav2_ext",
    "nerfacc": "from nerfacc import csrc",
}


def attempt(name: str, original: Path, work: Path) -> tuple[str, str]:
    """The result, and what was said."""
    shutil.rmtree(env := work / "env", ignore_errors=True)
    shutil.copytree(original, env, symlinks=True, copy_function=os.link)
    install = ["install", name, "--python", env, "--machine", work / "gpu.yaml", "--link-mode", "hardlink"]
    steps = {
        "refused": [sys.executable, "-m", "cuwheel", *install],
        "FAILS": [env / "bin/python", "-c", f"import torch; {IMPORTS[name]}"],
    }
    variables = os.environ | {"CUWHEEL_CHANNELS": str(work / "channels.yaml")}
    for failure, command in steps.items():
        done = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            return failure, done.stderr[
                done.stderr.rfind("error: ") :
            ] if failure == "refused" else done.stderr[-300:]
    return "imports", ""


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("environments", nargs="+", metavar="ENV", type=Path)
    parser.add_argument("--only", action="append", choices=IMPORTS, metavar="NAME")
    args, counts = parser.parse_args(), Counter[str]()
    with tempfile.TemporaryDirectory(dir=args.environments[0].absolute().parent) as directory:
        Path(directory, "channels.yaml").write_text("channels: []\n")
        Path(directory, "gpu.yaml").write_text("gpus: [9.0]\ndriver_cuda: '13.2'\n")
        for package in args.only or IMPORTS:
            for environment in args.environments:
                result, said = attempt(package, environment, Path(directory))
                counts[result] += 1
                print(
                    f"{result:<8}{package} in {environment}\n{textwrap.indent(said, '    ')}".rstrip(),
                    flush=True,
                )
    print(dict(counts))
    sys.exit("FAILS" in counts)
