format: 1
name: transformer_engine_torch
version: 1.12.0
license:
  expression: Apache-2.0
  commercial: true
  packages: [transformer_engine]  # the sdist has no licence file; its parent package does
source: {sdist: transformer_engine_torch, sha256: 4a5514913c55158d5812330b139f4158c8297143f4d2feef163c948f75ba1e38}
arch: 8.6+PTX
targets:
  # Its core library, transformer-engine-cu12 1.12.0, exists only for CUDA 12.
  - {platform: linux_x86_64, python: [3.10], torch: 2.7.0, cuda: 12.8}
build:
  memory_per_job: 4 GiB
  cpu_time: 25m
  plain_version: true  # on import, the version must equal those of its two sister packages
  requires: [transformer-engine==1.12.0, transformer-engine-cu12==1.12.0]
  env: {NVTE_NO_LOCAL_VERSION: "1", NVTE_CUDA_ARCHS: "86"}
dependencies:
  add: [transformer-engine==1.12.0, transformer-engine-cu12==1.12.0]
check:
  preload:  # in the order of transformer_engine.common, whose core library does not link the first two
    - nvidia/cudnn/lib/libcudnn.so.9
    - nvidia/cuda_nvrtc/lib/libnvrtc.so.12
    - transformer_engine/libtransformer_engine.so
  modules: [transformer_engine.transformer_engine_torch]
  smoke: |
    import os

    import nvidia.cuda_nvrtc
    import torch

    os.environ["CUDA_HOME"] = nvidia.cuda_nvrtc.__path__[0]  # it looks for NVRTC only in a toolkit
    import transformer_engine.pytorch  # loads the core library and registers the module below
    import transformer_engine_torch

    flag = torch.zeros(1, dtype=torch.int32, device="cuda")
    given = torch.arange(16.0, device="cuda")
    scaled = torch.empty_like(given)
    transformer_engine_torch.multi_tensor_scale(2048, flag, [[given], [scaled]], 2.0)
    torch.testing.assert_close(scaled, given * 2)
