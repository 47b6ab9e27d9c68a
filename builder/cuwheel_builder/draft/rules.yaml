# How a recipe is guessed from a source. These rules name build tools, never a package that is built.

# Variables and CMake options that turn CUDA on, or keep setup.py from downloading a wheel.
variables: '(\w+_)?FORCE_(BUILD|CUDA|ONLY_CUDA)|(\w+_)?(WITH|USE|BUILD|ENABLE)_CUDA(_EXT)?'
cmake_options: '(\w+_)?CUDA(_ENABLED?|_SUPPORT)?'
# Other variables that a draft names in a comment, and does not set.
worth_a_mention: '(?!CUDA_(HOME|PATH|VISIBLE)|TORCH_CUDA_ARCH)\w*CUDA\w*'
# A name that also matches this does something else.
other_meaning: '(^|_)(NO|DISABLE|SKIP|WITHOUT|TESTS?|EXAMPLES?|BENCHMARKS?|STATIC|CLANG|DEBUG)(_|$)'

# The toolchain has these. A package's own pin would only hold them back.
provided: [cmake, ninja, patchelf, torch, wheel, packaging, pip, pytest-runner]
# Every build gets the newest numpy, with which a wheel runs on older ones too.
unpinned: [numpy, oldest-supported-numpy]
# These take the version from git, whose history a build does not get.
version_from_git: [setuptools-scm, hatch-vcs]
# Modules that setup.py often imports without declaring them.
imports:
  cffi: cffi
  cpuinfo: py-cpuinfo
  Cython: cython
  jinja2: jinja2
  nanobind: nanobind
  pkg_resources: setuptools<82
  psutil: psutil
  pybind11: pybind11
  requests: requests
  setuptools_scm: setuptools-scm
  skbuild: scikit-build
  yaml: pyyaml
# By default these would build in a directory with a new name each time, and nothing would be cached.
config_settings:
  mesonpy: {build-dir: build/cuwheel}

allow_commercial_use: [0BSD, Apache-2.0, BSD-2-Clause, BSD-3-Clause, BSL-1.0, ISC, MIT, MPL-2.0, Unlicense, Zlib]
