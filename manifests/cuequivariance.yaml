# NVIDIA's licence allows no mirror, so these wheels come from your own package index.
# They do not declare jax, which you install yourself, and which brings the libraries under `expects`.
format: 1
name: cuequivariance
description: NVIDIA's equivariant kernels for JAX on CUDA 12. It needs no torch.
wheels:
  - file: cuequivariance_ops_jax_cu12-0.4.0-py3-none-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl
    sha256: fdc0e0759b12a76c3ff757447bc469ab732b6619fc4986c1beb08cbb056935ca
    size: 68065
    index: true
    facts:
      label: {cuda: '12', expects: [libnvrtc.so.12, libnvJitLink.so.12]}
      summary: cuequivariance-ops-jax - GPU Accelerated JAX Extensions for Equivariant Primitives
      requirements: [cuequivariance-ops-cu12==0.4.0]
      requires_python: '>=3.10'
      has_license_text: true
      libraries:
      - path: cuequivariance_ops_jax/lib/libcue_ops_jax.so
        platform: linux_x86_64
        needed: [libcue_ops.so, libstdc++.so.6, libm.so.6, libgcc_s.so.1, libpthread.so.0, libc.so.6]
        glibc: '2.14'
        glibcxx: 3.4.21
        cxx11abi: true
  - file: cuequivariance_ops_jax_cu12-0.4.0-py3-none-manylinux_2_39_aarch64.whl
    sha256: 04a1165dad21e784d2ef72860e137e64abfa4d0c6cbe08fccddc548853ef3ff1
    size: 63653
    index: true
    facts:
      label: {cuda: '12', expects: [libnvrtc.so.12, libnvJitLink.so.12]}
      summary: cuequivariance-ops-jax - GPU Accelerated JAX Extensions for Equivariant Primitives
      requirements: [cuequivariance-ops-cu12==0.4.0]
      requires_python: '>=3.10'
      has_license_text: true
      libraries:
      - path: cuequivariance_ops_jax/lib/libcue_ops_jax.so
        platform: linux_aarch64
        needed: [libcue_ops.so, libstdc++.so.6, libgcc_s.so.1, libc.so.6, ld-linux-aarch64.so.1]
        glibc: '2.17'
        glibcxx: 3.4.32
        cxx11abi: true
  - file: cuequivariance_ops_cu12-0.4.0-py3-none-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl
    sha256: ae72161faffb0e58402b12c870f180b6e04dc9fe58bd90add1915f381e9f9e30
    size: 17740275
    index: true
    facts:
      label: {cuda: '12', expects: [libnvrtc.so.12, libnvJitLink.so.12]}
      summary: cuequivariance-ops - GPU Accelerated Extensions for Equivariant Primitives
      requirements: [numpy; extra == "test", pytest; extra == "test"]
      requires_python: '>=3.10'
      has_license_text: true
      libraries:
      - path: cuequivariance_ops/lib/libcue_ops.so
        platform: linux_x86_64
        needed: [libnvrtc.so.12, libcuda.so.1, librt.so.1, libdl.so.2, libnvJitLink.so.12, libstdc++.so.6, libm.so.6,
          libgcc_s.so.1, libpthread.so.0, libc.so.6, ld-linux-x86-64.so.2]
        glibc: '2.17'
        glibcxx: 3.4.21
        cuda: '12'
        cxx11abi: true
        fatbins:
        - cubin: [sm_70, sm_75, sm_80, sm_86, sm_89, sm_90]
          ptx: [sm_90]
          ptx_isa: '8.1'
          compression: lz4
          count: 4
        kernelless:
        - cubin: [sm_70, sm_75, sm_80, sm_86, sm_89, sm_90]
          ptx: [sm_90]
          ptx_isa: '8.1'
          compression: lz4
          count: 1
  - file: cuequivariance_ops_cu12-0.4.0-py3-none-manylinux_2_39_aarch64.whl
    sha256: 4adb6e101b980ca8c246aca691715e010773e446d7ceb73f1a75205b7941f72a
    size: 17666113
    index: true
    facts:
      label: {cuda: '12', expects: [libnvrtc.so.12, libnvJitLink.so.12]}
      summary: cuequivariance-ops - GPU Accelerated Extensions for Equivariant Primitives
      requirements: [numpy; extra == "test", pytest; extra == "test"]
      requires_python: '>=3.10'
      has_license_text: true
      libraries:
      - path: cuequivariance_ops/lib/libcue_ops.so
        platform: linux_aarch64
        needed: [libnvrtc.so.12, libcuda.so.1, libstdc++.so.6, libgcc_s.so.1, libc.so.6, ld-linux-aarch64.so.1]
        glibc: '2.38'
        glibcxx: 3.4.32
        cuda: '12'
        cxx11abi: true
        fatbins:
        - cubin: [sm_70, sm_75, sm_80, sm_86, sm_89, sm_90]
          ptx: [sm_90]
          ptx_isa: '8.7'
          compression: lz4
          count: 4
        kernelless:
        - cubin: [sm_70, sm_75, sm_80, sm_86, sm_89, sm_90]
          ptx: [sm_90]
          ptx_isa: '8.7'
          compression: lz4
          count: 1
