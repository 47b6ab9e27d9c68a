format: 1
name: linux-kernels
description: Attention and splatting kernels, for Linux.
wheels:
  - file: cu128-torch2.7/gsplat-1.5.3+cu128torch2.7-cp310-cp310-manylinux_2_28_x86_64.whl
    sha256: a02cfd0406c627b2d4e894691da4df9c04b96a58183e4ab345d6c26e6809061c
    size: 12965775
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
        inputs: 15a7c312a051b70437fb3c41a3ce8419a0bc76dd992cba97c26bb9330671c234}
  - file: cu128-torch2.7/transformer_engine_torch-1.12.0-cp310-cp310-manylinux_2_28_x86_64.whl
    sha256: be648bccbe3c3fbc93f2e08f2917aa3158cc785ace65db3a2b1e2967a6450b32
    size: 2023828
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
        commercial: true, inputs: 9d654197d80cbf7c832c64ea441cd50d7298e58b886448f940616df4a5ff3dac}
  - file: cu128-torch2.7/natten-0.21.0+cu128torch2.7-cp310-cp310-manylinux_2_28_x86_64.whl
    sha256: a381eea639dacaf1462a2f0d513b27481269bad14daa6071ddbbe84d1b3a7ade
    size: 59884065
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
        inputs: 355f14b8c38329a4d657b45bff970e287c960fd918663da3d68917636e8c3b53}
  - file: cu128-torch2.7/flash_attn-2.7.4.post1+cu128torch2.7-cp310-cp310-manylinux_2_28_x86_64.whl
    sha256: d201b9fb9122beaf8dfd417ef627da24c7f7a1542a65c60fe0e8c45109f301ea
    size: 243757363
    recipe: flash_attn
    facts:
      label: {cuda: '12.8', torch: '2.7'}
      summary: 'Flash Attention: Fast and Memory-Efficient Exact Attention'
      requirements: [einops, torch==2.7.*]
      requires_python: '>=3.9'
      license: BSD-3-Clause
      has_license_text: true
      libraries:
      - path: flash_attn_2_cuda.cpython-310-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libc10.so, libtorch.so, libtorch_cpu.so, libtorch_python.so, libcudart.so.12, libc10_cuda.so, libtorch_cuda.so,
          libstdc++.so.6, libm.so.6, libgcc_s.so.1, libc.so.6]
        rpath: [$ORIGIN/torch/lib, $ORIGIN/nvidia/cuda_runtime/lib]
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
          count: 84
      build: {recipe: flash_attn, platform: linux_x86_64, python: '3.10', torch: 2.7.0, cuda: '12.8', commercial: true,
        inputs: 4ea6397f156baaa4a1a8a19142dd740aae72767425d275d5f18059ca00caa101}
unbuilt:
  - {recipe: fused_ssim, platform: linux_x86_64, python: 3.10, torch: 2.7.0, cuda: 12.8}
