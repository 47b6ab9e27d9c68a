format: 1
name: small
version: "1.0"
license: {expression: CC-BY-NC-4.0, commercial: false}
source: {path: source}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], cuda: 13.0}
build:
  requires: [six]
  env: {FORCE_CUDA: "1"}
check: {modules: [small._native]}
