format: 1
name: byname
wheels:
  - file: helper-1.0-py3-none-any.whl
    sha256: 086969c3a4b009f29ec18a85636d91abee993f26129f6eb0ff47810c4d59eb13
    index: true
  - file: kern-1.0-py3-none-any.whl
    sha256: c13431b3c6345bd13d1a8a719c3cdc15d0451bf1b166705d3f5760df1d3f673f
    url: http://127.0.0.1:8643/files/v1/kern-1.0-py3-none-any.whl
    facts:
      requirements: [helper]
      libraries:
      - path: kern/_C.so
        platform: linux_x86_64
        fatbins:
        - cubin: [sm_86]
          count: 1
