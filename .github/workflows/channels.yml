# Read each shipped channel, and fail if one has moved or dropped a package.
name: Channels

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: channels

jobs:
  check:
    name: Read each channel
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - env:
          GH_TOKEN: ${{ github.token }}
        run: python scripts/check_channels.py
