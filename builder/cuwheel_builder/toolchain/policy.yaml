# What a toolchain is made of. The exact files are in recipes/locks/.

conda:
  linux_x86_64:
    subdir: linux-64
    compilers: ["gxx_impl_linux-64={gcc}", sysroot_linux-64=2.28, patchelf, make]
  linux_aarch64:
    subdir: linux-aarch64
    # CUDA 12.9 also has packages for Tegra, whose output runs only on a Jetson. DGX Spark and Grace are SBSA.
    compilers: ["gxx_impl_linux-aarch64={gcc}", sysroot_linux-aarch64=2.28, patchelf, make, "arm-variant * sbsa"]
  win_amd64:
    subdir: win-64
    # On Linux these headers come with torch, in the nvidia-* wheels.
    compilers: [libcublas-dev, libcusparse-dev, libcusolver-dev, libcurand-dev, cuda-nvrtc-dev]

gcc:
  usual: "12" # 13's <iostream> needs a newer libstdc++ than manylinux_2_28 allows.
  "12.1": "11" # Beside gcc 12, this nvcc garbles a cast in pybind11, which torch/extension.h includes.

every_platform:
  - cuda-nvcc-impl
  - cuda-cudart-dev
  - cuda-cccl
  - cuda-profiler-api
  - ccache
  - ninja
  - cmake<4 # CMake 4 refuses projects that ask for a version before 3.5.
linux_only: [cuda-driver-dev]

build_requirements: [setuptools, wheel, packaging]
with_torch: [numpy]
# Until this release, torch.utils.cpp_extension imports pkg_resources.packaging.
with_torch_before: {"2.2": [setuptools<70]}
# Later ones no longer call the `spawn` that torch replaces with use_ninja=False, so cl would get the .cu files.
with_torch_on_windows: [setuptools<84]

# Gigabytes on disk, which a build states before it fetches them. Windows's are low estimates.
sizes:
  linux: {compilers: 1.2, python: 0.2, torch: 5}
  windows: {compilers: 2, python: 0.1, torch: 4}

# Names that `build.libraries` takes. `wheel` may have -cu12 or -cu13 after it. `link` follows -l; without
# one, only the build needs the wheel. The version comes from the cuda-toolkit package's extra of this name,
# unless the library is released `apart` from CUDA.
libraries:
  cublas: {wheel: nvidia_cublas, link: cublas, headers: [cublas.h, cublas_v2.h, cublasLt.h]}
  cudart: {wheel: nvidia_cuda_runtime, link: cudart, headers: []}
  cudnn: {wheel: nvidia_cudnn, link: cudnn, headers: [cudnn.h], apart: true}
  cufft: {wheel: nvidia_cufft, link: cufft, headers: [cufft.h, cufftXt.h]}
  curand: {wheel: nvidia_curand, link: curand, headers: [curand.h, curand_kernel.h]}
  cusolver: {wheel: nvidia_cusolver, link: cusolver, headers: [cusolverDn.h, cusolverSp.h]}
  cusparse: {wheel: nvidia_cusparse, link: cusparse, headers: [cusparse.h, cusparse_v2.h]}
  cusparselt: {wheel: nvidia_cusparselt, link: cusparseLt, headers: [cusparseLt.h], apart: true}
  nccl: {wheel: nvidia_nccl, link: nccl, headers: [nccl.h], apart: true}
  nvjitlink: {wheel: nvidia_nvjitlink, link: nvJitLink, headers: [nvJitLink.h]}
  nvjpeg: {wheel: nvidia_nvjpeg, link: nvjpeg, headers: [nvjpeg.h]}
  nvml: {wheel: nvidia_nvml_dev, headers: [nvml.h]}
  nvrtc: {wheel: nvidia_cuda_nvrtc, link: nvrtc, headers: [nvrtc.h]}
  nvtx: {wheel: nvidia_nvtx, headers: [nvToolsExt.h, nvtx3.hpp]}
# torch's own headers include these. Its wheels bring them; conda's and containers' torch do not.
included_by_torch: [cublas, cusolver, cusparse]
not_with_torch: [nvjpeg, nvml]

# Never copied into a wheel: they must be the ones that the driver, torch and NVIDIA's wheels bring.
driver: [libcuda.so*, libnvidia-*, nvcuda.dll, nvml.dll]
packaged:
  linux: [libtorch*, libc10*, libshm*, libcaffe2*, libcudart*, libcublas*, libcudnn*, libcufft*, libcufile*,
          libcupti*, libcurand*, libcusolver*, libcusparse*, libnccl*, libnpp*, libnvJitLink*, libnvjpeg*,
          libnvrtc*, libnvshmem*, libnvToolsExt*]
  windows: [torch*.dll, c10*.dll, shm.dll, caffe2*.dll, libiomp*.dll, cudart*.dll, cublas*.dll, cudnn*.dll,
            cufft*.dll, cupti*.dll, curand*.dll, cusolver*.dll, cusparse*.dll, npp*.dll, nvjitlink*.dll,
            nvjpeg*.dll, nvrtc*.dll, nvtoolsext*.dll]
# torch itself needs the Visual C++ runtime, so only a wheel without torch carries its own.
msvc_runtime: [msvcp140*.dll, vcomp140*.dll, vcruntime140*.dll, concrt140*.dll]
