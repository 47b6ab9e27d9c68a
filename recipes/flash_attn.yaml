format: 1
name: flash_attn
version: 2.7.4.post1
license:
  expression: BSD-3-Clause
  commercial: true
  files: [csrc/cutlass/include/cutlass/cutlass.h]  # the sdist has CUTLASS's licence only in its headers
source: {sdist: flash_attn, sha256: f03485c9a49a4d68d0733acdcad80ab0e72afa025a777fdc2966ceccf9d51765}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.10, 3.12], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  # A forward unit takes 3 to 5 GB, and a backward one 4 to 6.5 GB.
  memory_per_job: 6.5 GiB
  cpu_time: 6h10m
  # Odd, because causal files alternate by name with those that have more kernels.
  shards: 7
  reuse_ptx: true
  requires: [psutil]
  env: {FLASH_ATTENTION_FORCE_BUILD: "TRUE"}  # or setup.py downloads a ready wheel
check:
  modules: [flash_attn_2_cuda]
  smoke: |
    import torch
    from flash_attn import flash_attn_func

    torch.manual_seed(0)
    q, k, v = torch.randn(3, 1, 16, 2, 64, device="cuda", dtype=torch.float16)
    plain = torch.nn.functional.scaled_dot_product_attention(*(t.transpose(1, 2) for t in (q, k, v)))
    torch.testing.assert_close(flash_attn_func(q, k, v), plain.transpose(1, 2), rtol=1e-2, atol=1e-2)
