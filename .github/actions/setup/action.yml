name: Set up cuwheel
description: Install this checkout with its build extra.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@6d4fd22b20465ccc0f7354476588e8df7c9ca0e0 # v7.1.0
      with:
        python-version: "3.12"
    - run: python -m pip install --editable ".[build]"
      shell: bash
