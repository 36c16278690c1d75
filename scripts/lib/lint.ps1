# Parses a PowerShell script, and runs PSScriptAnalyzer on it where that is installed.
param([Parameter(Mandatory)] [string] $Path)

$ErrorActionPreference = 'Stop'
$faults = $null
$null = [Management.Automation.Language.Parser]::ParseFile((Resolve-Path $Path), [ref] $null, [ref] $faults)
if (Get-Module -ListAvailable PSScriptAnalyzer) {
    $faults = @($faults) + @(Invoke-ScriptAnalyzer -Path $Path -Severity Warning, Error)
}
else {
    "PSScriptAnalyzer is not installed, so $Path was only parsed."
}
$faults | Format-List
exit [int](@($faults).Count -gt 0)
