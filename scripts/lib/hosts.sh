# shellcheck shell=sh
# Shared by the scripts that run real hosts. Source it from the repository's root.

export CLAUDE_VERSION=2.1.358
export PI_VERSION=1.10.0
export CLINE_VERSION=3.0.76

# native PATH: prints the path as this machine's own programs know it, which Git Bash spells otherwise.
native() {
    if [ "${OS:-}" = Windows_NT ]; then cygpath --mixed "$1"; else echo "$1"; fi
}

cache=${CTX_E2E_CACHE:-target/e2e}
mkdir -p "$cache"
cache=$(native "$(cd "$cache" && pwd -P)")

# The system whose builds are installed, as npm names it.
system=$(node -p process.platform)
arch=$(node -p process.arch)

# need PROGRAM...
need() {
    for program in "$@"; do
        command -v "$program" >/dev/null || {
            echo "error: $program is not on PATH" >&2
            exit 1
        }
    done
}

# from_npm NAME PACKAGE VERSION: installs the package in the cache unless it is there, and prints its folder.
# With CTX_E2E_LATEST set, the latest release takes the place of VERSION.
from_npm() {
    if [ -n "${CTX_E2E_LATEST:-}" ]; then
        latest=$(npm view "$2@latest" version) || return
        echo "$2: $latest in place of $3" >&2
        set -- "$1" "$2" "$latest"
    fi
    prefix=$cache/$1-$3
    [ "$system" = linux ] || prefix=$prefix-$system
    if [ ! -d "$prefix" ]; then
        # An interrupted install must not pass for a finished one. Without --force, npm refuses another system's build.
        partial=$(mktemp -d "$prefix.XXXXXX") &&
            npm install --prefix "$partial" --ignore-scripts --no-audit --no-fund --loglevel error \
                --os "$system" --cpu "$arch" --force "$2@$3" >&2 &&
            mv "$partial" "$prefix" || return
    fi
    echo "$prefix"
}

# claude_program VERSION: prints the path of that Claude Code's executable.
claude_program() {
    prefix=$(from_npm claude @anthropic-ai/claude-code "$1") || return
    program=$prefix/node_modules/@anthropic-ai/claude-code-$system-$arch/claude
    [ "$system" = win32 ] && echo "$program.exe" || echo "$program"
}

# isolated HOME [NAME=VALUE]... COMMAND...: runs the command with only these variables and no network but loopback.
# Whatever it leaves running ends with its PID namespace.
isolated() {
    home=$1
    shift
    [ "$(id -u)" = 0 ] && user= || user=--map-root-user
    # The shell stays as process 1, to reap orphans.
    PATH=$PATH:/usr/sbin:/sbin unshare ${user:+"$user"} --net --pid --fork --kill-child --mount-proc \
        sh -c 'ip link set lo up && "$@"; exit' sh \
        env -i HOME="$home" PATH=/usr/bin:/bin LANG=C.UTF-8 "$@" </dev/null
}
