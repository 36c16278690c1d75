//! One command text for a host that may hand it to a POSIX shell or to PowerShell.
//!
//! It holds a command for each. PowerShell sees the first as a `<# comment #>`. A POSIX shell sees the opening mark as a
//! comment in backticks, and has exited before the second. zsh parses the whole text before it runs any of it, so
//! the second is also made a here-document.

const OPENING: &str = "echo `# <#` >/dev/null\n";
const DIVIDER: &str = "\nexit\n: <<'CTX_END' #> >$null\n";

/// A value for each shell, such as a command or the word for a program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EitherShell {
    pub posix: String,
    pub powershell: String,
}

impl EitherShell {
    /// The two commands as one. Any `#>` in the POSIX one must be inside single quotes.
    pub fn join(&self) -> String {
        // It would end PowerShell's comment.
        let posix = self.posix.replace("#>", "#''>");
        format!("{OPENING}{posix}{DIVIDER}{}", self.powershell)
    }

    pub fn split(command: &str) -> Option<Self> {
        let (posix, powershell) = command.strip_prefix(OPENING)?.split_once(DIVIDER)?;
        Some(Self { posix: posix.to_owned(), powershell: powershell.to_owned() })
    }
}
