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
  memory_per_job: 4.6 GiB  # for the API's units; most files of kernels take about a quarter
  cpu_time: 2h20m
  shards: 2
  patches: [patches/natten-choose-built-kernels.patch]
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
    qkv = torch.randn(3, 1, 15, 2, 32, device="cuda", dtype=torch.float16, requires_grad=True)
    at = torch.arange(15, device="cuda")
    for size in (5, 15):  # a window as long as the sequence takes other kernels
        out = natten.na1d(*qkv, kernel_size=size)
        centre = at.clamp(size // 2, 14 - size // 2)
        near = (centre[:, None] - at).abs() <= size // 2
        plain = torch.nn.functional.scaled_dot_product_attention(*qkv.transpose(2, 3), near).transpose(1, 2)
        torch.testing.assert_close(out, plain, rtol=1e-2, atol=1e-2)
        slopes = [torch.autograd.grad(each.square().sum(), qkv) for each in (out, plain)]
        torch.testing.assert_close(*slopes, rtol=2e-2, atol=2e-2)
