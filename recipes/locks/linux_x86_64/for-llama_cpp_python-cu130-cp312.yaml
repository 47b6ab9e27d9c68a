# Written by `cuwheel lock`.
format: 1
asks:
- scikit-build-core>=0.9.2
- cuda-toolkit[cublas,cudart,nvml]==13.0.*
files:
  cuda_toolkit-13.0.3.0-py2.py3-none-any.whl: d693caaa261214ddd7dbb60d68e71cbed884e68c2be7509778f3051da0b91c3f
  nvidia_cublas-13.1.1.3-py3-none-manylinux_2_27_x86_64.whl: 37936a16db8fe4ac1f065c2139360608a543a09275cb1a1af612e08cfa065436
  nvidia_cuda_nvrtc-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl: ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575
  nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548
  nvidia_nvml_dev-13.0.87-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 082871368275cf6620fc900f55d8eaf2563b263a38a00a5168e9650bce963ba1
  pathspec-1.1.1-py3-none-any.whl: a00ce642f577bf7f473932318056212bc4f8bfdf53128c78bbd5af0b9b20b189
  scikit_build_core-1.2.1-py3-none-any.whl: e90df8cb74c7e5a8419f3228bc89001a93ec4d51e7f39c7170f2e28e76e2e998
