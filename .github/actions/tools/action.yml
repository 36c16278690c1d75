name: Tools
description: Installs the Rust and the Node that every job uses, so that a runner's update cannot fail a check.

runs:
  using: composite
  steps:
    - shell: bash
      env:
        RUST: 1.95.0
      run: |
        rustup toolchain install "$RUST" --profile minimal --component clippy,rustfmt --no-self-update
        rustup default "$RUST"
    - uses: actions/setup-node@v6
      with:
        # It comes with npm 11, and trusted publishing needs 11.5.1.
        node-version: 24
        package-manager-cache: false
