format: 1
name: cuvec
version: 6.0.1
license: {expression: MPL-2.0, commercial: true}
source: {sdist: cuvec, sha256: bd6c1e4f3704372e9e60fa9234e9c420620bef1376e774903ded004959ae0e29}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], cuda: 13.0}
build:
  memory_per_job: 1.5 GiB
  network: false
  requires: [numpy, pybind11, "scikit-build-core>=0.5", "setuptools-scm>=7", "swig>=4,!=4.3"]
  optional_libraries: [cudart]
check:
  smoke: |
    import numpy
    import cuvec.cpython
    from cuvec import example_cpython

    plain = numpy.arange(12 * 20, dtype=numpy.float32).reshape(12, 20)
    raised = example_cpython.increment2d_f(cuvec.cpython.asarray(plain).cuvec)
    numpy.testing.assert_array_equal(cuvec.cpython.asarray(raised), plain + 1)
