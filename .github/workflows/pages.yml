# Put the dataset's package index and picker page on GitHub Pages.
name: Index

on:
  workflow_call:
  workflow_dispatch:

permissions: {}

concurrency:
  group: pages

jobs:
  write:
    name: Write the site
    # Without a condition, a job that was skipped anywhere before it in the calling workflow skips this too.
    if: ${{ !cancelled() }}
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
          DATASET: ${{ vars.HF_DATASET }}
        run: cuwheel index "hf://datasets/$DATASET" --out site
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          path: site

  deploy:
    name: Deploy
    needs: write
    if: ${{ !cancelled() && needs.write.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    permissions:
      pages: write # to deploy
      id-token: write # to prove where the deployment comes from
    steps:
      - id: deploy
        uses: actions/deploy-pages@368f82528645a54fb793d4d04e342629a3f51346 # v5.0.1
