# Written by `cuwheel lock`.
format: 1
asks:
- setuptools
- wheel
- packaging
- torch==2.6.0
- numpy
files:
  filelock-4.7.0-py3-none-any.whl: 4683ff145006a0a568ae9ebcacedab5b7c36974ff1852beb8d24eb543b68769b
  fsspec-2026.9.0-py3-none-any.whl: 8dd6e646e99ea382bd85f97a45e6b526a442d79423a7dc673f1e2756d05fcb5f
  jinja2-3.1.6-py3-none-any.whl: 85ece4451f492d0c13c5dd7c13a64681a86afae63a5f347908daf103ce6d2f67
  markupsafe-3.0.4-cp312-cp312-manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl: 8e124f974786f831d6043728e38296969d3579db8896fe004682f5758e613581
  mpmath-1.3.0-py3-none-any.whl: a0b2b9fe80bbcd81a6647ff13108738cfb482d481d826cc0e02f5b35e5c88d2c
  networkx-3.7-py3-none-any.whl: e3fd2c13a7814cee3746340d8d7f8598a67f16a58bf47fb7f8793fab6efca1b0
  numpy-2.5.5-cp312-cp312-manylinux_2_27_x86_64.manylinux_2_28_x86_64.whl: 704d819265e5d1064d932968e9ee85fff2103ccc78c05b878c06943ba27b8507
  nvidia_cublas_cu12-12.4.5.8-py3-none-manylinux2014_x86_64.whl: 2fc8da60df463fdefa81e323eef2e36489e1c94335b5358bcb38360adf75ac9b
  nvidia_cuda_cupti_cu12-12.4.127-py3-none-manylinux2014_x86_64.whl: 9dec60f5ac126f7bb551c055072b69d85392b13311fcc1bcda2202d172df30fb
  nvidia_cuda_nvrtc_cu12-12.4.127-py3-none-manylinux2014_x86_64.whl: a178759ebb095827bd30ef56598ec182b85547f1508941a3d560eb7ea1fbf338
  nvidia_cuda_runtime_cu12-12.4.127-py3-none-manylinux2014_x86_64.whl: 64403288fa2136ee8e467cdc9c9427e0434110899d07c779f25b5c068934faa5
  nvidia_cudnn_cu12-9.1.0.70-py3-none-manylinux2014_x86_64.whl: 165764f44ef8c61fcdfdfdbe769d687e06374059fbb388b6c89ecb0e28793a6f
  nvidia_cufft_cu12-11.2.1.3-py3-none-manylinux2014_x86_64.whl: f083fc24912aa410be21fa16d157fed2055dab1cc4b6934a0e03cba69eb242b9
  nvidia_curand_cu12-10.3.5.147-py3-none-manylinux2014_x86_64.whl: a88f583d4e0bb643c49743469964103aa59f7f708d862c3ddb0fc07f851e3b8b
  nvidia_cusolver_cu12-11.6.1.9-py3-none-manylinux2014_x86_64.whl: 19e33fa442bcfd085b3086c4ebf7e8debc07cfe01e11513cc6d332fd918ac260
  nvidia_cusparse_cu12-12.3.1.170-py3-none-manylinux2014_x86_64.whl: ea4f11a2904e2a8dc4b1833cc1b5181cde564edd0d5cd33e3c168eff2d1863f1
  nvidia_cusparselt_cu12-0.6.2-py3-none-manylinux2014_x86_64.whl: df2c24502fd76ebafe7457dbc4716b2fec071aabaed4fb7691a201cde03704d9
  nvidia_nccl_cu12-2.21.5-py3-none-manylinux2014_x86_64.whl: 8579076d30a8c24988834445f8d633c697d42397e92ffc3f63fa26766d25e0a0
  nvidia_nvjitlink_cu12-12.4.127-py3-none-manylinux2014_x86_64.whl: 06b3b9b25bf3f8af351d664978ca26a16d2c5127dbd53c0497e28d1fb9611d57
  nvidia_nvtx_cu12-12.4.127-py3-none-manylinux2014_x86_64.whl: 781e950d9b9f60d8241ccea575b32f5105a5baf4c2351cab5256a24869f12a1a
  packaging-26.4-py3-none-any.whl: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
  setuptools-84.2.1-py3-none-any.whl: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2
  sympy-1.13.1-py3-none-any.whl: db36cdc64bf61b9b24578b6f7bab1ecdd2452cf008f34faa33776680c26d66f8
  torch-2.6.0-cp312-cp312-manylinux1_x86_64.whl: 2bb8987f3bb1ef2675897034402373ddfc8f5ef0e156e2d8cfc47cacafdda4a9
  triton-3.2.0-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl: 8d9b215efc1c26fa7eefb9a157915c92d52e000d2bf83e5f69704047e63f125c
  typing_extensions-4.16.0-py3-none-any.whl: 481caa481374e813c1b176ada14e97f1f67a4539ce9cfeb3f350d78d6370c2e8
  wheel-0.48.0-py3-none-any.whl: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab
