name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

# Each runner is named by its version, because `-latest` moves to another system without a commit.
jobs:
  rust:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-26, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # The update tests build the earlier releases from the history.
          fetch-depth: 0
      - uses: ./.github/actions/tools
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast
      - if: runner.os == 'Linux'
        run: sudo apt-get update -qq && sudo apt-get install -qq --yes libarchive-tools zsh
      - run: scripts/test-release test

  hosts:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-26, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - uses: ./.github/actions/host-needs
      - run: scripts/e2e -m quick

  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: cargo fmt --check
      - run: cargo clippy --locked --no-default-features -- -D warnings
      - run: scripts/test-release lint
      - run: scripts/check-minimum-rust
