format: 1
name: nvdiffrec_render
version: 0.0.0  # setup.py sets none
caution: >
  This recipe has never been built. Its commit, on the branch renderutils, rests on other projects' pins,
  and the fork's own licence file was not seen.
license:
  expression: LicenseRef-NVIDIA-Source-Code  # NVlabs/nvdiffrec's, which binds forks: research and evaluation only
  commercial: false
source:
  git: https://github.com/JeffreyXiang/nvdiffrec
  commit: b296927cc7fd01c2ac1087c8065c4d7248f72da4
arch: 8.6+PTX
targets:
  - {platform: win_amd64, python: [3.11], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 3 GiB  # an estimate
dependencies:
  add: [numpy, nvdiffrast==0.4.0]  # it declares nothing
check:
  modules: [nvdiffrec_render.renderutils._C]
  smoke: |
    import math

    import torch
    from nvdiffrec_render.renderutils.ops import lambert

    up = torch.tensor([0.0, 0, 1], device="cuda").repeat(1, 4, 4, 1)
    lit = lambert(up, up)
    torch.testing.assert_close(lit, torch.full_like(lit, 1 / math.pi))
