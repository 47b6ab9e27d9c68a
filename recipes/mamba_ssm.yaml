format: 1
name: mamba_ssm
version: 2.3.2.post1
license: {expression: Apache-2.0, commercial: true}
source: {sdist: mamba_ssm, sha256: 104cc47e9101e5401a675fa2b784f2952b9b037f3b1dd83b5ac544394e95d028}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 3.5 GiB
  network: false
  env: {MAMBA_FORCE_BUILD: "TRUE"}  # or setup.py downloads a ready wheel
check:
  modules: [selective_scan_cuda]
  smoke: |
    import torch
    import selective_scan_cuda  # the only compiled part; the package itself also imports several JIT compilers

    torch.manual_seed(0)
    u, delta = torch.randn(2, 4, 32, device="cuda"), torch.rand(2, 4, 32, device="cuda")
    a = -torch.rand(4, 8, device="cuda")
    b, c = torch.randn(2, 2, 1, 8, 32, device="cuda")
    out = selective_scan_cuda.fwd(u, delta, a, b, c, None, None, None, False)[0]
    state, plain = torch.zeros(2, 4, 8, device="cuda"), []
    for t in range(32):
        step = delta[:, :, t, None]
        state = (step * a).exp() * state + step * b[..., t] * u[:, :, t, None]
        plain.append((state * c[..., t]).sum(-1))
    torch.testing.assert_close(out, torch.stack(plain, -1), rtol=1e-3, atol=1e-3)
