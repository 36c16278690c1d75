# shellcheck shell=sh
# Sourced by the scripts that install tools, from the repository's root.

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

# usage: from_apt PACKAGE...
from_apt() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    say "installing $*"
    [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
    $sudo apt-get update -qq >&2
    $sudo apt-get install -qq --yes --no-install-recommends "$@" >&2
}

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

# usage: from_pypi FOLDER PACKAGE==VERSION...
# Installs exactly these packages, and prints the folder that holds their programs and their Python.
from_pypi() {
    prefix=$cache/$1
    shift
    [ "${OS:-}" = Windows_NT ] && programs=$prefix/Scripts || programs=$prefix/bin
    if [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$*" ]; then
        has python3 || fail "python3 is needed to install $*"
        say "installing $*"
        python3 -m venv --clear "$prefix" >&2 || fail "could not make a Python environment in $prefix"
        "$programs/python" -m pip install --quiet --disable-pip-version-check --no-deps "$@" >&2 ||
            fail "could not install $*"
        echo "$*" >"$prefix/.installed"
    fi
    echo "$programs"
}
