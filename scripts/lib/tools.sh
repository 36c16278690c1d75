# shellcheck shell=sh
# Sourced by scripts/cross and scripts/test-release, from the repository's root.

# Tools and their build output. Nothing outside it is changed, except by apt.
cache=${CTX_TOOLS_DIR:-$PWD/target/tools}
mkdir -p "$cache"
cache=$(cd "$cache" && pwd)

say() { printf '== %s\n' "$*" >&2; }

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

# usage: from_conda FOLDER [OPTION | PACKAGE]...
from_conda() {
    prefix=$cache/$1
    shift
    [ "$(cat "$prefix/.installed" 2>/dev/null)" = "$*" ] && return
    has micromamba || fail "micromamba is needed to install $*"
    say "installing $*"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2
    echo "$*" >"$prefix/.installed"
}
