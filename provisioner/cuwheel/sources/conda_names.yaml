# What becomes of a package in conda's environment.yml. Any other is named and left out.

# The package index has the same project, with the same versions, under another name.
renamed:
  dask-core: dask
  msgpack-python: msgpack
  matplotlib-base: matplotlib
  pytables: tables
  python-graphviz: graphviz
  python-lmdb: lmdb
  python-xxhash: xxhash
  pytorch: torch
  pytorch-cpu: torch
  pytorch-gpu: torch
  pytorch-cluster: torch-cluster
  pytorch-scatter: torch-scatter
  pytorch-sparse: torch-sparse
  pytorch_cluster: torch-cluster
  pytorch_geometric: torch-geometric
  pytorch_scatter: torch-scatter
  pytorch_sparse: torch-sparse
  pyg: torch-geometric
  seaborn-base: seaborn
  huggingface_hub: huggingface-hub

# It has the same project under the same name.
same: >
  absl-py accelerate addict aiohttp albumentations anyio attrs av beautifulsoup4 biopython black bokeh boto3
  cachetools certifi cffi charset-normalizer click cloudpickle colorama configargparse contourpy cryptography
  cycler cython dask datasets decorator diffusers dill easydict einops fastapi filelock fire flake8 flask fonttools
  fsspec ftfy future fvcore gdown gitpython gradio grpcio gymnasium h5py httpx hydra-core idna imageio
  imageio-ffmpeg importlib-metadata iopath ipdb ipykernel ipython ipywidgets isort jinja2 joblib jsonschema jupyter
  jupyterlab kiwisolver kornia librosa lightning llvmlite loguru lxml markdown markupsafe matplotlib moviepy mpmath
  mypy natsort networkx ninja nltk notebook numba numexpr numpy omegaconf onnx open3d openpyxl packaging pandas peft
  pillow platformdirs plotly plyfile pre-commit protobuf psutil pyarrow pybind11 pycocotools pycparser pydantic
  pygments pyopengl pyparsing pyquaternion pysocks pytest python-dateutil pytorch-lightning pytz pywavelets pyyaml
  pyzmq rdkit regex requests rich ruff safetensors scikit-image scikit-learn scipy seaborn sentencepiece setuptools
  shapely sharedarray six statsmodels sympy tabulate tensorboard tensorboardx termcolor threadpoolctl tifffile timm
  tokenizers toml tomli toolz torchaudio torchmetrics torchvision tornado tqdm transformers trimesh typer
  typing-extensions tyro urllib3 uvicorn wandb werkzeug wheel xarray xformers yacs yapf zarr zipp

# Their version says which CUDA torch is to be built for.
cuda: pytorch-cuda cudatoolkit cuda-version cuda cuda-toolkit cuda-runtime

# Compilers, CUDA and the libraries below Python. The builder or the wheels bring their own, so they go unnamed.
not_needed: >
  _* pip cuda-* cudatoolkit-* cudnn nccl libcu* libnpp* libnv* gcc gcc_* gxx gxx_* c-compiler cxx-compiler compilers
  binutils* sysroot_* libgcc* libstdcxx* libgomp ld_impl_* blas mkl mkl[-_]* intel-openmp pytorch-mutex python_abi
  ca-certificates openssl readline sqlite libsqlite tk tzdata xz zlib libzlib bzip2 libffi ncurses libuuid vc vs20*
