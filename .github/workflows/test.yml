name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  fast:
    name: Fast (Python ${{ matrix.python }})
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.12"]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@6d4fd22b20465ccc0f7354476588e8df7c9ca0e0 # v7.1.0
        with:
          python-version: ${{ matrix.python }}
      - run: python scripts/bootstrap.py dev
      - run: .venv/bin/python scripts/ci_tools.py
      - run: python scripts/check.py

  toolchain:
    name: Toolchain
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@6d4fd22b20465ccc0f7354476588e8df7c9ca0e0 # v7.1.0
        with:
          python-version: "3.12"
      - uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: .cache/cuwheel/build/toolchains
          key: toolchains-${{ hashFiles('recipes/locks/**', 'builder/cuwheel_builder/toolchain/**') }}
      - run: python scripts/check.py -m "toolchain or index"

  windows:
    name: Windows
    runs-on: windows-2022
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@6d4fd22b20465ccc0f7354476588e8df7c9ca0e0 # v7.1.0
        with:
          python-version: "3.12"
      - run: python scripts/check.py tests/provisioner

  # The platforms whose real toolchains no other job has. 12.1 is DGX Spark's compute capability.
  build:
    name: Build ${{ matrix.recipe }} ${{ matrix.options }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: windows-2022, recipe: tridiag, options: --python 3.12 --cuda 13.0}
          - {runner: windows-2022, recipe: torch_saxpy, options: --python 3.11 --torch 2.7.0 --cuda 12.8}
          - {runner: windows-2022, recipe: torch_saxpy, options: --python 3.12 --torch 2.11.0 --cuda 13.0}
          - {runner: ubuntu-24.04-arm, recipe: tridiag, options: --python 3.12 --cuda 13.0}
          - {runner: ubuntu-24.04-arm, recipe: torch_saxpy, options: --python 3.12 --torch 2.11.0 --cuda 13.0 --arch 12.1+PTX}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - shell: bash
        env:
          CUWHEEL_CACHE_DIR: ${{ runner.temp }}/cw
          RECIPE: ${{ matrix.recipe }}
          OPTIONS: ${{ matrix.options }}
        run: |
          # shellcheck disable=SC2086
          cuwheel build "$RECIPE" $OPTIONS --time-limit 45m
      - name: Keep the log and the launcher's plan
        if: failure()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: logs-${{ strategy.job-index }}
          path: ${{ runner.temp }}/cw/build/logs
          overwrite: true
