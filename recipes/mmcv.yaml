format: 1
name: mmcv
version: 2.2.0
license:
  expression: Apache-2.0 AND LicenseRef-NVIDIA-Source-Code-License
  commercial: false  # five of its operations, which LICENSES.md lists, are NVIDIA's
  files: [LICENSES.md]
source: {sdist: mmcv, sha256: ac479247e808d8802f89eadf04d4118de86bdfe81361ec5aed0cc1bf731c67c9}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 2.4 GiB
  network: false
  requires: ["setuptools<82", psutil]  # setup.py imports pkg_resources
  env: {FORCE_CUDA: "1"}
check:
  modules: [mmcv._ext]
  smoke: |
    import torch
    from mmcv.ops import bbox_overlaps

    torch.manual_seed(0)
    corners = torch.rand(20, 2, device="cuda") * 10
    boxes = torch.cat([corners, corners + 1 + torch.rand(20, 2, device="cuda") * 5], 1)
    sides = torch.minimum(boxes[:, None, 2:], boxes[:, 2:]) - torch.maximum(boxes[:, None, :2], boxes[:, :2])
    shared, areas = sides.clamp(min=0).prod(-1), (boxes[:, 2:] - boxes[:, :2]).prod(-1)
    torch.testing.assert_close(bbox_overlaps(boxes, boxes), shared / (areas[:, None] + areas - shared))
