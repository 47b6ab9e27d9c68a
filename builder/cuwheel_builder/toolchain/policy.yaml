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

# archs: from `ptxas --help`. gcc and msvc (_MSC_VER): from the guards in crt/host_config.h.
# MSVC starts at 1920 throughout, as torch's headers need Visual Studio 2019.
cuda:
  "12.6":
    archs: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 90a]
    newest_gcc: 13
    msvc: [1920, 1949]
  "12.8":
    archs: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 90a, 100, 100a, 101, 101a, 120, 120a]
    newest_gcc: 14
    msvc: [1920, 1949]
  "13.0":
    archs: [75, 80, 86, 87, 88, 89, 90, 90a, 100, 100a, 100f, 103, 103a, 103f, 110, 110a, 110f,
            120, 120a, 120f, 121, 121a, 121f]
    newest_gcc: 15
    msvc: [1920, 1949]

# The CUDA major of the default index's torch on Linux x86_64, by the first release that has it.
# Any other pair comes from PyTorch's own index.
default_torch_cuda: {"2.1": "12", "2.11": "13"}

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
