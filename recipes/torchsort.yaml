format: 1
name: torchsort
version: 0.1.10
license: {expression: Apache-2.0, commercial: true}
source: {sdist: torchsort, sha256: 416a7dd2ab88332b27e98318d7fb2e0243b9fb6f1fffcf77760d63103d70dd04}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build: {prune_headers: true, memory_per_job: 2 GiB, network: false}
check:
  modules: [torchsort.isotonic_cpu, torchsort.isotonic_cuda]
  smoke: |
    import torch
    import torchsort

    # With little regularization and values far apart, the soft results are the hard ones.
    torch.manual_seed(0)
    x = torch.stack([torch.randperm(20) for _ in range(4)]).double().cuda()
    torch.testing.assert_close(torchsort.soft_sort(x, regularization_strength=0.01), x.sort().values)
    torch.testing.assert_close(torchsort.soft_rank(x, regularization_strength=0.01), x + 1)
    # With a great deal, every rank is near the mean.
    flat = torchsort.soft_rank(x, regularization_strength=1e6)
    torch.testing.assert_close(flat, torch.full_like(x, 10.5), atol=1e-4, rtol=0)
