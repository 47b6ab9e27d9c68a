format: 1
name: grouped_gemm
version: 0.3.0
license:
  expression: Apache-2.0 AND BSD-3-Clause
  commercial: true
  files: [third_party/cutlass/include/cutlass/cutlass.h]  # the sdist has CUTLASS's licence only in its headers
source: {sdist: grouped_gemm, sha256: f0555da33a975610e9160f52449082c5e699525524581a0e5f990b14b02676a3}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build: {prune_headers: true, memory_per_job: 3.5 GiB, network: false}
check:
  modules: [grouped_gemm_backend]
  smoke: |
    import torch
    import grouped_gemm

    torch.manual_seed(0)
    sizes = torch.tensor([16, 40, 8])
    a = torch.randn(64, 32, device="cuda", dtype=torch.bfloat16)
    b = torch.randn(3, 32, 48, device="cuda", dtype=torch.bfloat16)
    plain = torch.cat([rows @ weights for rows, weights in zip(a.split(sizes.tolist()), b)])
    torch.testing.assert_close(grouped_gemm.ops.gmm(a, b, sizes), plain, rtol=2e-2, atol=2e-2)
