# Written by `cuwheel lock`.
format: 1
asks:
- transformer-engine==1.12.0
- transformer-engine-cu12==1.12.0
files:
  annotated_types-0.8.0-py3-none-any.whl: f072f4d804ea359e4eaf198b1af7a8b0943881a87f31bb764f8bf219bb9419e0
  importlib_metadata-9.0.1-py3-none-any.whl: bba5600596a7e21f3eef53281cf28d6a5195634d2f2b78ff9501a3272c6eaab0
  pydantic-2.14.4-py3-none-any.whl: 653a2ad9f6d8858529c77c72717d0ea991d6c6837fe683246b2f4b2bbfc3fadc
  pydantic_core-2.50.5-cp310-cp310-manylinux2014_x86_64.manylinux_2_17_x86_64.whl: 92c0ebab606f982730aaaa741a30cd5e0f68dc7c005a5baa9b332fc182232c61
  transformer_engine-1.12.0-py3-none-any.whl: 80aae9469b52eb2c914b9f8e63395055d0183485d9d39fb25a98c6e410221bf6
  transformer_engine_cu12-1.12.0-py3-none-manylinux_2_28_x86_64.whl: ebcf750658a1e9a7a41e6d55fa9d49210c3f0a0a08672e9d9dd1354252113d9a
  typing_inspection-0.4.5-py3-none-any.whl: bc210535442b39e1bf2805e0c7a17dfd6a4ace760c84c7f7d16245d23a6b1c39
  zipp-4.1.2-py3-none-any.whl: b30cb6cd253122169c47de245ca24a86bac2a5d3802ba15bf7ba6414eb9e144d
