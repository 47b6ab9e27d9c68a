from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

flags = ["-DTORCH_TARGET_VERSION=0x020a000000000000", "-DUSE_CUDA"]
native = CUDAExtension(
    "stable_twice", ["twice.cu"], py_limited_api=True, extra_compile_args={"cxx": flags, "nvcc": flags}
)
setup(
    name="stable_twice",
    version="1.0",
    ext_modules=[native],
    cmdclass={"build_ext": BuildExtension},
    options={"bdist_wheel": {"py_limited_api": "cp312"}},
)
