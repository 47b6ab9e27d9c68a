# From recipes to published, pinned wheels. docs/publishing.md lists the settings that this reads.
name: Build wheels

on:
  push:
    branches: [main]
    paths: [recipes/**]
  pull_request:
    paths: [recipes/**]
  workflow_dispatch:
    inputs:
      recipes:
        description: Recipes to build, with spaces between them. All if empty.
        type: string

permissions: {}

# A run on main waits for the one before it, and so plans against what that one published.
concurrency:
  group: build-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  plan:
    name: Plan
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
      links: ${{ steps.plan.outputs.links }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: ./.github/actions/setup
      - id: plan
        env:
          DATASET: ${{ vars.HF_DATASET }}
          BASE: ${{ github.event.pull_request.base.sha }}
          RECIPES: ${{ inputs.recipes }}
          ARCHITECTURES: ${{ vars.CUDA_ARCHITECTURES }}
          MANIFESTS: ${{ vars.MANIFESTS }}
        run: |
          # shellcheck disable=SC2086
          cuwheel matrix --group-torches --repo "$DATASET" --since "$BASE" --arch "$ARCHITECTURES" \
            --manifest $MANIFESTS --github-output "$GITHUB_OUTPUT" -- $RECIPES

  shard:
    name: Compile ${{ matrix.id }} ${{ matrix.shard }}/${{ matrix.shards }}
    needs: plan
    if: needs.plan.outputs.shards
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.shards) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 360
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - env:
          CUWHEEL_CACHE_DIR: ${{ runner.temp }}/cw
          RECIPE: ${{ matrix.recipe }}
          OPTIONS: ${{ matrix.options }}
        run: |
          # shellcheck disable=SC2086
          cuwheel build "$RECIPE" $OPTIONS --time-limit 330m
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: units-${{ matrix.id }}-${{ matrix.shard }}
          path: ${{ runner.temp }}/cw/build/ccache
          compression-level: 0
          retention-days: 7
          overwrite: true
      - name: Keep the log and the launcher's plan
        if: failure()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: logs-${{ matrix.id }}-${{ matrix.shard }}
          path: ${{ runner.temp }}/cw/build/logs
          overwrite: true

  # Compiles whatever the shards did not, so a failed shard only costs time.
  link:
    name: Link ${{ matrix.id }}
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.outputs.links }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.links) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 360
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          pattern: units-${{ matrix.id }}-*
          path: ${{ runner.temp }}/cw/build/ccache
          merge-multiple: true
      - env:
          CUWHEEL_CACHE_DIR: ${{ runner.temp }}/cw
          RECIPE: ${{ matrix.recipe }}
          OPTIONS: ${{ matrix.options }}
        run: |
          # shellcheck disable=SC2086
          cuwheel build "$RECIPE" $OPTIONS --time-limit 330m --out dist
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: wheels-${{ matrix.id }}
          path: dist
          compression-level: 0
          overwrite: true
      - name: Keep the finished units for "Re-run failed jobs"
        if: failure()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: units-${{ matrix.id }}-link
          path: ${{ runner.temp }}/cw/build/ccache
          compression-level: 0
          retention-days: 7
          overwrite: true
      - name: Keep the log and the launcher's plan
        if: failure()
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: logs-${{ matrix.id }}-link
          path: ${{ runner.temp }}/cw/build/logs
          overwrite: true

  # The jobs above run upstream's code, and so hold no secret and no right to write.
  attest:
    name: Attest
    needs: [plan, link]
    if: ${{ !cancelled() && needs.plan.outputs.links && github.ref == 'refs/heads/main' && !github.event.repository.private }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      id-token: write # to sign
      attestations: write # to store what was signed
    steps:
      - uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          pattern: wheels-*
          path: built
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: built/**/*.whl

  publish:
    name: Publish
    needs: [plan, link, attest]
    if: ${{ !cancelled() && needs.plan.outputs.links && github.ref == 'refs/heads/main' && vars.HF_DATASET }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    environment: hub
    permissions:
      contents: read
      id-token: write # for the Hub's Trusted Publishers
    outputs:
      pins: ${{ steps.pins.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          pattern: wheels-*
          path: built
      - env:
          DATASET: ${{ vars.HF_DATASET }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          HF_OIDC_RESOURCE: ${{ vars.HF_OIDC_RESOURCE }}
        run: cuwheel publish built --repo "$DATASET" --create --keep-going
      - id: pins
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@cf430e030ddbb5b0abf93d22962f4752f3646cd9 # v7.0.2
        with:
          name: pins
          path: |
            manifests
            SHA256SUMS.txt
          overwrite: true

  # A pin decides what users install, so it goes to a branch for review and not to main.
  pin:
    name: Propose the pins
    needs: publish
    if: ${{ !cancelled() && needs.publish.outputs.pins }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # to push the branch `pins`
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: true
      - uses: actions/download-artifact@9000827ccba6bdab643e8b6fd33ac0654aef8333 # v8.0.2
        with:
          name: pins
          path: .
      # On today's main, since this token may not push a branch whose workflows differ from those there.
      - env:
          MAIN: ${{ github.ref }}
        run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com"
          git commit --allow-empty --message "Pin the published wheels" -- manifests SHA256SUMS.txt
          git fetch origin "$MAIN"
          git rebase --strategy-option theirs --onto FETCH_HEAD HEAD~1
          git push --force origin HEAD:refs/heads/pins

  pages:
    name: Index
    needs: publish
    if: ${{ !cancelled() && needs.publish.outputs.pins && vars.WHEEL_INDEX }}
    uses: ./.github/workflows/pages.yml
    permissions:
      contents: read
      pages: write # to deploy
      id-token: write # to prove where the deployment comes from
