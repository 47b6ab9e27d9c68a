# cuwheel's own small extension, and the model for new recipes. Its source is in tridiag/.
format: 1
name: tridiag
version: 1.0.0
license: {expression: MIT, commercial: true}
source: {path: tridiag}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.10, 3.11, 3.12, 3.13, 3.14], cuda: 13.0}
  - {platform: linux_x86_64, python: [3.12], cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], cuda: 12.6}
  - {platform: linux_aarch64, python: [3.10, 3.11, 3.12, 3.13, 3.14], cuda: 13.0}
  - {platform: win_amd64, python: [3.12], cuda: 13.0}
build:
  memory_per_job: 512 MiB
  libraries: [cusparse]  # the wheel will require NVIDIA's, and find it by RPATH
check:
  modules: [tridiag._native]
  smoke: |
    import numpy
    import torch  # only to have arrays on the GPU; CuPy or Numba would do
    import tridiag

    random = numpy.random.default_rng(0)
    for kind, tolerance in ((numpy.float64, 1e-12), (numpy.float32, 1e-5)):
        lower, diagonal, upper, rhs = random.uniform(-1, 1, (4, 50, 300)).astype(kind)
        diagonal += 4
        bands = zip(lower, diagonal, upper)
        dense = numpy.stack([numpy.diag(a[1:], -1) + numpy.diag(b) + numpy.diag(c[:-1], 1) for a, b, c in bands])
        x = tridiag.solve(*(torch.tensor(each, device="cuda") for each in (lower, diagonal, upper, rhs)))
        expected = numpy.linalg.solve(dense, rhs[..., None])[..., 0]
        numpy.testing.assert_allclose(x.cpu().numpy(), expected, atol=tolerance)

        csr = torch.tensor(dense[0], device="cuda").to_sparse_csr()
        parts = csr.crow_indices(), csr.col_indices(), csr.values()
        product = tridiag.spmv(*parts, x[0], out=torch.empty_like(x[0]))
        numpy.testing.assert_allclose(product.cpu().numpy(), rhs[0], atol=tolerance)
