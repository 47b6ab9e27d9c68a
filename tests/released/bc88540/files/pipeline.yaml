torch: ">=2.8"
wheels:
  - file: app-1.0-py3-none-any.whl
    sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e
    size: 843
    url: http://127.0.0.1:8644/app-1.0-py3-none-any.whl
    facts:
      requirements: [helper]
  - file: torch-2.11.0+cu130-py3-none-any.whl
    sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64
    size: 1118
    url: http://127.0.0.1:8644/torch-2.11.0+cu130-py3-none-any.whl
    facts:
      label: {cuda: '13.0'}
