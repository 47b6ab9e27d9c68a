# Solve the toolchains of Windows and of Linux on Arm, and propose their locks on the branch `locks`.
name: Lock toolchains

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: locks

jobs:
  lock:
    name: Lock
    runs-on: ubuntu-24.04 # Solving runs nothing of a package, so one runner serves every platform.
    timeout-minutes: 60
    permissions:
      contents: write # to push the branch `locks`
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true
      - uses: ./.github/actions/setup
      - run: cuwheel lock recipes --platform linux_aarch64
      # A platform that cannot be solved fails the run, and the other's locks are still proposed.
      - if: ${{ !cancelled() }}
        run: cuwheel lock recipes --platform win_amd64
      - if: ${{ !cancelled() }}
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
          git add recipes/locks
          git commit --allow-empty --message "Lock the toolchains of Arm and Windows"
          git push --force origin HEAD:refs/heads/locks
