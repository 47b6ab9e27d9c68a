format: 1
name: llama_cpp_python
version: 0.3.38
license: {expression: MIT AND BSD-2-Clause, commercial: true}  # BSD-2-Clause is xxHash's
source: {sdist: llama_cpp_python, sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], cuda: 13.0}
build:
  memory_per_job: 2 GiB
  network: false
  requires: ["scikit-build-core>=0.9.2"]
  libraries: [cublas, cudart, nvml]
  bundle: [libgomp]
  cmake:
    GGML_CUDA: "ON"
    GGML_CUDA_NCCL: "OFF"
    LLAMA_OPENSSL: "OFF"  # only for downloading models, which the Python package does itself
    # Under SOURCE_DATE_EPOCH, ggml turns all of these off. They are x86-64-v3: Haswell, Zen and later.
    GGML_SSE42: "ON"
    GGML_AVX: "ON"
    GGML_AVX2: "ON"
    GGML_BMI2: "ON"
    GGML_FMA: "ON"
    GGML_F16C: "ON"
    # A wheel has no links, so each library would be in it under three names.
    CMAKE_PLATFORM_NO_VERSIONED_SONAME: "ON"
  config_settings:
    # Upstream installs the libraries a second time, at the top of site-packages.
    wheel.exclude: ["/lib", "/lib64", "/bin", "/include"]
check:
  libraries: [llama_cpp/lib/*]
  smoke: |
    import ctypes
    from ctypes import c_bool, c_int, c_int64, c_size_t, c_void_p

    import llama_cpp
    import numpy
    from llama_cpp._ggml import libggml

    assert llama_cpp.llama_supports_gpu_offload()

    def call(name, *arguments, returns=c_void_p):
        function = getattr(libggml, name)
        function.restype = returns
        result = function(*arguments)
        return c_void_p(result) if returns is c_void_p else result

    class Settings(ctypes.Structure):
        _fields_ = [("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool)]

    # silu(x @ w.T) as a graph on ggml's CUDA back end: one row for its own kernel, many for cuBLAS.
    backend = call("ggml_backend_cuda_init", 0)
    assert backend.value
    random = numpy.random.default_rng(0)
    for rows in (1, 64):
        w, x = (random.uniform(-1, 1, (count, 256)).astype(numpy.float32) for count in (32, rows))
        context = call("ggml_init", Settings(1 << 22, None, True))
        tensors = [call("ggml_new_tensor_2d", context, 0, c_int64(256), c_int64(len(each))) for each in (w, x)]
        out = call("ggml_silu", context, call("ggml_mul_mat", context, *tensors))
        graph = call("ggml_new_graph", context)
        call("ggml_build_forward_expand", graph, out)
        assert call("ggml_backend_alloc_ctx_tensors", context, backend).value
        for tensor, array in zip(tensors, (w, x)):
            call("ggml_backend_tensor_set", tensor, c_void_p(array.ctypes.data), c_size_t(0), c_size_t(array.nbytes))
        assert call("ggml_backend_graph_compute", backend, graph, returns=c_int) == 0
        got = numpy.empty((rows, 32), numpy.float32)
        call("ggml_backend_tensor_get", out, c_void_p(got.ctypes.data), c_size_t(0), c_size_t(got.nbytes))
        plain = x @ w.T
        numpy.testing.assert_allclose(got, plain / (1 + numpy.exp(-plain)), atol=3e-2)
