#!/bin/sh
# Downloads ctx for this machine, verifies it, and runs `ctx install` with this script's arguments.
# It needs no root. CTX_RELEASE_URL names another release folder.
#
# Nothing runs until the last line has arrived, so a download that is cut short does nothing.
{
    # Under `curl | zsh`, lists of words would not be split.
    [ -z "${ZSH_VERSION:-}" ] || emulate sh
    set -eu

    # Written by scripts/set-address, and again when a release is packaged.
    release_url=''

    fail() {
        printf 'error: %s\n' "$1" >&2
        [ $# -lt 2 ] || printf 'hint: %s\n' "$2" >&2
        exit 1
    }

    has() { command -v "$1" >/dev/null 2>&1; }

    from_source="in a copy of ctx's source, run: cargo run --release -- install"

    check_address() {
        [ -n "$url" ] ||
            fail "this installer has no release address to download ctx from" "$from_source (or set CTX_RELEASE_URL)"
        case $url in https://*) return ;; esac
        printf '%s\n' "$url" | grep -Eq '^http://(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?(/|$)' ||
            fail "the release address is not HTTPS" "set CTX_RELEASE_URL to an https:// address; http:// is for loopback only"
    }

    # Sets `targets` to those that run here, best first.
    detect_platform() {
        system=$(uname -s) processor=$(uname -m) program=ctx
        case $processor in
        amd64) processor=x86_64 ;;
        arm64) processor=aarch64 ;;
        esac
        case $system in
        Linux) targets="$processor-unknown-linux-musl $processor-unknown-linux-gnu" ;;
        Darwin)
            # A shell under Rosetta reports x86_64.
            [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" != 1 ] || processor=aarch64
            targets=$processor-apple-darwin
            ;;
        MINGW* | MSYS* | CYGWIN*) targets="x86_64-pc-windows-msvc x86_64-pc-windows-gnu" program=ctx.exe ;;
        *) fail "there is no build of ctx for $system" "$from_source" ;;
        esac
    }

    download() {
        # A proxy would take plain HTTP off this machine.
        case $url in http://*) direct=yes ;; *) direct= ;; esac
        if has curl; then
            curl --fail --silent --show-error --location --proto-redir =https ${direct:+--noproxy '*'} \
                --connect-timeout 20 --speed-limit 1 --speed-time 20 --output "$work/$1" "$url/$1"
        elif has wget; then
            # wget cannot be told to refuse a redirect to plain HTTP, but it can show one.
            env ${direct:+http_proxy=} wget -q -S -t 1 -T 20 -O "$work/$1" "$url/$1" 2>"$work/headers" &&
                ! grep -Eiq '^ *location: *(http|ftp):' "$work/headers"
        else
            fail "could not download ctx: neither curl nor wget is installed"
        fi || fail "could not download $1" "nothing was changed; check the connection and try again"
    }

    sha256() {
        if has sha256sum; then
            sha256sum
        elif has shasum; then
            shasum -a 256
        else
            fail "could not verify ctx: neither sha256sum nor shasum is installed"
        fi
    }

    # Sets `archive` and its `checksum`.
    choose_archive() {
        for target in $targets; do
            line=$(grep -E "^[0-9a-f]{64} [ *]ctx-[0-9A-Za-z.+-]+-$target\.tar\.gz\$" "$work/SHA256SUMS" | tail -n 1)
            checksum=${line%% *} archive=${line##*[ *]}
            [ -z "$line" ] || return 0
        done
        fail "this release has no build for ${targets%% *}" "$from_source"
    }

    url=${CTX_RELEASE_URL:-$release_url}
    url=${url%/}
    check_address
    detect_platform
    work=$(mktemp -d "${TMPDIR:-/tmp}/ctx-install.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM

    download SHA256SUMS
    choose_archive
    echo "Downloading $archive" >&2
    download "$archive"
    actual=$(sha256 <"$work/$archive")
    [ "${actual%% *}" = "$checksum" ] ||
        fail "the checksum of $archive does not match" "nothing was changed; try again"
    (cd "$work" && tar -xzof "$archive" "$program") || fail "could not unpack $archive"
    "$work/$program" --version >/dev/null </dev/null ||
        fail "the downloaded ctx does not run here" "if ${TMPDIR:-/tmp} forbids running programs, set TMPDIR to a folder that allows it"

    # Under `curl | sh`, stdin is this script, so the wizard is given the terminal.
    if [ ! -t 0 ] && [ -t 2 ] && (exec </dev/tty) 2>/dev/null; then
        "$work/$program" install "$@" </dev/tty
    else
        "$work/$program" install "$@"
    fi
}
