format: 1
name: with_torch
version: 1.0.0
license: {expression: MIT, commercial: true}
source: {path: with_torch}
arch: 8.6+PTX
targets:
  - {platform: win_amd64, python: [3.11], cuda: 13.0}
build:
  memory_per_job: 512 MiB
  requires: [torch, numpy, setuptools<82]  # The script adds torch's version.
  env: {KMP_AFFINITY: disabled}  # Wine 8 lacks a call that torch's OpenMP would make.
check:
  modules: [with_torch]
