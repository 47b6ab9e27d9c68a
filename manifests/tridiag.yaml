format: 1
name: tridiag
description: cuwheel's own example. `cuwheel build --manifest tridiag` gives these very bytes.
wheels:
  - file: cu130/tridiag-1.0.0+cu130-cp312-cp312-manylinux_2_28_x86_64.whl
    sha256: 48caed8252d29b4b0ee95c1cf2584504cf2043f633c26964a187239cb9f0fabd
    size: 677820
    recipe: tridiag
    facts:
      label: {cuda: '13.0'}
      summary: Batched tridiagonal solves and CSR products on the GPU, for any array library
      requirements: ['nvidia-cusparse>=12.6,<13']
      requires_python: '>=3.10'
      license: MIT
      has_license_text: true
      libraries:
      - path: tridiag/_native.cpython-312-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libcusparse.so.12, libdl.so.2, libpthread.so.0, librt.so.1, libm.so.6, libgcc_s.so.1, libc.so.6,
          ld-linux-x86-64.so.2]
        rpath: [$ORIGIN/../nvidia/cu13/lib]
        glibc: '2.17'
        cuda: '13'
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '9.0'
          compression: zstd
          count: 1
      build: {recipe: tridiag, platform: linux_x86_64, python: '3.12', cuda: '13.0', commercial: true, inputs: d39a64d39840f34641f7081ac9fec16144f7810c98abe2d582abfc705158999e}
  - file: cu130/tridiag-1.0.0+cu130-cp310-cp310-manylinux_2_28_x86_64.whl
    sha256: 68f13703fc2b386bf75736665eb66293d9d50b10ddd5201959728e5bc1ae7101
    size: 677768
    recipe: tridiag
    facts:
      label: {cuda: '13.0'}
      summary: Batched tridiagonal solves and CSR products on the GPU, for any array library
      requirements: ['nvidia-cusparse>=12.6,<13']
      requires_python: '>=3.10'
      license: MIT
      has_license_text: true
      libraries:
      - path: tridiag/_native.cpython-310-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libcusparse.so.12, libdl.so.2, libpthread.so.0, librt.so.1, libm.so.6, libgcc_s.so.1, libc.so.6,
          ld-linux-x86-64.so.2]
        rpath: [$ORIGIN/../nvidia/cu13/lib]
        glibc: '2.17'
        cuda: '13'
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '9.0'
          compression: zstd
          count: 1
      build: {recipe: tridiag, platform: linux_x86_64, python: '3.10', cuda: '13.0', commercial: true, inputs: 02e1588b22c224dbfb13fa5d5eb2794139517371691ee871c9000e7cd6301152}
  - file: cu130/tridiag-1.0.0+cu130-cp311-cp311-manylinux_2_28_x86_64.whl
    sha256: a7cfd66b7e9ced07333050f61cb4c7c56e27ed14ffe2c6ee4c3345d822e4dd37
    size: 677818
    recipe: tridiag
    facts:
      label: {cuda: '13.0'}
      summary: Batched tridiagonal solves and CSR products on the GPU, for any array library
      requirements: ['nvidia-cusparse>=12.6,<13']
      requires_python: '>=3.10'
      license: MIT
      has_license_text: true
      libraries:
      - path: tridiag/_native.cpython-311-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libcusparse.so.12, libdl.so.2, libpthread.so.0, librt.so.1, libm.so.6, libgcc_s.so.1, libc.so.6,
          ld-linux-x86-64.so.2]
        rpath: [$ORIGIN/../nvidia/cu13/lib]
        glibc: '2.17'
        cuda: '13'
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '9.0'
          compression: zstd
          count: 1
      build: {recipe: tridiag, platform: linux_x86_64, python: '3.11', cuda: '13.0', commercial: true, inputs: b4c50641e8cd92d2f1b8bc31acfae61552d97acff8672b63c5bd65c6acd587b9}
  - file: cu130/tridiag-1.0.0+cu130-cp313-cp313-manylinux_2_28_x86_64.whl
    sha256: 9f046b9f48c049f15a473d4bf1bf594c7e5bc7931cd416cfe3a7e231928dc129
    size: 677763
    recipe: tridiag
    facts:
      label: {cuda: '13.0'}
      summary: Batched tridiagonal solves and CSR products on the GPU, for any array library
      requirements: ['nvidia-cusparse>=12.6,<13']
      requires_python: '>=3.10'
      license: MIT
      has_license_text: true
      libraries:
      - path: tridiag/_native.cpython-313-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libcusparse.so.12, libdl.so.2, libpthread.so.0, librt.so.1, libm.so.6, libgcc_s.so.1, libc.so.6,
          ld-linux-x86-64.so.2]
        rpath: [$ORIGIN/../nvidia/cu13/lib]
        glibc: '2.17'
        cuda: '13'
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '9.0'
          compression: zstd
          count: 1
      build: {recipe: tridiag, platform: linux_x86_64, python: '3.13', cuda: '13.0', commercial: true, inputs: 0ff0efc0e6e3d5fa0c6e01ba6f6fe44c4afa2fd431e91c36bc520691d6e9e5bf}
  - file: cu130/tridiag-1.0.0+cu130-cp314-cp314-manylinux_2_28_x86_64.whl
    sha256: 0c0f6eec191d66da3738dd3cb035bc53a179e1d3aa5acb118d933f1adad3cd5d
    size: 677759
    recipe: tridiag
    facts:
      label: {cuda: '13.0'}
      summary: Batched tridiagonal solves and CSR products on the GPU, for any array library
      requirements: ['nvidia-cusparse>=12.6,<13']
      requires_python: '>=3.10'
      license: MIT
      has_license_text: true
      libraries:
      - path: tridiag/_native.cpython-314-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libcusparse.so.12, libdl.so.2, libpthread.so.0, librt.so.1, libm.so.6, libgcc_s.so.1, libc.so.6,
          ld-linux-x86-64.so.2]
        rpath: [$ORIGIN/../nvidia/cu13/lib]
        glibc: '2.17'
        cuda: '13'
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '9.0'
          compression: zstd
          count: 1
      build: {recipe: tridiag, platform: linux_x86_64, python: '3.14', cuda: '13.0', commercial: true, inputs: 90595144025deee61da4303d10d87b10d188db8b7bef2d127b4883fc4f77a373}
