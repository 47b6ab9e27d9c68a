format: 1
name: linux-kernels
description: Attention and splatting kernels, for Linux.
wheels:
  - file: cu128-torch2.7/gsplat-1.5.3+cu128torch2.7-cp310-cp310-manylinux_2_28_x86_64.whl
    sha256: 3f41f9bc391d5f7701f28c8c1d2a5b074b7b80c5dd5b5d957dd5b72193d473d7
    size: 12965749
    recipe: gsplat
    facts:
      label: {cuda: '12.8', torch: '2.7'}
      summary: Python package for differentiable rasterization of gaussians
      requirements: [ninja, numpy, jaxtyping, rich>=12, typing_extensions; python_version < "3.8", 'black[jupyter]==22.3.0;
          extra == "dev"', isort==5.10.1; extra == "dev", pylint==2.13.4; extra == "dev", pytest==7.1.2; extra ==
          "dev", pytest-xdist==2.5.0; extra == "dev", typeguard>=2.13.3; extra == "dev", pyyaml==6.0; extra == "dev",
        build; extra == "dev", twine; extra == "dev", torch==2.7.*, packaging]
      requires_python: '>=3.7'
      license: Apache-2.0 AND MIT
      has_license_text: true
      libraries:
      - path: gsplat/csrc.so
        platform: linux_x86_64
        needed: [libc10.so, libtorch.so, libtorch_cpu.so, libtorch_python.so, libcudart.so.12, libc10_cuda.so, libtorch_cuda.so,
          libstdc++.so.6, libm.so.6, libgcc_s.so.1, libc.so.6]
        rpath: [$ORIGIN/../torch/lib, $ORIGIN/../nvidia/cuda_runtime/lib]
        glibc: '2.14'
        glibcxx: 3.4.21
        cuda: '12'
        torch_abi: full
        cxx11abi: true
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '8.7'
          compression: lz4
          count: 20
      build: {recipe: gsplat, platform: linux_x86_64, python: '3.10', torch: 2.7.0, cuda: '12.8', commercial: true,
        inputs: 995f75bd8dc819d7ebe1511b2f120373d035107b9c67ddd5efc7831a4300f7f7}
  - file: cu128-torch2.7/transformer_engine_torch-1.12.0-cp310-cp310-manylinux_2_28_x86_64.whl
    sha256: dfacb7a88d349e16999e8f6b485864ded32261ba9704c5e3e5bc82971429de51
    size: 2023510
    recipe: transformer_engine_torch
    facts:
      summary: Transformer acceleration library - Torch Lib
      requirements: [torch==2.7.*, transformer-engine==1.12.0, transformer-engine-cu12==1.12.0]
      license: Apache-2.0
      has_license_text: true
      libraries:
      - path: transformer_engine/transformer_engine_torch.cpython-310-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libc10.so, libtorch.so, libtorch_cpu.so, libtorch_python.so, libcudart.so.12, libc10_cuda.so, libtorch_cuda.so,
          libstdc++.so.6, libm.so.6, libgcc_s.so.1, libc.so.6]
        rpath: [$ORIGIN/../torch/lib, $ORIGIN/../nvidia/cuda_runtime/lib]
        glibc: '2.14'
        glibcxx: 3.4.21
        cuda: '12'
        torch_abi: full
        cxx11abi: true
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '8.7'
          compression: lz4
          count: 7
        kernelless:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '8.7'
          compression: lz4
          count: 11
      build: {recipe: transformer_engine_torch, platform: linux_x86_64, python: '3.10', torch: 2.7.0, cuda: '12.8',
        commercial: true, inputs: 7e27e1355cc66511160238cb9e60a5c165150de5ec6a316c3427d330ed040cf8}
  - file: cu128-torch2.7/natten-0.21.0+cu128torch2.7-cp310-cp310-manylinux_2_28_x86_64.whl
    sha256: 79a00fbe1480c2175c143a138046145ca579c626c3fe1361d28422b38100c971
    size: 59883906
    recipe: natten
    facts:
      label: {cuda: '12.8', torch: '2.7'}
      summary: Neighborhood Attention Extension.
      requirements: [torch==2.7.*]
      requires_python: '>=3.9'
      license: MIT AND BSD-3-Clause
      has_license_text: true
      libraries:
      - path: natten/libnatten.cpython-310-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libc10.so, libtorch.so, libtorch_cpu.so, libtorch_python.so, libcudart.so.12, libc10_cuda.so, libtorch_cuda.so,
          librt.so.1, libpthread.so.0, libdl.so.2, libstdc++.so.6, libm.so.6, libgcc_s.so.1, libc.so.6]
        rpath: [$ORIGIN/../torch/lib, $ORIGIN/../nvidia/cuda_runtime/lib]
        glibc: '2.14'
        glibcxx: 3.4.21
        cuda: '12'
        torch_abi: full
        cxx11abi: true
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '8.7'
          compression: lz4
          count: 144
        kernelless:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '8.7'
          compression: lz4
          count: 12
      build: {recipe: natten, platform: linux_x86_64, python: '3.10', torch: 2.7.0, cuda: '12.8', commercial: true,
        inputs: 1929d8c60a16d1ce164afaa973652052afb62b6fb62629c7475aedb1edb0b4e8}
unbuilt:
  - {recipe: flash_attn, platform: linux_x86_64, python: 3.10, torch: 2.7.0, cuda: 12.8}
  - {recipe: fused_ssim, platform: linux_x86_64, python: 3.10, torch: 2.7.0, cuda: 12.8}
