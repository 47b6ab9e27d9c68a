format: 1
name: chamferdist
version: 1.0.3
license: {expression: MIT AND BSD-3-Clause, commercial: true}  # BSD-3-Clause is PyTorch3D's
source: {sdist: chamferdist, sha256: ac9d3a723329d230bcdd5ee8a01f13632ebae31b2ae221116579637ed57a4567}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 2 GiB
  network: false
  env: {FORCE_CUDA: "1"}
check:
  modules: [chamferdist._C]
  smoke: |
    import torch
    from chamferdist import ChamferDistance

    torch.manual_seed(0)
    source = torch.randn(2, 100, 3, device="cuda", requires_grad=True)
    target = torch.randn(2, 80, 3, device="cuda")
    distance = ChamferDistance()(source, target)
    plain = (source[:, :, None] - target[:, None]).square().sum(-1).amin(2).sum(1).mean()
    torch.testing.assert_close(distance, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each, source) for each in (distance, plain)))
