# shellcheck shell=sh disable=SC2154 # tools.sh sets $cache
# Wine 10 and PowerShell for Windows. Source it after tools.sh.

# Debian 12's Wine 8 cannot run the agents, so Wine comes from Debian 13, with the libraries that it needs.
wine_root=$cache/wine-10
# Runs a Windows program. Its files are those of this machine, on drive Z.
wine=$wine_root/wine
export windows_pwsh="$cache/windows-pwsh/powershell"

need_wine() {
    from_apt mmdebstrap debian-archive-keyring gcc-mingw-w64-x86-64-win32
    from_conda windows-pwsh --platform win-64 --no-deps powershell=7.5.4
    [ -f "$wine_root/.installed" ] && return
    say "installing Wine 10"
    rm -rf "$wine_root"
    mmdebstrap --quiet --variant=essential --include=wine,wine64 trixie "$wine_root" >&2
    cp scripts/lib/wine "$wine"
    wine_in_private "$wine" wineboot --init >&2
    touch "$wine_root/.installed"
}

# usage: wine_in_private COMMAND...
# Runs the command with an empty environment and no network but loopback. Wine's server ends with it.
wine_in_private() {
    [ "$(id -u)" = 0 ] && user= || user=--map-root-user
    # The server writes the registry as it ends, so it is stopped and waited for, and not just killed.
    # shellcheck disable=SC2016 # the inner shell expands them
    PATH=$PATH:/usr/sbin:/sbin unshare ${user:+"$user"} --net --pid --fork --kill-child --mount-proc \
        sh -c 'ip link set lo up && "$@"; status=$?; "$0" --stop; exit "$status"' "$wine" \
        env -i PATH=/usr/bin:/bin LANG=C.UTF-8 "$@" </dev/null
}
