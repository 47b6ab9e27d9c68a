from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="torch-saxpy",
    version="1.0.0",
    description="a * x + y on the GPU, as a small torch extension",
    ext_modules=[CUDAExtension("torch_saxpy", ["module.cpp", "saxpy.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
