format: 1
name: torch_sparse
version: 0.6.18
license: {expression: MIT AND Apache-2.0, commercial: true}  # Apache-2.0 is parallel-hashmap's
source: {sdist: torch_sparse, sha256: 2f14c510a6e93f404c6ea357210615b3c15a71731f9dbd86f25434e34fb5a741}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 2 GiB
  network: false
  env: {FORCE_ONLY_CUDA: "1"}  # the CUDA libraries hold the CPU code too
dependencies:
  add: [torch-scatter]  # imported but not declared
check:
  libraries: [torch_sparse/_*_cuda*]  # torch.ops loads them; they are not modules
  smoke: |
    import importlib.util
    from pathlib import Path

    import torch

    # Only the library is loaded, as the package itself imports torch_scatter.
    directory = Path(importlib.util.find_spec("torch_sparse").origin).parent
    torch.ops.load_library(str(next(directory.glob("_spmm_cuda*"))))

    torch.manual_seed(0)
    dense = torch.randn(40, 30, device="cuda") * (torch.rand(40, 30, device="cuda") < 0.2)
    other = torch.randn(30, 16, device="cuda")
    csr = dense.to_sparse_csr()
    parts = csr.crow_indices(), csr.col_indices(), csr.values()
    torch.testing.assert_close(torch.ops.torch_sparse.spmm_sum(None, *parts, None, None, other), dense @ other)
