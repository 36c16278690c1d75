# shellcheck shell=sh disable=SC2154,SC2016 # tools.sh sets $cache, and inner shells expand what is quoted
# Wine 10 and PowerShell for Windows. Source it after tools.sh.

# Debian 12's Wine 8 cannot run the agents, so Wine comes from Debian 13, with the libraries that it needs.
wine_root=$cache/wine-10
# Runs a Windows program. Its files are those of this machine, on drive Z.
wine=$wine_root/wine
export windows_pwsh="$cache/windows-pwsh/powershell"

need_wine() {
    from_apt mmdebstrap debian-archive-keyring gcc-mingw-w64-x86-64-win32
    from_conda windows-pwsh --platform win-64 --no-deps powershell=7.5.4
    if [ ! -f "$wine_root/.installed" ]; then
        say "installing Wine 10"
        rm -rf "$wine_root"
        # Nothing is mounted in the folder, so that removing it can never reach this machine's /dev/shm.
        mmdebstrap --quiet --skip=chroot/mount --variant=essential --include=wine,wine64 trixie "$wine_root" >&2
        cp scripts/lib/wine "$wine"
        # The server writes the registry as it ends, so it is stopped and waited for, and not just killed.
        wine_namespaces '"$0" wineboot --init && "$0" --stop' >&2
        touch "$wine_root/.installed"
    fi
    cmp -s scripts/lib/wine "$wine" || install scripts/lib/wine "$wine"
}

# usage: wine_in_private COMMAND...
# Runs the command with an empty environment and no network but loopback. Wine's server ends with it, and what it
# changed in the registry and on drive C is forgotten, so runs do not disturb each other.
wine_in_private() {
    wine_namespaces '"$0" --private && "$@"; exit' "$@"
}

# usage: wine_namespaces SCRIPT [ARGUMENT...]
# In the script, $0 is Wine. The shell stays as process 1, to reap orphans.
wine_namespaces() {
    script=$1
    shift
    [ "$(id -u)" = 0 ] && user= || user=--map-root-user
    unshare ${user:+"$user"} --net --pid --fork --kill-child --mount-proc \
        env -i PATH=/usr/bin:/bin:/usr/sbin:/sbin LANG=C.UTF-8 sh -c "ip link set lo up && $script" "$wine" "$@" </dev/null
}
