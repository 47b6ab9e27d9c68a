format: 1
name: nerfacc
version: 0.5.3
license: {expression: MIT, commercial: true}
source: {sdist: nerfacc, sha256: 01850cbbd71b6aeab059cbfb695755f8b6604f3fdfe48c44925b4b97c0c324db}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build: {prune_headers: true, memory_per_job: 2 GiB, network: false}
check:
  modules: [nerfacc.csrc]
  smoke: |
    import torch
    import nerfacc
    import nerfacc.csrc  # nerfacc would fall back to compiling if this failed

    torch.manual_seed(0)
    rows = torch.rand(8, 50, device="cuda", requires_grad=True)
    starts = torch.arange(8, device="cuda") * 50
    packed = torch.stack([starts, torch.full_like(starts, 50)], -1)  # only packed rows reach the kernels
    sums = nerfacc.inclusive_sum(rows.flatten(), packed).view(8, 50)
    torch.testing.assert_close(sums, rows.cumsum(1))
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), rows) for each in (sums, rows.cumsum(1))))
