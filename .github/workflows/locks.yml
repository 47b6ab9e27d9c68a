# Solve the Windows toolchains, and propose their locks on the branch `locks`.
name: Lock Windows toolchains

on:
  workflow_dispatch:

permissions: {}

concurrency:
  group: locks

jobs:
  lock:
    name: Lock
    runs-on: ubuntu-24.04 # Solving runs nothing of a package, so it needs no Windows.
    timeout-minutes: 60
    permissions:
      contents: write # to push the branch `locks`
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true
      - uses: ./.github/actions/setup
      - run: cuwheel lock recipes --platform win_amd64
      - run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
          git add recipes/locks
          git commit --allow-empty --message "Lock the Windows toolchains"
          git push --force origin HEAD:refs/heads/locks
