format: 1
name: trellis2
description: The CUDA extensions of TRELLIS.2, for Windows.
unbuilt:
  - {recipe: cumesh, platform: win_amd64, python: 3.11, torch: 2.7.0, cuda: 12.8}
  - {recipe: flex_gemm, platform: win_amd64, python: 3.11, torch: 2.7.0, cuda: 12.8}
  - {recipe: nvdiffrast, platform: win_amd64, python: 3.11, torch: 2.7.0, cuda: 12.8}
  - {recipe: nvdiffrec_render, platform: win_amd64, python: 3.11, torch: 2.7.0, cuda: 12.8}
  - {recipe: o_voxel, platform: win_amd64, python: 3.11, torch: 2.7.0, cuda: 12.8}
