name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-latest }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-latest }
          - { target: aarch64-apple-darwin, runner: macos-latest }
          - { target: x86_64-pc-windows-msvc, runner: windows-latest }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
      CTX_BUILD_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download
      CTX_BUILD_PUBLIC_KEY: ${{ vars.CTX_PUBLIC_KEY }}
      # Without this, Windows would need the Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - run: rustup target add "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - run: |
          "target/$TARGET/release/ctx" demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            target/${{ matrix.target }}/release/ctx
            target/${{ matrix.target }}/release/ctx.exe
          if-no-files-found: error

  # Apart from the builds, so that their dependencies never run beside the signing key.
  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    env:
      CTX_BUILD_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download
      CTX_BUILD_PUBLIC_KEY: ${{ vars.CTX_PUBLIC_KEY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: binaries
      - run: cargo install --locked zipsign@0.2.2
      - name: Package
        env:
          SIGNING_KEY: ${{ secrets.CTX_SIGNING_KEY }}
        run: |
          if [ -n "$SIGNING_KEY" ]; then
            export CTX_SIGNING_KEY="$RUNNER_TEMP/signing.key"
            base64 --decode <<<"$SIGNING_KEY" >"$CTX_SIGNING_KEY"
          fi
          targets=()
          for binary in binaries/*/ctx*; do
            targets+=("$(basename "$(dirname "$binary")")=$binary")
          done
          scripts/package dist "${targets[@]}"
      - name: Check that the tag is the version
        run: test "v$(jq -r '.releases[0].version' dist/manifest.json)" = "$GITHUB_REF_NAME"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          case $GITHUB_REF_NAME in *-*) kind=--prerelease ;; *) kind=--latest ;; esac
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes "$kind"
