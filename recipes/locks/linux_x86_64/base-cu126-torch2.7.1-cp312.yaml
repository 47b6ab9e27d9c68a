# Written by `cuwheel lock`.
format: 1
asks:
- setuptools
- wheel
- packaging
- torch==2.7.1
- numpy
files:
  filelock-4.7.0-py3-none-any.whl: 4683ff145006a0a568ae9ebcacedab5b7c36974ff1852beb8d24eb543b68769b
  fsspec-2026.9.0-py3-none-any.whl: 8dd6e646e99ea382bd85f97a45e6b526a442d79423a7dc673f1e2756d05fcb5f
  jinja2-3.1.6-py3-none-any.whl: 85ece4451f492d0c13c5dd7c13a64681a86afae63a5f347908daf103ce6d2f67
  markupsafe-3.0.4-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl: 8e124f974786f831d6043728e38296969d3579db8896fe004682f5758e613581
  mpmath-1.3.0-py3-none-any.whl: a0b2b9fe80bbcd81a6647ff13108738cfb482d481d826cc0e02f5b35e5c88d2c
  networkx-3.7-py3-none-any.whl: e3fd2c13a7814cee3746340d8d7f8598a67f16a58bf47fb7f8793fab6efca1b0
  numpy-2.5.5-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl: 704d819265e5d1064d932968e9ee85fff2103ccc78c05b878c06943ba27b8507
  nvidia_cublas_cu12-12.6.4.1-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 08ed2686e9875d01b58e3cb379c6896df8e76c75e0d4a7f7dace3d7b6d9ef8eb
  nvidia_cuda_cupti_cu12-12.6.80-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 6768bad6cab4f19e8292125e5f1ac8aa7d1718704012a0e3272a6f61c4bce132
  nvidia_cuda_nvrtc_cu12-12.6.77-py3-none-manylinux2014_x86_64.whl: 35b0cc6ee3a9636d5409133e79273ce1f3fd087abb0532d2d2e8fff1fe9efc53
  nvidia_cuda_runtime_cu12-12.6.77-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: ba3b56a4f896141e25e19ab287cd71e52a6a0f4b29d0d31609f60e3b4d5219b7
  nvidia_cudnn_cu12-9.5.1.17-py3-none-manylinux_2_28_x86_64.whl: 30ac3869f6db17d170e0e556dd6cc5eee02647abc31ca856634d5a40f82c15b2
  nvidia_cufft_cu12-11.3.0.4-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: ccba62eb9cef5559abd5e0d54ceed2d9934030f51163df018532142a8ec533e5
  nvidia_cufile_cu12-1.11.1.6-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: cc23469d1c7e52ce6c1d55253273d32c565dd22068647f3aa59b3c6b005bf159
  nvidia_curand_cu12-10.3.7.77-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: a42cd1344297f70b9e39a1e4f467a4e1c10f1da54ff7a85c12197f6c652c8bdf
  nvidia_cusolver_cu12-11.7.1.2-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: e9e49843a7707e42022babb9bcfa33c29857a93b88020c4e4434656a655b698c
  nvidia_cusparse_cu12-12.5.4.2-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 7556d9eca156e18184b94947ade0fba5bb47d69cec46bf8660fd2c71a4b48b73
  nvidia_cusparselt_cu12-0.6.3-py3-none-manylinux2014_x86_64.whl: e5c8a26c36445dd2e6812f1177978a24e2d37cacce7e090f297a688d1ec44f46
  nvidia_nccl_cu12-2.26.2-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 694cf3879a206553cc9d7dbda76b13efaf610fdb70a50cba303de1b0d1530ac6
  nvidia_nvjitlink_cu12-12.6.85-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl: eedc36df9e88b682efe4309aa16b5b4e78c2407eac59e8c10a6a47535164369a
  nvidia_nvtx_cu12-12.6.77-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: b90bed3df379fa79afbd21be8e04a0314336b8ae16768b58f2d34cb1d04cd7d2
  packaging-26.4-py3-none-any.whl: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
  setuptools-84.2.1-py3-none-any.whl: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2
  sympy-1.14.0-py3-none-any.whl: e091cc3e99d2141a0ba2847328f5479b05d94a6635cb96148ccb3f34671bd8f5
  torch-2.7.1-cp312-cp312-manylinux_2_28_x86_64.whl: c33360cfc2edd976c2633b3b66c769bdcbbf0e0b6550606d188431c81e7dd1fc
  triton-3.3.1-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl: 9999e83aba21e1a78c1f36f21bce621b77bcaa530277a50484a7cb4a822f6e43
  typing_extensions-4.16.0-py3-none-any.whl: 481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8
  wheel-0.48.0-py3-none-any.whl: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab
