# cuwheel's own small torch extension, which shows that each torch's toolchain works. Its source is in
# torch_saxpy/. Its targets' locks serve every other recipe too.
format: 1
name: torch_saxpy
version: 1.0.0
license: {expression: MIT, commercial: true}
source: {path: torch_saxpy}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: ">=2.6"}  # each with its CUDA on the package index
  - {platform: linux_aarch64, python: [3.12], torch: ">=2.11"}  # the index's earlier ones for Arm have no CUDA
build: {prune_headers: true, memory_per_job: 2 GiB, network: false}
check:
  modules: [torch_saxpy]
  smoke: |
    import torch
    from torch_saxpy import saxpy

    x, y = torch.randn(2, 1000, device="cuda")
    torch.testing.assert_close(saxpy(3, x, y), 3 * x + y)
