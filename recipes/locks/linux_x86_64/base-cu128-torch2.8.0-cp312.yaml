# Written by `cuwheel lock`.
format: 1
asks:
- setuptools
- wheel
- packaging
- torch==2.8.0
- numpy
files:
  filelock-4.7.0-py3-none-any.whl: 4683ff145006a0a568ae9ebcacedab5b7c36974ff1852beb8d24eb543b68769b
  fsspec-2026.9.0-py3-none-any.whl: 8dd6e646e99ea382bd85f97a45e6b526a442d79423a7dc673f1e2756d05fcb5f
  jinja2-3.1.6-py3-none-any.whl: 85ece4451f492d0c13c5dd7c13a64681a86afae63a5f347908daf103ce6d2f67
  markupsafe-3.0.4-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl: 8e124f974786f831d6043728e38296969d3579db8896fe004682f5758e613581
  mpmath-1.3.0-py3-none-any.whl: a0b2b9fe80bbcd81a6647ff13108738cfb482d481d826cc0e02f5b35e5c88d2c
  networkx-3.7-py3-none-any.whl: e3fd2c13a7814cee3746340d8d7f8598a67f16a58bf47fb7f8793fab6efca1b0
  numpy-2.5.5-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl: 704d819265e5d1064d932968e9ee85fff2103ccc78c05b878c06943ba27b8507
  nvidia_cublas_cu12-12.8.4.1-py3-none-manylinux_2_27_x86_64.whl: 8ac4e771d5a348c551b2a426eda6193c19aa630236b418086020df5ba9667142
  nvidia_cuda_cupti_cu12-12.8.90-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: ea0cb07ebda26bb9b29ba82cda34849e73c166c18162d3913575b0c9db9a6182
  nvidia_cuda_nvrtc_cu12-12.8.93-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl: a7756528852ef889772a84c6cd89d41dfa74667e24cca16bb31f8f061e3e9994
  nvidia_cuda_runtime_cu12-12.8.90-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: adade8dcbd0edf427b7204d480d6066d33902cab2a4707dcfc48a2d0fd44ab90
  nvidia_cudnn_cu12-9.10.2.21-py3-none-manylinux_2_27_x86_64.whl: 949452be657fa16687d0930933f032835951ef0892b37d2d53824d1a84dc97a8
  nvidia_cufft_cu12-11.3.3.83-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 4d2dd21ec0b88cf61b62e6b43564355e5222e4a3fb394cac0db101f2dd0d4f74
  nvidia_cufile_cu12-1.13.1.3-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 1d069003be650e131b21c932ec3d8969c1715379251f8d23a1860554b1cb24fc
  nvidia_curand_cu12-10.3.9.90-py3-none-manylinux_2_27_x86_64.whl: b32331d4f4df5d6eefa0554c565b626c7216f87a06a4f56fab27c3b68a830ec9
  nvidia_cusolver_cu12-11.7.3.90-py3-none-manylinux_2_27_x86_64.whl: 4376c11ad263152bd50ea295c05370360776f8c3427b30991df774f9fb26c450
  nvidia_cusparse_cu12-12.5.8.93-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 1ec05d76bbbd8b61b06a80e1eaf8cf4959c3d4ce8e711b65ebd0443bb0ebb13b
  nvidia_cusparselt_cu12-0.7.1-py3-none-manylinux2014_x86_64.whl: f1bb701d6b930d5a7cea44c19ceb973311500847f81b634d802b7b539dc55623
  nvidia_nccl_cu12-2.27.3-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: adf27ccf4238253e0b826bce3ff5fa532d65fc42322c8bfdfaf28024c0fbe039
  nvidia_nvjitlink_cu12-12.8.93-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl: 81ff63371a7ebd6e6451970684f916be2eab07321b73c9d244dc2b4da7f73b88
  nvidia_nvtx_cu12-12.8.90-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 5b17e2001cc0d751a5bc2c6ec6d26ad95913324a4adb86788c944f8ce9ba441f
  packaging-26.4-py3-none-any.whl: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
  setuptools-84.2.1-py3-none-any.whl: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2
  sympy-1.14.0-py3-none-any.whl: e091cc3e99d2141a0ba2847328f5479b05d94a6635cb96148ccb3f34671bd8f5
  torch-2.8.0-cp312-cp312-manylinux_2_28_x86_64.whl: b2aca0939fb7e4d842561febbd4ffda67a8e958ff725c1c27e244e85e982173c
  triton-3.4.0-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl: 31c1d84a5c0ec2c0f8e8a072d7fd150cab84a9c239eaddc6706c081bfae4eb04
  typing_extensions-4.16.0-py3-none-any.whl: 481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8
  wheel-0.48.0-py3-none-any.whl: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab
