# Public channels of prebuilt CUDA wheels. docs/channels.md explains the keys.
format: 1
channels:
  # Run by the packages' own makers.
  - {name: flash-attention, kind: github, trust: official, url: Dao-AILab/flash-attention, packages: [flash-attn]}
  - {name: causal-conv1d, kind: github, trust: official, url: Dao-AILab/causal-conv1d, packages: [causal-conv1d]}
  - {name: mamba, kind: github, trust: official, url: state-spaces/mamba, packages: [mamba-ssm]}
  - {name: natten, kind: find-links, trust: official, url: "https://whl.natten.org/", packages: [natten]}
  - {name: gsplat, kind: index, trust: official, url: "https://docs.gsplat.studio/whl/", packages: [gsplat]}
  - name: pyg
    kind: find-links
    trust: official
    url: "https://data.pyg.org/whl/torch-{torch}%2B{cu}.html"
    packages: [pyg-lib, torch-cluster, torch-scatter, torch-sparse, torch-spline-conv]
  - name: pytorch
    kind: index
    trust: official
    url: "https://download.pytorch.org/whl/{cu}/"
    packages: [flash-attn-3, mslk, torch, torchaudio, torchvision, xformers]
  - name: nunchaku
    kind: github
    trust: official
    url: nunchaku-ai/nunchaku
    packages: [nunchaku]
    not_on_index: [nunchaku]
  - {name: exllamav2, kind: github, trust: official, url: turboderp-org/exllamav2, packages: [exllamav2]}
  - {name: exllamav3, kind: github, trust: official, url: turboderp-org/exllamav3, packages: [exllamav3]}
  - name: llama-cpp-python
    kind: index
    trust: official
    url: "https://abetlen.github.io/llama-cpp-python/whl/{cu}/"
    cuda: [11.8, 12.1, 12.2, 12.3, 12.4, 12.5, 13.0, 13.2]
    packages: [llama-cpp-python]
  - name: flashinfer
    kind: github
    trust: official
    url: flashinfer-ai/flashinfer
    packages: [flashinfer-jit-cache, flashinfer-jit-cache-sm90a]
  - name: openmmlab
    kind: find-links
    trust: official
    url: "https://download.openmmlab.com/mmcv/dist/{cu}/torch{torch_minor}/index.html"
    packages: [mmcv, mmcv-full]
  - name: kaolin
    kind: find-links
    trust: official
    url: "https://nvidia-kaolin.s3.us-east-2.amazonaws.com/torch-{torch}_{cu}.html"
    packages: [kaolin]
  - {name: nvidia, kind: index, trust: official, url: "https://pypi.nvidia.com/", packages: [tensorrt-llm]}

  # Run by companies that build other people's packages.
  - name: astral
    kind: index
    trust: third-party
    url: "https://wheels.astral.sh/simple/{cu}/"
    platforms: [linux_x86_64, linux_aarch64]
    packages: [
      adan, causal-conv1d, deep-ep, deep-gemm, deepspeed, detectron2, flash-attn, flash-attn-3, grouped-gemm,
      mamba-ssm, megablocks, mmcv, pycuda, pyg-lib, pytorch3d, sageattention, sageattn3, torch-scatter,
      transformer-engine, transformer-engine-cu12, transformer-engine-cu13, transformer-engine-torch, vllm,
    ]
  - name: unsloth
    kind: github
    trust: third-party
    url: unslothai/unsloth@prebuilt-wheels-cu13
    packages: [causal-conv1d, flash-attn, mamba-ssm]
  - name: nvidia-cosmos
    kind: index
    trust: third-party
    url: "https://nvidia-cosmos.github.io/cosmos-dependencies/v1.5.0/"
    platforms: [linux_x86_64, linux_aarch64]
    packages: [cosmos-nvfp4, flash-attn, flash-attn-3-nv, natten, transformer-engine, xformers]
  - name: nvidia-windows-arm
    kind: github
    trust: third-party
    url: NVIDIA/pytorch-windows-ci
    platforms: [win_arm64]
    packages: [flash-attn]
  - name: jetson-ai-lab
    kind: index
    trust: third-party
    url: "https://pypi.jetson-ai-lab.io/jp6/cu126/"
    platforms: [linux_aarch64]
    packages: [onnxruntime-gpu, torchvision]

  # Run by individuals.
  - name: mjun0812
    kind: github
    trust: third-party
    url: mjun0812/flash-attention-prebuild-wheels
    packages: [flash-attn, flash-attn-3]
  - name: comfy-forge
    kind: index
    trust: third-party
    url: "https://comfy-forge.github.io/cuda-wheels/"
    packages: &comfy-forge [
      cc-torch, cubvh, cumesh, cumesh-vb, cumm, custom-rasterizer-hy3d2, detectron2,
      diff-gaussian-rasterization, diso, dpvo-cuda, drtk, faithc-aot, flex-gemm, flex-gemm-ap, flex-gemm-vb,
      fused-ssim, gsplat, gsplat-maskgaussian, mmcv, nunchaku, nvdiffrast, nvdiffrec-render, o-voxel,
      o-voxel-vb, o-voxel-vb-ap, pointnet2-ops, pyg-lib, pytorch3d, sageattention, sageattn3, simple-knn,
      torch-cluster, torch-generic-nms, torch-scatter, torch-sparse, torch-spline-conv, torchsparse, vox2seq,
    ]
    not_on_index: [cumesh, simple-knn]
  # Its successor, whose wheels keep their requirements. It is assumed to carry the same packages.
  - name: comfy-forge-deps
    kind: index
    trust: third-party
    url: "https://comfy-forge.github.io/pypi-cuda-wheels/deps/"
    packages: *comfy-forge
  - name: pozzettiandrea
    kind: index
    trust: third-party
    url: "https://pozzettiandrea.github.io/cuda-wheels/v2/"
    packages: [
      cc-torch, cubvh, cumesh, cumesh-vb, cumm, custom-rasterizer-hy3d2, detectron2,
      diff-gaussian-rasterization, diso, drtk, faithc-aot, flash-attn, flex-gemm, flex-gemm-ap, flex-gemm-vb,
      gsplat, gsplat-maskgaussian, natten, nvdiffrast, nvdiffrec-render, o-voxel, pointnet2-ops, pyg-lib,
      pytorch3d, sageattention, sageattn3, simple-knn, spconv, torch-cluster, torch-generic-nms,
      torch-scatter, torch-sparse, torch-spline-conv, vox2seq,
    ]
  - name: miropsota
    kind: index
    trust: third-party
    url: "https://miropsota.github.io/torch_packages_builder/"
    packages: [
      detectron2, diff-gaussian-rasterization, fairseq, flash-attn, fused-ssim, mmcv,
      multiscaledeformableattention, nvdiffrast, pytorch3d, sam-2, simple-knn, tinycudann,
    ]
  - name: woct0rdho
    kind: github
    trust: third-party
    url: woct0rdho/SageAttention
    platforms: [win_amd64]
    packages: [sageattention]
  - name: woct0rdho-sparge
    kind: github
    trust: third-party
    url: woct0rdho/SpargeAttn
    platforms: [win_amd64]
    packages: [spas-sage-attn]
  - name: windreamer
    kind: find-links
    trust: third-party
    url: "https://windreamer.github.io/flash-attention3-wheels/{cu}_torch{torch_digits}"
    packages: [flash-attn-3]
  - name: lesj0610
    kind: github
    trust: third-party
    url: lesj0610/flash-attention
    platforms: [linux_x86_64]
    packages: [flash-attn]

  # Individuals' repositories on the Hugging Face Hub.
  - name: wildminder
    kind: hub
    trust: third-party
    url: hf://Wildminder/AI-windows-whl
    platforms: [win_amd64]
    packages: [
      block-sparse-attn, causal-conv1d, deepspeed, fairseq, flash-attn, natten, nunchaku, sageattention,
      sageattn3, torchaudio, xformers,
    ]
  - name: lldacing
    kind: hub
    trust: third-party
    url: hf://lldacing/flash-attention-windows-wheel
    platforms: [win_amd64]
    packages: [flash-attn]
  - name: lldacing-natten
    kind: hub
    trust: third-party
    url: hf://lldacing/NATTEN-windows
    platforms: [win_amd64]
    packages: [natten]
  - name: ussoewwin
    kind: hub
    trust: third-party
    url: hf://ussoewwin/Flash-Attention-2_for_Windows
    platforms: [win_amd64]
    packages: [flash-attn]
  - {name: kijai, kind: hub, trust: third-party, url: hf://Kijai/PrecompiledWheels, packages: [flash-attn, sageattention]}
  - name: doctorpopi
    kind: hub
    trust: third-party
    url: hf://datasets/DoctorPopi/python_wheelhouse
    packages: [cumesh, natten, nvdiffrast]
  - name: trellis-space
    kind: hub
    trust: third-party
    url: hf://spaces/JeffreyXiang/TRELLIS/wheels
    packages: [diff-gaussian-rasterization, nvdiffrast]
  - name: pandafood
    kind: hub
    trust: third-party
    url: hf://datasets/pandafood/nanode-cuda-kernels
    variant: {platform: win_amd64, torch: 2.7.0, cuda: 12.8}
    packages: [
      cumesh, flash-attn, flex-gemm, fused-ssim, gsplat, natten, nvdiffrast, nvdiffrec-render, o-voxel,
      transformer-engine-torch,
    ]
