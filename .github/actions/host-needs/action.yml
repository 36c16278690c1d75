name: What the hosts need
description: Prepares a runner for `scripts/e2e -m quick`.

runs:
  using: composite
  steps:
    - if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -qq --yes iproute2 python3-venv ripgrep tmux
        # Ubuntu's AppArmor denies a user the namespaces that isolate the hosts.
        sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    - if: runner.os == 'macOS'
      shell: bash
      run: brew install ripgrep tmux
    - if: runner.os != 'Linux'
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
