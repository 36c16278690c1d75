//! The plugin on Windows, where Claude Code runs its commands in PowerShell unless it finds Git Bash.

/// The marketplace's copy is the same on every system, so it cannot be rewritten.
pub const NEEDS_BASH: &str = "the marketplace plugin needs Git Bash, which Claude Code does not find here";
pub const WITHOUT_BASH: &str = "run `claude plugin uninstall ctx@ctx`, then `ctx install`";

const LAUNCHER: &str = r#"sh "${CLAUDE_PLUGIN_ROOT}/scripts/ctx""#;
/// Keeps a failure of ctx from ending the slash command.
const IGNORING_FAILURE: &str = " 2>&1 || true";
const RULES: &str = "allowed-tools:\n\n";

/// The text of a slash command, rewritten to run `program` in either shell.
pub fn command(text: &str, program: &str) -> String {
    if text.contains("scripts/install.sh") {
        return setup();
    }
    // PowerShell's tool reports the exit code of the last program, so a second one has to succeed.
    let succeed = format!("{program} --version");
    let text = text
        .replace(LAUNCHER, program)
        .replace(IGNORING_FAILURE, &format!("; {succeed}"))
        .replace(RULES, &format!("{RULES}- Bash({succeed})\n"));
    let for_both_tools = |line: &str| match line.strip_prefix("- Bash(") {
        Some(rule) => format!("{line}\n- PowerShell({rule}\n"),
        None => format!("{line}\n"),
    };
    text.lines().map(for_both_tools).collect::<String>() + "\nLeave out any line that only gives ctx's version.\n"
}

/// No one command starts an installer in both shells, so the user does that.
fn setup() -> String {
    let way = match crate::env::built_in_address() {
        Some(address) => format!("by running `irm {address}/install.ps1 | iex` in PowerShell"),
        None => "in the way that they first did".to_owned(),
    };
    format!(
        "---\ndescription: Say how to install the ctx program\ndisable-model-invocation: true\n---\n\n\
         Tell the user to install the ctx program again, {way}. Run nothing.\n"
    )
}
