# Written by `cuwheel lock`.
format: 1
asks:
- setuptools
- wheel
- packaging
files:
  packaging-26.4-py3-none-any.whl: 81383611a09c1bc0b08b76e0fd5829d7c6824c65b27a6aee339da133f4233ea2
  setuptools-84.2.1-py3-none-any.whl: ca140b45d5325a9478f880e351484f62fef15f336462e449ca0c03c873d589c2
  wheel-0.48.0-py3-none-any.whl: 3217dcc807155e45db462d7ef2431f5ddda0d7273b700d05a67b271ceb1287ab
