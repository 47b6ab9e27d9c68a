format: 1
name: deepspeed
version: 0.20.3
license: {expression: Apache-2.0, commercial: true}
source: {sdist: deepspeed, sha256: b6a69c34d728f1dca755a55607147f3a27704bc1016d6fdb377c6ee4dcfb6130}
arch: 8.6+PTX
targets:
  - {platform: linux_x86_64, python: [3.12], torch: 2.11.0, cuda: 13.0}
build:
  prune_headers: true
  memory_per_job: 3.5 GiB
  network: false
  env:
    DS_ACCELERATOR: cuda  # or, with no GPU detected, it builds the CPU's operation under the same name
    DS_BUILD_FUSED_ADAM: "1"  # each further DS_BUILD_* adds an operation; the others compile on first use
check:
  modules: [deepspeed.ops.adam.fused_adam_op]
  smoke: |
    import importlib.util

    import torch

    # Only the operation is loaded: on import, the package asks for a CUDA toolkit.
    directory = importlib.util.find_spec("deepspeed").submodule_search_locations[0]
    spec = importlib.machinery.PathFinder.find_spec("fused_adam_op", [f"{directory}/ops/adam"])
    fused = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(fused)

    torch.manual_seed(0)
    weights, gradient = torch.randn(2, 1000, device="cuda")
    plain = weights.clone().requires_grad_()
    plain.grad = gradient.clone()
    torch.optim.AdamW([plain], lr=0.1, weight_decay=0.01).step()
    lists = [[gradient], [weights], [torch.zeros_like(weights)], [torch.zeros_like(weights)]]
    overflow = torch.zeros(1, dtype=torch.int32, device="cuda")
    fused.multi_tensor_adam(2048, overflow, lists, 0.1, 0.9, 0.999, 1e-8, 1, 1, 1, 0.01)
    torch.testing.assert_close(weights, plain.detach())
