//! ctx's own entries. One template both writes a form and recognises it.

use super::words::{Word, programs, words};
use super::{EitherShell, Shell};

const PROGRAM: &str = "@program@";
const ARGUMENT: &str = "@argument@";

/// The kinds of command that ctx installs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form<'a> {
    Hook {
        host: &'a str,
    },
    Bar,
    /// ctx's bar in place of an earlier line, which shows again if ctx is deleted.
    BarInsteadOf(&'a str),
    /// The earlier line, with a copy of the tick for ctx.
    Chained(&'a str),
}

/// Runs the earlier line with the ancestors that it had before, because some lines find the host's terminal through
/// their parent. Given a command to run, bash becomes that command and dash stays its parent. So in bash this is
/// `exec bash -c`, and elsewhere `eval`.
macro_rules! run_earlier {
    () => {
        r#"${BASH:+exec} "${BASH:-eval}" ${BASH:+-c} @argument@"#
    };
}

impl Form<'_> {
    /// What earlier releases wrote. Installed entries are recognised by these, so they never change.
    fn former_template(self, shell: Shell) -> Option<&'static str> {
        match (shell, self) {
            (Shell::Posix, Self::BarInsteadOf(_)) => Some("@program@ statusline 2>/dev/null || eval @argument@"),
            (Shell::Posix, Self::Chained(_)) => Some(concat!(
                r#"ctx_in=$(cat); (printf '%s\n' "$ctx_in" | @program@ statusline --tee) >/dev/null 2>&1 & "#,
                r#"printf '%s\n' "$ctx_in" | eval @argument@"#
            )),
            _ => None,
        }
    }

    fn template(self, shell: Shell) -> &'static str {
        match (shell, self) {
            (Shell::Posix, Self::Hook { .. }) => "@program@ hook @argument@ 2>/dev/null || true",
            (Shell::Posix, Self::Bar) => "@program@ statusline 2>/dev/null || true",
            (Shell::Posix, Self::BarInsteadOf(_)) => concat!("@program@ statusline 2>/dev/null || ", run_earlier!()),
            // A here-document, because a pipe would put a subshell above the earlier line.
            (Shell::Posix, Self::Chained(_)) => concat!(
                r#"ctx_in=$(cat); (printf '%s\n' "$ctx_in" | @program@ statusline --tee &) >/dev/null 2>&1; "#,
                "exec <<EOF\n$ctx_in\nEOF\n",
                run_earlier!()
            ),
            (Shell::PowerShell, Self::Hook { .. }) => "try { & @program@ hook @argument@ 2>$null } catch {}; exit 0",
            (Shell::PowerShell, Self::Bar) => "try { & @program@ statusline 2>$null } catch {}; exit 0",
            // The earlier line gets a process of its own: only there does `$input` hold the tick.
            (Shell::PowerShell, Self::BarInsteadOf(_)) => concat!(
                "try { & @program@ statusline 2>$null; if ($LASTEXITCODE -eq 0) { exit 0 } } catch {}; ",
                "$ctx_sh = Join-Path $PSHOME $(if ($PSEdition -eq 'Core') { 'pwsh' } else { 'powershell' }); ",
                "& $ctx_sh -NoProfile -OutputFormat Text -EncodedCommand ",
                "([Convert]::ToBase64String([Text.Encoding]::Unicode.GetBytes( @argument@ ))); exit $LASTEXITCODE"
            ),
            // Standard input can be read once, and only a new process can be given it again.
            (Shell::PowerShell, Self::Chained(_)) => concat!(
                "$ctx_in = [IO.MemoryStream]::new(); [Console]::OpenStandardInput().CopyTo($ctx_in); ",
                "function ctx_run($f, $a, $quiet) { $s = [Diagnostics.ProcessStartInfo]::new($f, $a); $s.UseShellExecute = $false; ",
                "$s.RedirectStandardInput = $true; $s.RedirectStandardOutput = $s.RedirectStandardError = $quiet; ",
                "$p = [Diagnostics.Process]::Start($s); try { $ctx_in.WriteTo($p.StandardInput.BaseStream); $p.StandardInput.Close() } catch {}; $p }; ",
                "try { $null = ctx_run @program@ 'statusline --tee' $true } catch {}; ",
                "$ctx_sh = Join-Path $PSHOME $(if ($PSEdition -eq 'Core') { 'pwsh' } else { 'powershell' }); ",
                "$ctx_line = ctx_run $ctx_sh ('-NoProfile -OutputFormat Text -EncodedCommand ' + ",
                "[Convert]::ToBase64String([Text.Encoding]::Unicode.GetBytes( @argument@ ))) $false; ",
                "$ctx_line.WaitForExit(); exit $ctx_line.ExitCode"
            ),
        }
    }

    /// The command text. `program` comes from [`Shell::program`].
    pub fn write(self, shell: Shell, program: &str) -> String {
        self.fill(self.template(shell), shell, program)
    }

    /// The command text for a host that may run it in either shell.
    pub fn write_for_either(self, program: &EitherShell) -> String {
        let posix = self.write(Shell::Posix, &program.posix);
        EitherShell { posix, powershell: self.write(Shell::PowerShell, &program.powershell) }.join()
    }

    /// The command text in its former wording, for handing over to a release that recognises no other.
    pub fn write_former(self, shell: Shell, program: &str) -> String {
        self.fill(self.former_template(shell).unwrap_or(self.template(shell)), shell, program)
    }

    fn fill(self, template: &str, shell: Shell, program: &str) -> String {
        let argument = match self {
            Self::Hook { host } => host.to_owned(),
            Self::Bar => String::new(),
            Self::BarInsteadOf(earlier) | Self::Chained(earlier) => shell.quote(earlier),
        };
        // Split first, so that neither value is searched for the other's marker.
        let pieces: Vec<_> = template.split(ARGUMENT).map(|piece| piece.replace(PROGRAM, program)).collect();
        pieces.join(&argument)
    }

    /// The program and argument of `command`, if it has this form in any release's words.
    fn read(self, command: &str) -> Option<(String, String)> {
        let Some(EitherShell { posix, powershell }) = EitherShell::split(command) else {
            return [Shell::Posix, Shell::PowerShell].into_iter().find_map(|shell| self.read_as(command, shell));
        };
        // If the user has edited their line in one half, rewriting the entry would lose one of the two.
        let (_, other) = self.read_as(&powershell, Shell::PowerShell)?;
        self.read_as(&posix, Shell::Posix).filter(|(_, argument)| *argument == other)
    }

    fn read_as(self, command: &str, shell: Shell) -> Option<(String, String)> {
        let found = words(command, shell);
        [Some(self.template(shell)), self.former_template(shell)].into_iter().flatten().find_map(|template| {
            let (wanted, mut program, mut argument) = (words(template, shell), String::new(), String::new());
            for (found, wanted) in found.iter().zip(&wanted) {
                match wanted.text.as_str() {
                    PROGRAM if is_ctx(found) => program.clone_from(&found.text),
                    ARGUMENT if !found.is_operator => argument.clone_from(&found.text),
                    text if text == found.text && wanted.is_operator == found.is_operator => {}
                    _ => return None,
                }
            }
            (found.len() == wanted.len()).then_some((program, argument))
        })
    }
}

