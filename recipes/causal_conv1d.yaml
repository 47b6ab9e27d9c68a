format: 1
name: causal_conv1d
version: 1.7.0
license: {expression: BSD-3-Clause, commercial: true}
source: {sdist: causal_conv1d, sha256: 3202758494eaa7b597ce1c282dfa188889506bfcb92cad3c407d26736bfcd32b}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 2 GiB
  cpu_time: 9m
  env: {CAUSAL_CONV1D_FORCE_BUILD: "TRUE"}  # or setup.py downloads a ready wheel
check:
  modules: [causal_conv1d_cuda]
  smoke: |
    import torch
    from causal_conv1d import causal_conv1d_fn

    torch.manual_seed(0)
    x = torch.randn(2, 8, 16, device="cuda", requires_grad=True)
    weight = torch.randn(8, 4, device="cuda")
    out = causal_conv1d_fn(x, weight)
    windows = torch.nn.functional.pad(x, (3, 0)).unfold(2, 4, 1)
    plain = (windows * weight[:, None]).sum(-1)
    torch.testing.assert_close(out, plain)
    gradients = [torch.autograd.grad(each.square().sum(), x)[0] for each in (out, plain)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
