format: 1
name: linux-kernels
description: Attention and splatting kernels, for Linux.
unbuilt:
  - {recipe: flash_attn, platform: linux_x86_64, python: 3.10, torch: 2.7.0, cuda: 12.8}
  - {recipe: natten, platform: linux_x86_64, python: 3.10, torch: 2.7.0, cuda: 12.8}
  - {recipe: gsplat, platform: linux_x86_64, python: 3.10, torch: 2.7.0, cuda: 12.8}
  - {recipe: transformer_engine_torch, platform: linux_x86_64, python: 3.10, torch: 2.7.0, cuda: 12.8}
  - {recipe: fused_ssim, platform: linux_x86_64, python: 3.10, torch: 2.7.0, cuda: 12.8}
