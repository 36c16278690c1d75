//! Stand-ins for the programs that ctx looks for on PATH. On Windows they are batch files, as npm's programs are.

use super::{Home, system};

/// One step of a stand-in.
pub enum Act<'a> {
    /// Ends with success unless this is one of its arguments.
    OnlyFor(&'a str),
    /// Adds a line to `runs` in the home: CTX_DISABLE and its first two arguments.
    Record,
    /// Waits until the home has a file of this name, or is gone.
    WaitFor(&'a str),
    Print(&'a str),
    Fail,
}

impl Act<'_> {
    /// `text` is the file in the home that holds what is to be printed.
    fn in_sh(&self, text: &str) -> String {
        match self {
            Self::OnlyFor(word) => format!(r#"case " $* " in *" {word} "*) ;; *) exit 0 ;; esac"#),
            Self::Record => r#"echo "$CTX_DISABLE $1 $2" >>"$HOME/runs""#.into(),
            Self::WaitFor(file) => format!(r#"while [ ! -e "$HOME/{file}" ] && [ -d "$HOME" ]; do sleep 0.05; done"#),
            Self::Print(_) => format!(r#"cat "$HOME/{text}""#),
            Self::Fail => "exit 1".into(),
        }
    }

    fn in_cmd(&self, text: &str) -> String {
        match self {
            Self::OnlyFor(word) => format!("for %%a in (%*) do if \"%%~a\"==\"{word}\" goto on\r\nexit /b 0\r\n:on"),
            Self::Record => r#">>"%HOME%\runs" echo.%CTX_DISABLE% %~1 %~2"#.into(),
            Self::WaitFor(file) => format!(":wait\r\nif not exist \"%HOME%\\{file}\" if exist \"%HOME%\" goto wait"),
            Self::Print(_) => format!(r#"type "%HOME%\{text}""#),
            Self::Fail => "exit /b 1".into(),
        }
    }
}

impl Home {
    /// Puts a program of that name on PATH.
    pub fn stand_in(&self, name: &str, acts: &[Act<'_>]) {
        let lines = acts.iter().enumerate().map(|(number, act)| {
            let text = format!("{name}-says-{number}");
            if let Act::Print(printed) = act {
                self.write(&text, printed);
            }
            if cfg!(windows) { act.in_cmd(&text) } else { act.in_sh(&text) }
        });
        let lines: Vec<_> = lines.collect();
        if cfg!(windows) {
            self.write(&format!("bin/{name}.cmd"), format!("@echo off\r\n{}\r\nexit /b 0\r\n", lines.join("\r\n")));
        } else {
            self.write_program(&format!("bin/{name}"), &lines.join("\n"));
        }
    }

    /// What `Act::Record` has written.
    pub fn runs(&self) -> Vec<String> {
        // cmd.exe writes the home's accent in its own code page.
        let bytes = std::fs::read(self.path("runs")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()
    }

    /// A script for `sh`. On Windows it can be found, but not run.
    pub fn write_program(&self, name: &str, script: &str) {
        system::write_executable(&self.path(name), format!("#!/bin/sh\n{script}\n").as_bytes());
    }
}
