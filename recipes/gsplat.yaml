format: 1
name: gsplat
version: 1.5.3
license: {expression: Apache-2.0 AND MIT, commercial: true}  # MIT is GLM's
source: {sdist: gsplat, sha256: 343f080c470e891ba3c697c03bdf0952cb982d1d535fdc24adb23c2cb4fba906}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.10], torch: 2.7.0, cuda: 12.8}
  - {platform: linux_x86_64, python: [3.10, 3.11, 3.12, 3.13, 3.14], torch: 2.11.0, cuda: 13.0}
build: {memory_per_job: 2 GiB, cpu_time: 20m}
dependencies:
  add: [packaging]  # imported but not declared
check:
  modules: [gsplat.csrc]
  smoke: |
    import torch
    import gsplat
    import gsplat.csrc  # gsplat would fall back to compiling if this failed

    quats = torch.tensor([[1.0, 0, 0, 0]], device="cuda")
    scales = torch.tensor([[1.0, 2, 3]], device="cuda")
    covariances, _ = gsplat.quat_scale_to_covar_preci(quats, scales)
    torch.testing.assert_close(covariances[0], torch.diag(scales[0] ** 2))

    # One half-transparent ball in front of the camera: its centre pixel and that pixel's gradient.
    means = torch.tensor([[0.0, 0, 4]], device="cuda")
    colours = torch.tensor([[1.0, 0.5, 0]], device="cuda", requires_grad=True)
    opacities = torch.tensor([0.5], device="cuda")
    view = torch.eye(4, device="cuda")[None]
    lens = torch.tensor([[[32.0, 0, 16.5], [0, 32, 16.5], [0, 0, 1]]], device="cuda")
    image, _, _ = gsplat.rasterization(means, quats, scales * 0 + 0.3, opacities, colours, view, lens, 33, 33)
    torch.testing.assert_close(image[0, 16, 16], colours[0] * 0.5)
    assert image[0, 0, 0].sum() == 0
    image[0, 16, 16].sum().backward()
    torch.testing.assert_close(colours.grad, torch.full_like(colours, 0.5))
