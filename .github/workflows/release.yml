# The registries trust this file by its name. See docs/internals/releasing.md.
name: Release

on:
  push:
    tags: ["v*"]
  # A rehearsal: it tests, builds and packages, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: github.event_name == 'push'
        name: Check that the tag is the version
        run: |
          version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml | head -n 1)
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has the version $version."
            exit 1
          fi
      - name: Check that the source has this repository's address
        run: |
          grep -qxF "repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\"" Cargo.toml ||
            echo "::warning::The README and /ctx:setup lack this address. Commit: scripts/set-address $GITHUB_REPOSITORY"

  test:
    needs: version
    uses: ./.github/workflows/test.yml

  all-hosts:
    needs: version
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    # The checks are written for root on Debian. They make namespaces and mounts, for which a container needs privileges.
    container:
      image: rust:1-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0
      - name: Let root use the runner's checkout
        run: git config --system --add safe.directory '*'
      - uses: ./.github/actions/tools
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Every check, with all the cases on the Linux hosts
        run: .ci/run
      - name: All the cases on the Windows hosts, under Wine
        run: scripts/e2e --windows

  build:
    needs: version
    strategy:
      matrix:
        # Each binary is built, and run once, on the processor that it is for.
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-26-intel }
          - { target: aarch64-apple-darwin, runner: macos-26 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
      CTX_BUILD_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download
      CTX_BUILD_PUBLIC_KEY: ${{ vars.CTX_PUBLIC_KEY }}
      # Without this, Windows would need the Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - run: rustup target add "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - run: |
          "target/$TARGET/release/ctx" demo
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: target/${{ matrix.target }}/release/${{ runner.os == 'Windows' && 'ctx.exe' || 'ctx' }}
          if-no-files-found: error

  # Apart from the builds, so that their dependencies never run beside the signing key.
  archives:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    env:
      CTX_BUILD_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download
      CTX_BUILD_PUBLIC_KEY: ${{ vars.CTX_PUBLIC_KEY }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v8
        with:
          pattern: "*-*-*"
          path: binaries
      - run: cargo install --locked zipsign@0.2.2
      - name: Pack and sign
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
          scripts/package --archives-only dist "${targets[@]}"
      - uses: actions/upload-artifact@v7
        with:
          name: archives
          path: dist

  packages:
    needs: archives
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v8
        with:
          name: archives
          path: dist
      # npm refuses a package whose `repository.url` is not the repository that publishes it.
      - run: scripts/set-address "$GITHUB_REPOSITORY"
      - run: scripts/package-for-registries dist
        env:
          CTX_ARCHIVE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      - uses: actions/upload-artifact@v7
        with:
          name: packages
          path: dist/packages

  publish:
    if: github.event_name == 'push'
    needs: [test, all-hosts, packages]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: archives
          path: dist
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          case $GITHUB_REF_NAME in *-*) kind=--prerelease ;; *) kind=--latest ;; esac
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes "$kind"

  # One job for each registry, so that one that fails can be run again alone. Each asks its registry whether ctx-aware
  # is there. Until it is, the job only warns. From then on it must publish, so no lost setting can skip a registry.
  npm:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v8
        with:
          name: packages
          path: dist
      - id: package
        run: scripts/lib/look-up https://registry.npmjs.org/ctx-aware >>"$GITHUB_OUTPUT"
      - if: steps.package.outputs.exists == 'true'
        run: scripts/publish-to-npm dist/npm
      - if: steps.package.outputs.exists != 'true'
        run: echo "::warning::Not published to npm, which takes the first version only by hand. See docs/internals/releasing.md."

  pypi:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: packages
          path: dist
      - id: package
        run: scripts/lib/look-up https://pypi.org/simple/ctx-aware/ >>"$GITHUB_OUTPUT"
      # A pending publisher creates the project, and only an upload shows whether there is one.
      - id: upload
        uses: pypa/gh-action-pypi-publish@release/v1
        continue-on-error: ${{ steps.package.outputs.exists != 'true' }}
        with:
          packages-dir: dist/pypi
          skip-existing: true
      - if: steps.upload.outcome == 'failure'
        name: Fail if the project was created and the upload then broke off
        run: |
          test "$(scripts/lib/look-up https://pypi.org/simple/ctx-aware/)" = exists=false
          echo "::warning::Not published to PyPI, which needs a pending publisher. See docs/internals/releasing.md."

  crates:
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - id: package
        run: scripts/lib/look-up https://crates.io/api/v1/crates/ctx-aware >>"$GITHUB_OUTPUT"
      - id: version
        run: scripts/lib/look-up "https://crates.io/api/v1/crates/ctx-aware/${GITHUB_REF_NAME#v}" >>"$GITHUB_OUTPUT"
      - if: steps.package.outputs.exists == 'true' && steps.version.outputs.exists != 'true'
        id: login
        uses: rust-lang/crates-io-auth-action@v1
      - if: steps.login.outcome == 'success'
        env:
          CARGO_REGISTRY_TOKEN: ${{ steps.login.outputs.token }}
        run: |
          # cargo-binstall finds the archives through the crate's repository.
          scripts/set-address "$GITHUB_REPOSITORY"
          # The tests have built the packaged crate. Building it here would run its dependencies beside the token.
          cargo publish --locked --allow-dirty --no-verify
      - if: steps.package.outputs.exists != 'true'
        run: echo "::warning::Not published to crates.io, which takes the first version only by hand. See docs/internals/releasing.md."

  homebrew:
    if: ${{ !contains(github.ref_name, '-') }}
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    env:
      HAS_TOKEN: ${{ secrets.HOMEBREW_TAP_TOKEN != '' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: packages
          path: dist
      - id: package
        run: |
          scripts/set-address "$GITHUB_REPOSITORY"
          # Homebrew finds the tap OWNER/TAP in the repository OWNER/homebrew-TAP.
          tap=$GITHUB_REPOSITORY_OWNER/homebrew-$(sed -n 's/^homebrew-tap = "\(.*\)"$/\1/p' Cargo.toml)
          echo "TAP=$tap" >>"$GITHUB_ENV"
          scripts/lib/look-up "https://raw.githubusercontent.com/$tap/HEAD/Formula/ctx-aware.rb" >>"$GITHUB_OUTPUT"
      - if: steps.package.outputs.exists == 'true' || env.HAS_TOKEN == 'true'
        env:
          GH_TOKEN: ${{ secrets.HOMEBREW_TAP_TOKEN }}
        run: |
          : "${GH_TOKEN:?the tap has the formula, but the secret HOMEBREW_TAP_TOKEN is not set}"
          file=repos/$TAP/contents/Formula/ctx-aware.rb
          # To replace a file, GitHub wants the hash of the present one.
          present=$(gh api "$file" --jq .sha) || present=
          gh api --silent --method PUT "$file" --raw-field message="ctx-aware ${GITHUB_REF_NAME#v}" \
            --raw-field content="$(base64 --wrap 0 dist/homebrew/ctx-aware.rb)" ${present:+--raw-field "sha=$present"}
      - if: steps.package.outputs.exists != 'true' && env.HAS_TOKEN != 'true'
        run: echo "::warning::Not published to $TAP, which needs the secret HOMEBREW_TAP_TOKEN. See docs/internals/releasing.md."
