format: 1
name: cumesh
version: "1.0"  # this fork's; the original, JeffreyXiang/CuMesh, builds 0.0.1
caution: >
  This recipe has never been built, and both of its commits come from other people's reports. An open
  upstream issue reports parse errors in cubvh's spcumc.cuh with MSVC and CUDA 12.8, and CUDA 13.2 is
  said to need a patch for CUB.
license:
  # The vendored cubvh carries NVIDIA's licence for instant-ngp: research and evaluation only. MPL is Eigen's.
  expression: MIT AND MPL-2.0 AND LicenseRef-NVIDIA-Source-Code
  commercial: false
source:
  git: https://github.com/visualbruno/CuMesh
  commit: d10e54c30ddd03d11472c1431693f985501c7966
  extras:
    - git: https://gitlab.com/libeigen/eigen  # the fork vendors cubvh without it
      commit: 3147391d946bb4b6c68edd901f2add6ac1f31f8c
      into: third_party/cubvh/third_party/eigen
arch: 8.6+PTX
targets:
  - {platform: win_amd64, python: [3.11], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 4 GiB  # an estimate
  env: {BUILD_TARGET: cuda}
dependencies:
  add: [tqdm]
check:
  modules: [cumesh._C, cumesh._cubvh]  # the name of the third, for xatlas, varies by revision
  smoke: |
    import torch
    import cumesh

    mesh = cumesh.CuMesh()
    corners = torch.tensor([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]], device="cuda")
    mesh.init(corners, torch.tensor([[0, 1, 2]], dtype=torch.int32, device="cuda"))
    mesh.compute_face_normals()
    torch.testing.assert_close(mesh.read_face_normals().abs().cpu(), torch.tensor([[0.0, 0, 1]]))