const FORMS: [Form<'_>; 4] = [Form::Hook { host: "" }, Form::Bar, Form::BarInsteadOf(""), Form::Chained("")];

/// Whether `command` is one of ctx's forms, as opposed to one that a person typed.
pub fn is_generated(command: &str) -> bool {
    FORMS.iter().any(|form| form.read(command).is_some())
}

/// The shell that `command` needs, if it is one of ctx's forms for a single shell.
pub fn written_for(command: &str) -> Option<Shell> {
    [Shell::Posix, Shell::PowerShell]
        .into_iter()
        .find(|shell| FORMS.iter().any(|form| form.read_as(command, *shell).is_some()))
}

fn is_ctx(word: &Word) -> bool {
    word.file_name() == "ctx"
}

/// One of ctx's subcommands. Other programs are named `ctx` too, so its arguments must also be ctx's.
#[derive(Clone, Copy)]
pub struct Verb {
    pub name: &'static str,
    pub takes: fn(&str) -> bool,
}

const STATUSLINE: Verb = Verb { name: "statusline", takes: |argument| argument == "--tee" };

impl Verb {
    /// If `words` start with a call of this subcommand, the words after its arguments.
    fn called_by(self, words: &[Word]) -> Option<&[Word]> {
        let [program, verb, rest @ ..] = words else { return None };
        let (arguments, rest) = rest.split_at(rest.iter().take_while(|word| !word.is_operator).count());
        // These start a redirection, or close a block.
        let is_known =
            |word: &Word| (self.takes)(&word.text) || ["1", "2", "*", "}", "catch", "{}"].contains(&word.text.as_str());
        (is_ctx(program) && verb.text == self.name && arguments.iter().all(is_known)).then_some(rest)
    }
}

/// A call at the start of `command`: the program, and the words after its arguments.
fn leading_call(command: &str, verb: Verb) -> Option<(String, Vec<Word>)> {
    let words = words(command, Shell::Posix);
    // PowerShell's call operator, or a POSIX `exec`.
    let words = &words[usize::from(words.first().is_some_and(|word| ["&", "exec"].contains(&word.text.as_str())))..];
    verb.called_by(words).map(|rest| (words[0].text.clone(), rest.to_vec()))
}

/// Whether the words after a call do nothing but hide its errors.
fn only_silences(rest: &[Word]) -> bool {
    const HARMLESS: [&str; 12] = [">", "&", "|", ";", "1", "2", "/dev/null", "$null", "true", ":", "exit", "0"];
    rest.iter().all(|word| HARMLESS.contains(&word.text.as_str()))
}

/// The program of a hook command that is ctx's and nothing else, however it is spelled.
pub fn is_ctx_hook(command: &str, hook: Verb) -> Option<String> {
    let by_hand = || leading_call(command, hook).filter(|(_, rest)| only_silences(rest)).map(|(program, _)| program);
    Form::Hook { host: "" }
        .read(command)
        .filter(|(_, host)| (hook.takes)(host))
        .map(|(program, _)| program)
        .or_else(by_hand)
}

/// Whether `command` runs `ctx <verb>` anywhere, also inside another tool's quoted argument.
pub fn calls_ctx(command: &str, verb: Verb) -> bool {
    calls_ctx_within(command, verb, 8)
}

fn calls_ctx_within(command: &str, verb: Verb, depth: u8) -> bool {
    let words = words(command, Shell::Posix);
    let calls_at = |index: usize| verb.called_by(&words[index..]).is_some();
    let only_prints = programs(&words).all(|index| ["echo", "printf"].contains(&words[index].text.as_str()));
    let inside = |word: &Word| depth > 0 && word.text.contains(' ') && calls_ctx_within(&word.text, verb, depth - 1);
    !only_prints && ((0..words.len()).any(calls_at) || words.iter().any(inside))
}

/// What a status-line command is to ctx.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StatusLine {
    Ours {
        program: String,
        /// The user's own command, with every layer of ctx taken off.
        earlier: Option<String>,
        draws_bar: bool,
    },
    /// Another tool's command that runs ctx somewhere inside.
    Wrapped,
    Foreign,
}

