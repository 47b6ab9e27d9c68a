# A pipeline for `cuwheel sync`. `cuwheel pin` would add its wheels, and `cuwheel pin --all` its locks.
name: example
python: ">=3.10"
torch: ">=2.8"
requirements: [torchvision, einops]
