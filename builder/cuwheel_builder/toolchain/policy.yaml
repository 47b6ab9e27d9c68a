# What a toolchain is made of. The exact files are in recipes/locks/.

conda:
  linux_x86_64:
    subdir: linux-64
    # gcc 13's <iostream> needs a newer libstdc++ than manylinux_2_28 allows.
    compilers: [gxx_impl_linux-64=12, sysroot_linux-64=2.28, patchelf, make]
  linux_aarch64:
    subdir: linux-aarch64
    compilers: [gxx_impl_linux-aarch64=12, sysroot_linux-aarch64=2.28, patchelf, make]
  win_amd64:
    subdir: win-64
    # On Linux these headers come with torch, in the nvidia-* wheels.
    compilers: [libcublas-dev, libcusparse-dev, libcusolver-dev, libcurand-dev, cuda-nvrtc-dev]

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

# Names that `build.libraries` takes, each an extra of the cuda-toolkit package, and the wheel it brings.
libraries:
  cublas: nvidia_cublas
  cudart: nvidia_cuda_runtime
  cufft: nvidia_cufft
  curand: nvidia_curand
  cusolver: nvidia_cusolver
  cusparse: nvidia_cusparse
  nvjitlink: nvidia_nvjitlink
  nvjpeg: nvidia_nvjpeg
  nvrtc: nvidia_cuda_nvrtc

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
