format: 1
name: torch_scatter
version: 2.1.2
license: {expression: MIT, commercial: true}
source: {sdist: torch_scatter, sha256: 69b3aa435f2424ac6a1bfb6ff702da6eb73b33ca0db38fb26989c74159258e47}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 2 GiB
  cpu_time: 10m
  env: {FORCE_ONLY_CUDA: "1"}  # the CUDA libraries hold the CPU code too
check:
  libraries: [torch_scatter/_*_cuda*]  # torch.ops loads them; they are not modules
  smoke: |
    import torch
    from torch_scatter import scatter_max, segment_coo, segment_csr

    torch.manual_seed(0)
    values = torch.randn(1000, device="cuda")
    index = torch.arange(1000, device="cuda") // 100
    rows = values.view(10, 100)
    torch.testing.assert_close(scatter_max(values, index)[0], rows.amax(1))
    torch.testing.assert_close(segment_coo(values, index, reduce="min"), rows.amin(1))
    bounds = torch.arange(0, 1001, 100, device="cuda")
    torch.testing.assert_close(segment_csr(values, bounds, reduce="mean"), rows.mean(1))
