format: 1
name: dist
sources:
  - .
wheels:
  - file: cu130/small-1.0+cu130-cp312-cp312-manylinux_2_28_x86_64.whl
    sha256: 4c6ba3e820fba6490feb81392eeb0a6bfc1b3ea4fc369b2b5fbb1a091836cead
    size: 6673
    recipe: small
    facts:
      label: {cuda: '13.0'}
      summary: A small kernel
      requirements: [nvidia-cuda-runtime>=13]
      requires_python: '>=3.10'
      license: CC-BY-NC-4.0
      has_license_text: true
      libraries:
      - path: small/_native.cpython-312-x86_64-linux-gnu.so
        platform: linux_x86_64
        needed: [libcudart.so.13]
        cuda: '13'
        fatbins:
        - cubin: [sm_86]
          ptx: [sm_86]
          ptx_isa: '9.0'
          count: 1
      build: {recipe: small, platform: linux_x86_64, python: '3.12', cuda: '13.0', commercial: false, inputs: 084fc91f064976f90fc202bd5f3f2a6fbf7da98d6bf01c3b2c32d1abeddec0c3}
