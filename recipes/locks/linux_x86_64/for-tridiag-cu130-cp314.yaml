# Written by `cuwheel lock`.
format: 1
asks:
- cuda-toolkit[cusparse]==13.0.*
files:
  cuda_toolkit-13.0.3.0-py2.py3-none-any.whl: d693caaa261214ddd7dbb60d68e71cbed884e68c2be7509778f3051da0b91c3f
  nvidia_cusparse-12.6.3.3-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 2b3c89c88d01ee0e477cb7f82ef60a11a4bcd57b6b87c33f789350b59759360b
  nvidia_nvjitlink-13.5.79-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl: a5921ccc7a3b110952e60bfac6b4886d296f526d51c07beeef7e51113651dcf0
