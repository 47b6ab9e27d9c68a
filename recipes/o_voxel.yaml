format: 1
name: o_voxel
version: 0.0.1
caution: >
  This recipe has never been built. It takes a fork that is reported to compile with MSVC, which
  microsoft/TRELLIS.2 does not without its pull request 107. The package imports nvdiffrast and cumesh,
  which are not for commercial use.
license: {expression: MIT AND MPL-2.0, commercial: true}  # MPL is Eigen's
source:
  git: https://github.com/visualbruno/TRELLIS.2
  commit: 65d1e13b4a92296036044df0633242bb9e95abf6
  submodules: true  # Eigen
  subdirectory: o-voxel
arch: 8.6+PTX
targets:
  - {platform: win_amd64, python: [3.11], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 4 GiB  # an estimate
  env: {BUILD_TARGET: cuda}
dependencies:
  add:
    # In place of upstream's git URLs. The package index's cumesh 0.1.0 is another author's stub.
    - cumesh==1.0
    - flex_gemm==0.0.1
    # Imported but not declared.
    - nvdiffrast==0.4.0
    - opencv-python-headless
    - pillow
check:
  modules: [o_voxel._C]
  smoke: |
    import torch
    from o_voxel.serialize import encode_seq

    voxels = torch.tensor([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], dtype=torch.int32, device="cuda")
    assert sorted(encode_seq(voxels).tolist()) == [0, 1, 2, 4]
