format: 1
name: nvdiffrast
version: 0.4.0
caution: This recipe has never been built. That its commit is the tag v0.4.0 rests on other projects' pins.
license:
  expression: LicenseRef-NVIDIA-Source-Code-1-Way-Commercial  # research and evaluation only
  commercial: false
source:
  git: https://github.com/NVlabs/nvdiffrast
  commit: 253ac4fcea7de5f396371124af597e6cc957bfae
arch: 8.6+PTX
targets:
  - {platform: win_amd64, python: [3.11], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 3 GiB  # an estimate
check:
  modules: [_nvdiffrast_c]
  smoke: |
    import torch
    import nvdiffrast.torch as dr

    corners = torch.tensor([[[-1.0, -1, 0, 1], [1, -1, 0, 1], [-1, 1, 0, 1]]], device="cuda")
    triangles = torch.tensor([[0, 1, 2]], dtype=torch.int32, device="cuda")
    image, _ = dr.rasterize(dr.RasterizeCudaContext(), corners, triangles, resolution=[8, 8])
    covered = image[0, ..., 3] > 0
    assert covered[0, 0] and not covered[7, 7]
