format: 1
name: fused_ssim
version: 0.0.0  # setup.py sets none at this commit; later ones say 1.0.0 and need torch 2.10
caution: This recipe has never been built. Its licence is reported as MIT, and was not read.
license: {expression: MIT, commercial: true}
source:
  git: https://github.com/rahul-goel/fused-ssim
  commit: 06639467f158a30e830f712319e730a9bc2b5033
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.10], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 3 GiB  # an estimate: what a unit that includes torch's headers takes
  env: {CUDA_ARCHITECTURES: "86"}  # or setup.py looks for a GPU
check:
  modules: [fused_ssim_cuda]
  smoke: |
    import torch
    import fused_ssim_cuda  # some revisions import it only when they see a GPU
    from fused_ssim import fused_ssim

    torch.manual_seed(0)
    one, other = torch.rand(2, 1, 3, 32, 32, device="cuda")
    assert abs(fused_ssim(one, one).item() - 1) < 1e-4
    assert fused_ssim(one, other).item() < 0.5
