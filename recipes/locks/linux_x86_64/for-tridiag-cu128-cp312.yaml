# Written by `cuwheel lock`.
format: 1
asks:
- cuda-toolkit[cusparse]==12.8.*
files:
  cuda_toolkit-12.8.2.0-py2.py3-none-any.whl: 79040e750f28b959415283ccc44cce541c07003553d675b8ff45760e0189aa71
  nvidia_cusparse_cu12-12.5.8.93-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 1ec05d76bbbd8b61b06a80e1eaf8cf4959c3d4ce8e711b65ebd0443bb0ebb13b
  nvidia_nvjitlink_cu12-12.9.86-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl: e3f1171dbdc83c5932a45f0f4c99180a70de9bd2718c1ab77d14104f6d7147f9
