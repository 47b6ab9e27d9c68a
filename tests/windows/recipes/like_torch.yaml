format: 1
name: like_torch
version: 1.0.0
license: {expression: MIT, commercial: true}
source: {path: like_torch}
arch: 8.6+PTX
targets:
  - {platform: win_amd64, python: [3.11], cuda: 13.0}
build: {memory_per_job: 512 MiB}
check:
  modules: [like_torch]
