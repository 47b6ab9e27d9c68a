format: 1
name: natten
version: 0.21.0
license: {expression: MIT AND BSD-3-Clause, commercial: true}  # BSD-3-Clause is CUTLASS's
source: {sdist: natten, sha256: 810aaf179e1a6fdb0a9279d7858d00412a0d3f045e546cada415205215ccd539}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.10, 3.12], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  memory_per_job: 4.5 GiB  # for the API's units; most files of kernels take about a quarter
  shards: 2
  env:
    NATTEN_CUDA_ARCH: "8.6"  # chooses the kernels; without it no native code is built
    NATTEN_N_WORKERS: "{jobs}"
check:
  modules: [natten.libnatten]
  smoke: |
    import natten
    import torch

    assert natten.HAS_LIBNATTEN  # natten swallows a failed import
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 1, 15, 2, 32, device="cuda", dtype=torch.float16)
    out = natten.na1d(q, k, v, kernel_size=15, backend="cutlass-fna")
    # A window as long as the sequence is plain attention.
    plain = torch.nn.functional.scaled_dot_product_attention(*(t.transpose(1, 2) for t in (q, k, v)))
    torch.testing.assert_close(out, plain.transpose(1, 2), rtol=1e-2, atol=1e-2)
