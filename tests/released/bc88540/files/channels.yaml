format: 1
allow: [farm]
channels:
  - name: farm
    kind: index
    trust: third-party
    url: "http://127.0.0.1:8643/simple"
    packages: [kern]
    platforms: [linux_x86_64, linux_aarch64, win_amd64]
    not_on_index: [kern]
  - name: lab
    kind: find-links
    url: "lab/{cu}"
    packages: [demo]
    cuda: [12.8]
    variant: {torch: 2.7.0, cuda: 12.8}