impl StatusLine {
    pub fn of(command: &str) -> Self {
        let Some((program, mut earlier, draws_bar)) = peel(command) else {
            return if calls_ctx(command, STATUSLINE) { Self::Wrapped } else { Self::Foreign };
        };
        // Bounded, because each layer costs a pass over the whole command.
        for _ in 0..32 {
            match earlier.as_deref().and_then(peel) {
                Some((_, inner, _)) => earlier = inner,
                None => break,
            }
        }
        Self::Ours { program, earlier, draws_bar }
    }
}

/// One layer of ctx: its program, the command inside, and whether it draws the bar.
fn peel(command: &str) -> Option<(String, Option<String>, bool)> {
    for form in [Form::Chained(""), Form::BarInsteadOf(""), Form::Bar] {
        if let Some((program, earlier)) = form.read(command) {
            return Some((program, (form != Form::Bar).then_some(earlier), form != Form::Chained("")));
        }
    }
    let (program, rest) = leading_call(command, STATUSLINE)?;
    if only_silences(&rest) {
        return Some((program, None, true));
    }
    let [pipe, next, ..] = rest.as_slice() else { return None };
    let tees = command[..pipe.span.start].trim_end().ends_with("--tee");
    (tees && pipe.text == "|" && next.text != "|")
        .then(|| (program, Some(command[next.span.start..].to_owned()), false))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_ctx_hook(command: &str) -> Option<String> {
        super::is_ctx_hook(command, Verb { name: "hook", takes: |host| host == "claude" })
    }

    fn earlier(command: &str) -> Option<String> {
        match StatusLine::of(command) {
            StatusLine::Ours { earlier, .. } => earlier,
            other => panic!("{command} is {other:?}"),
        }
    }

    #[test]
    fn every_form_gives_its_earlier_command_back() {
        for shell in [Shell::Posix, Shell::PowerShell] {
            for line in ["my-line", "it's \"x\" # no", "a\n\\b ‘c’ @program@", "", "|"] {
                for form in [Form::Chained(line), Form::BarInsteadOf(line)] {
                    assert_eq!(earlier(&form.write(shell, "\"$HOME/a b/ctx\"")).as_deref(), Some(line));
                }
            }
            assert_eq!(earlier(&Form::Bar.write(shell, "ctx")), None);
            assert!(is_ctx_hook(&Form::Hook { host: "claude" }.write(shell, "\"$HOME/ctx.exe\"")).is_some());
        }
    }

    #[test]
    fn a_form_for_either_shell_is_ctxs_while_its_halves_agree() {
        let program = EitherShell { posix: "\"$HOME/ctx.exe\"".into(), powershell: "\"$HOME/ctx.exe\"".into() };
        for line in ["my-line", "it's ‘x’ #> <# #''>", "a\nexit\n: <<'CTX_END' #> >$null\nb"] {
            for form in [Form::Chained(line), Form::BarInsteadOf(line)] {
                let command = form.write_for_either(&program);
                assert_eq!((earlier(&command).as_deref(), written_for(&command)), (Some(line), None));
            }
        }
        assert!(is_ctx_hook(&Form::Hook { host: "claude" }.write_for_either(&program)).is_some());
        let edited = Form::Chained("my-line").write_for_either(&program).replacen("my-line", "other", 1);
        assert_eq!(StatusLine::of(&edited), StatusLine::Wrapped);
    }

    #[test]
    fn the_forms_of_the_first_release_are_still_known() {
        let chained = r#"ctx_in=$(cat); (printf '%s\n' "$ctx_in" | "$HOME/.local/bin/ctx" statusline --tee) >/dev/null 2>&1 & printf '%s\n' "$ctx_in" | eval 'my-line'"#;
        for command in [chained, r#""$HOME/.local/bin/ctx" statusline 2>/dev/null || eval 'my-line'"#] {
            assert_eq!((earlier(command).as_deref(), written_for(command)), (Some("my-line"), Some(Shell::Posix)));
        }
    }

    #[test]
    fn nested_and_hand_made_wrappers_come_off() {
        let inner = Form::Chained("ctx statusline --tee | my-line --x").write(Shell::Posix, "/old/ctx");
        assert_eq!(earlier(&Form::Chained(&inner).write(Shell::Posix, "ctx")).as_deref(), Some("my-line --x"));
    }

    #[test]
    fn ownership_goes_by_program_and_subcommand() {
        for ours in
            ["ctx hook", r"C:\Users\me\ctx.exe hook claude", "& \"C:/a b/ctx.exe\" hook", "~/ctx hook claude 2>&1 || :"]
        {
            assert!(is_ctx_hook(ours).is_some(), "{ours}");
        }
        for theirs in [
            "my-ctx hook",
            "~/ctx/report.sh",
            "echo ctx hook",
            "ctx hooks",
            "ctx hook guard",
            "ctx hook guard 2>/dev/null || true",
            "ctx hook claude; tally",
            "",
        ] {
            assert!(is_ctx_hook(theirs).is_none(), "{theirs}");
        }
        assert_eq!(StatusLine::of("wrap --then '\"$HOME/ctx\" statusline'"), StatusLine::Wrapped);
        assert_eq!(StatusLine::of("echo ctx statusline"), StatusLine::Foreign);
        assert_eq!(StatusLine::of("ctx statusline --theme dark"), StatusLine::Foreign);
        assert_eq!(StatusLine::of("kubectx statusline"), StatusLine::Foreign);
    }
}
