name: Research state check

on:
  pull_request:
  push:
    branches: ["main"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  validate:
    name: Validate
    runs-on: ubuntu-latest # Never self-hosted: a pull request may come from anyone.
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - name: Validate the base branch
        if: github.event_name == 'push'
        run: python3 -I -S harness/validate_repository.py
      - name: Validate the pull request, with the base's validator
        if: github.event_name == 'pull_request'
        env:
          BASE: origin/${{ github.base_ref }}
        run: |
          mkdir -p "$RUNNER_TEMP/base"
          git archive "$BASE" harness | tar -x -C "$RUNNER_TEMP/base"
          python3 -I -S "$RUNNER_TEMP/base/harness/validate_repository.py" --root . --base "$BASE"
