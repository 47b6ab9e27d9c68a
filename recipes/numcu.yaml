format: 1
name: numcu
version: 2.1.0
license: {expression: MPL-2.0, commercial: true}
source: {sdist: numcu, sha256: 8718f15427e4d82da832ff946f97eb37140b680440b5fcd7a465d8ab853dc26c}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], cuda: 13.0}
build:
  memory_per_job: 1.5 GiB
  network: false
  recipes: [cuvec]  # for its headers; the package index has only its sdist
  requires: [numpy, pybind11, "scikit-build-core>=0.5", "setuptools-scm>=7"]
  optional_libraries: [cudart]
check:
  modules: [numcu.numcu]
  smoke: |
    import numcu
    import numpy

    a, b = numpy.random.default_rng(0).uniform(1, 2, (2, 30, 40)).astype(numpy.float32)
    for kernel, plain in ((numcu.add, a + b), (numcu.mul, a * b), (numcu.div, a / b)):
        numpy.testing.assert_allclose(kernel(numcu.asarray(a), numcu.asarray(b)), plain, rtol=1e-6)
