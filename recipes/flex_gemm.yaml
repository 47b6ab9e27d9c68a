format: 1
name: flex_gemm
version: 0.0.1
caution: >
  This recipe has never been built, and its commit is in doubt: it is reported as the head of 2025-12-20,
  but the version that it declares was not seen. Later commits build 1.0.0, which the gate would refuse.
license: {expression: MIT, commercial: true}
source:
  git: https://github.com/JeffreyXiang/FlexGEMM
  commit: 8b9afa2d56f667b709ccd761d0bd7aab48bdd7cf
arch: 8.6+PTX
targets:
  - {platform: win_amd64, python: [3.11], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 3 GiB  # an estimate
  env: {BUILD_TARGET: cuda}
dependencies:
  add:
    - filelock
    - triton>=3.2; sys_platform == "linux"
    - triton-windows>=3.3,<3.4; sys_platform == "win32"  # reported as the release for torch 2.7
check:
  modules: [flex_gemm.kernels.cuda]
  smoke: |
    import torch
    from flex_gemm.ops.grid_sample import grid_sample_3d

    features = torch.tensor([[1.0, 2, 3, 4]], device="cuda")
    voxels = torch.zeros(1, 4, dtype=torch.int32, device="cuda")
    grid = torch.full((1, 1, 3), 0.25, device="cuda")
    out = grid_sample_3d(features, voxels, torch.Size([1, 4, 2, 2, 2]), grid, mode="nearest")
    torch.testing.assert_close(out.flatten(), features[0])
