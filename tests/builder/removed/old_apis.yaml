format: 1
name: old_apis
version: "1.0"
source: {path: sources}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: ["3.12"], torch: 2.11.0}
build: {prune_headers: true}
check:
  modules: [old_apis]
  smoke: import on_gpu; on_gpu.main()
