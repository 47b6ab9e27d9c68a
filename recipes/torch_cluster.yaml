format: 1
name: torch_cluster
version: 1.6.3
license:
  expression: MIT AND BSD-2-Clause
  commercial: true
  files: [csrc/cpu/utils/nanoflann.hpp]  # the sdist has nanoflann's licence only in its header
source: {sdist: torch_cluster, sha256: 78d5a930a5bbd0d8788df8c6d66addd68d6dd292fe3edb401e3dacba26308152}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 2 GiB
  network: false
  env: {FORCE_ONLY_CUDA: "1"}  # the CUDA libraries hold the CPU code too
check:
  libraries: [torch_cluster/_*_cuda*]  # torch.ops loads them; they are not modules
  smoke: |
    import torch
    from torch_cluster import knn, radius

    torch.manual_seed(0)
    x, y = torch.rand(200, 3, device="cuda").double(), torch.rand(10, 3, device="cuda").double()
    distances = torch.cdist(y, x)
    nearest = knn(x, y, 5)[1].view(10, 5)
    assert torch.equal(nearest.sort().values, distances.topk(5, largest=False).indices.sort().values)
    pairs = radius(x, y, 0.3, max_num_neighbors=200)
    assert sorted(pairs.T.tolist()) == (distances < 0.3).nonzero().tolist()
