# Agents change every week. This shows when a new release of one breaks ctx.
name: Latest hosts

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  quick:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - uses: ./.github/actions/host-needs
      - run: scripts/e2e -m quick
        env:
          CTX_E2E_LATEST: "1"
