# Downloads ctx for this machine, verifies it, and runs `ctx install` with this script's arguments.
# It needs no administrator. CTX_RELEASE_URL names another release folder.
#
# It is one block, so a download that is cut short does nothing, and `iex` leaves nothing in the session.
# It throws rather than exits, because under `iex` an exit would close the window.
& {
    $ErrorActionPreference = 'Stop'
    # Windows PowerShell's progress bar makes downloads many times slower.
    $ProgressPreference = 'SilentlyContinue'

    # Written by scripts/set-address, and again when a release is packaged.
    $releaseUrl = ''

    $fromSource = "In a copy of ctx's source, run: cargo run --release -- install"
    $url = $(if ($env:CTX_RELEASE_URL) { $env:CTX_RELEASE_URL } else { $releaseUrl }).TrimEnd('/')
    if (-not $url) {
        throw "This installer has no release address to download ctx from. $fromSource (or set CTX_RELEASE_URL)"
    }

    function Test-Protected([Uri] $Address) {
        $Address.Scheme -eq 'https' -or ($Address.Scheme -eq 'http' -and $Address.IsLoopback)
    }

    if (-not (Test-Protected $url)) {
        throw 'The release address is not HTTPS. http:// is for loopback only.'
    }

    function Save-Download([string] $Name, [string] $Folder) {
        $response = Invoke-WebRequest -Uri "$url/$Name" -UseBasicParsing -TimeoutSec 300
        # Windows PowerShell follows a redirect to plain HTTP.
        $base = $response.BaseResponse
        $final = if ($PSVersionTable.PSEdition -eq 'Core') { $base.RequestMessage.RequestUri } else { $base.ResponseUri }
        if (-not (Test-Protected $final)) { throw "$Name was redirected away from HTTPS." }
        $file = Join-Path $Folder $Name
        [IO.File]::WriteAllBytes($file, $response.RawContentStream.ToArray())
        $file
    }

    # The targets that run here, best first.
    if ([Environment]::OSVersion.Platform -eq 'Win32NT') {
        # Windows on Arm runs this build too. Git's tar, which may come first on PATH, is not used.
        $targets = 'x86_64-pc-windows-msvc', 'x86_64-pc-windows-gnu'
        $program, $tar = 'ctx.exe', (Join-Path ([Environment]::SystemDirectory) 'tar.exe')
        # Older systems do not offer TLS 1.2 unasked. Zero means that the system chooses.
        if ([int][Net.ServicePointManager]::SecurityProtocol -ne 0) {
            [Net.ServicePointManager]::SecurityProtocol = [Net.ServicePointManager]::SecurityProtocol -bor 3072
        }
    }
    else {
        $processor = (uname -m) -replace 'arm64', 'aarch64'
        $targets = if ($IsMacOS) { "$processor-apple-darwin" } else { "$processor-unknown-linux-musl", "$processor-unknown-linux-gnu" }
        $program, $tar = 'ctx', 'tar'
    }

    $work = [IO.Directory]::CreateDirectory((Join-Path ([IO.Path]::GetTempPath()) "ctx-install.$([Guid]::NewGuid())")).FullName
    try {
        $sums = [IO.File]::ReadAllLines((Save-Download -Name 'SHA256SUMS' -Folder $work))
        $line = $targets | ForEach-Object { $sums -cmatch "^[0-9a-f]{64} [ *]ctx-[0-9A-Za-z.+-]+-$_\.tar\.gz$" } | Select-Object -First 1
        if (-not $line) { throw "This release has no build for $(@($targets)[0]). $fromSource" }
        $checksum, $archive = $line.Substring(0, 64), $line.Substring(66)

        Write-Information "Downloading $archive" -InformationAction Continue
        $file = Save-Download -Name $archive -Folder $work
        if ((Get-FileHash -LiteralPath $file -Algorithm SHA256).Hash -ne $checksum) {
            throw "The checksum of $archive does not match. Nothing was changed."
        }
        # Windows' tar misreads arguments outside the system's code page, so it is given no path.
        Push-Location -LiteralPath $work
        try { & $tar -xzf $archive $program } finally { Pop-Location }
        if ($LASTEXITCODE -ne 0) { throw "Could not unpack $archive." }

        & (Join-Path $work $program) install @args
        if ($LASTEXITCODE -ne 0) { throw 'ctx install did not finish: see above.' }
    }
    finally {
        Remove-Item -LiteralPath $work -Recurse -Force -ErrorAction SilentlyContinue
    }
} @args
