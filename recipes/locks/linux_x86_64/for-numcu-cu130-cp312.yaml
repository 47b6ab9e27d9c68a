# Written by `cuwheel lock`.
format: 1
asks:
- numpy
- pybind11
- scikit-build-core>=0.5
- setuptools-scm>=7
- cuda-toolkit[cudart]==13.0.*
files:
  cuda_toolkit-13.0.3.0-py2.py3-none-any.whl: d693caaa261214ddd7dbb60d68e71cbed884e68c2be7509778f3051da0b91c3f
  numpy-2.5.5-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl: 704d819265e5d1064d932968e9ee85fff2103ccc78c05b878c06943ba27b8507
  nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548
  pathspec-1.1.1-py3-none-any.whl: a00ce642f577bf7f473932318056212bc4f8bfdf53128c78bbd5af0b9b20b189
  pybind11-3.1.0-py3-none-any.whl: b8488090f8acffbcb6b5d6a85571a6827a0a2981ffb75e5a0b27b87c4a6b7dd0
  scikit_build_core-1.2.1-py3-none-any.whl: e90df8cb74c7e5a8419f3228bc89001a93ec4d51e7f39c7170f2e28e76e2e998
  setuptools_scm-10.3.4-py3-none-any.whl: 82f34c3e3084fc2b57d397200637cc13f2338004052d2fee47baa5f0e902464e
  vcs_versioning-2.6.0-py3-none-any.whl: f8bebd1302ebc12e67ceb30fc7dd698ec969414b6fa43b30c3f14ac9b1e72c41
