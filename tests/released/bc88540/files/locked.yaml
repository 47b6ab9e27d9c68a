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
locks:
  - platform: linux_x86_64
    python: '3.10'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: linux_x86_64
    python: '3.11'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: linux_x86_64
    python: '3.12'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: linux_x86_64
    python: '3.13'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: linux_x86_64
    python: '3.14'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: win_amd64
    python: '3.10'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: win_amd64
    python: '3.11'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: win_amd64
    python: '3.12'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: win_amd64
    python: '3.13'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
  - platform: win_amd64
    python: '3.14'
    torch: 2.11.0+cu130
    cuda: '13.0'
    inputs: c36110d4b7655ba9d4a061768d2b4942949f71c51f99ead4f9272f6762981159
    wheels:
    - {file: app-1.0-py3-none-any.whl, sha256: f071e251355369d581e210051a91aabe4aba0590bbaf49940b4a7e3deb14c38e, size: 843}
    - {file: helper-1.0-py3-none-any.whl, sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13,
      index: true}
    - {file: torch-2.11.0+cu130-py3-none-any.whl, sha256: f826e15bc2007f706380c0ceb7e737c8bd69a000f4258f8f590820d629e43c64,
      size: 1118}
