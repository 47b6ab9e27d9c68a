format: 1
name: plain
version: 1.0.0
license: {expression: MIT, commercial: true}
source: {path: plain}
arch: 8.6+PTX
targets:
  - {platform: win_amd64, python: [3.11], cuda: 13.0}
build: {memory_per_job: 512 MiB}
check:
  modules: [plain]
