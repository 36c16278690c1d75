//! install.sh and install.ps1.

use std::fs;
use std::path::{Path, PathBuf};

use crate::builds;
use crate::home::{Home, Ran, SETTINGS, VERSION, run, text, tool};
use crate::server::{Reply, Server, archive_name};

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A copy of an installer without the address that `scripts/set-address` may have written, which no test may ask.
fn without_an_address(installer: &str, home: &Home) -> PathBuf {
    let script = text(&source(installer));
    let is_the_address =
        |line: &&str| ["release_url='", "$releaseUrl = '"].iter().any(|it| line.trim().starts_with(it));
    let line = script.lines().find(is_the_address).unwrap();
    let copy = home.temporary().join(Path::new(installer).file_name().unwrap());
    fs::write(&copy, script.replacen(line, &format!("{}''", line.split('\'').next().unwrap()), 1)).unwrap();
    copy
}

fn release() -> Server {
    Server::of_folder(&builds::folder("old"))
}

#[test]
fn the_plugin_has_the_same_installer() {
    assert!(text(&source("installer/install.sh")) == text(&source("plugin/scripts/install.sh")), "copy it over");
}

/// `install` runs an installer against a release address, with `--yes --no-plugin`.
fn installs_only_what_it_has_verified(install: impl Fn(&Home, &str) -> Ran) {
    let (home, name, good) = (Home::linked(), archive_name(VERSION), release());
    let leaves_no_download = || {
        let mut names = fs::read_dir(home.temporary()).unwrap().flatten().map(|entry| entry.file_name());
        assert!(!names.any(|name| name.to_string_lossy().starts_with("ctx-install")));
    };
    let refuses = |url: &str, saying: &str| {
        install(&home, url).fails(saying);
        assert!(!home.program().exists() && text(&home.settings()) == SETTINGS, "{saying}");
        leaves_no_download();
    };
    refuses("", "no release address");
    // The test's own server, by a name that does not count as loopback.
    refuses(&good.url.replace("127.0.0.1", "0.0.0.0"), "not HTTPS");
    for (file, reply, saying) in [
        ("SHA256SUMS", Reply::Missing, ""),
        ("SHA256SUMS", Reply::file(format!("{}  ctx-1.0.0-vax-vms.tar.gz\n", "0".repeat(64))), "no build for"),
        (&name, Reply::Missing, ""),
        (&name, Reply::CutOff(good.file(&name)), ""),
        (&name, Reply::file(crate::server::pack(b"other")), "checksum"),
    ] {
        let server = release();
        server.set(file, reply);
        refuses(&server.url, saying);
    }
    install(&home, &good.url).succeeds("Installed and checked");
    run(&mut home.ctx(&["--version"])).succeeds(VERSION);
    assert!(!home.path.join(".claude/skills").exists(), "the flag was not passed on");
    leaves_no_download();
}

#[test]
#[ignore = "needs pwsh and a release"]
fn powershell_installs_only_what_it_has_verified() {
    for shell in if cfg!(windows) { &["pwsh", "powershell"][..] } else { &["pwsh"] } {
        installs_only_what_it_has_verified(|home, url| {
            let mut command = home.command(tool(shell));
            command.args(["-NoProfile", "-ExecutionPolicy", "Bypass", "-File"]);
            command.arg(without_an_address("installer/install.ps1", home));
            run(command.args(["--yes", "--no-plugin"]).env("CTX_RELEASE_URL", url))
        });
    }
}

#[test]
#[ignore = "needs pwsh and a release"]
fn the_powershell_one_liners_work() {
    let (home, server) = (Home::new(), release());
    let one_liner = |script: String| {
        run(home.command(tool("pwsh")).args(["-NoProfile", "-Command", &script]).env("CTX_RELEASE_URL", &server.url))
    };
    let fetch = format!("irm {}/install.ps1", server.url);
    // It gets as far as the wizard, which has no terminal, and the session lives on as it was.
    let ran = one_liner(format!("try {{ {fetch} | iex }} catch {{}}; \"alive, $ErrorActionPreference\""));
    ran.succeeds("alive, Continue");
    assert!(ran.stderr.contains("add --yes"), "{ran:?}");
    one_liner(format!("& ([scriptblock]::Create(({fetch}))) --yes")).succeeds("Installed and checked");
}

#[test]
#[ignore = "needs bash and a release"]
fn bash_installs_only_what_it_has_verified() {
    let bash = crate::home::bash();
    installs_only_what_it_has_verified(|home, url| {
        let mut command = home.command(&bash);
        command.arg(without_an_address("installer/install.sh", home));
        run(command.args(["--yes", "--no-plugin"]).env("CTX_RELEASE_URL", url))
    });
}

#[cfg(unix)]
mod piped {
    use super::*;
    use crate::home::{feed, on_a_terminal, toolbox, write};

    /// What the installer finds on a Mac, where `/bin/sh` may be zsh.
    const MACS_TOOLS: &str = "curl grep gzip mktemp rm sh=zsh shasum tail tar=bsdtar uname zsh";

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs dash, wget and a release"]
    fn dash_and_wget_install_only_what_they_have_verified() {
        installs_only_what_it_has_verified(|home, url| {
            let tools = toolbox("env grep gzip mktemp rm sha256sum tail tar uname wget");
            let mut command = home.command(tool("dash"));
            command.args(["-s", "--", "--yes", "--no-plugin"]).env("PATH", tools.path()).env("CTX_RELEASE_URL", url);
            feed(&mut command, text(&without_an_address("installer/install.sh", home)))
        });
    }

    #[test]
    #[ignore = "needs zsh, bsdtar, shasum and a release"]
    fn zsh_and_bsdtar_install_only_what_they_have_verified() {
        let tools = toolbox(MACS_TOOLS);
        for name in ["sh", "zsh"] {
            installs_only_what_it_has_verified(|home, url| {
                let mut command = home.command(tools.path().join(name));
                command.args(["-s", "--", "--yes", "--no-plugin"]);
                feed(
                    command.env("PATH", tools.path()).env("CTX_RELEASE_URL", url),
                    text(&without_an_address("installer/install.sh", home)),
                )
            });
        }
    }

    #[test]
    #[ignore = "needs zsh, bsdtar, shasum and a release"]
    fn a_new_zsh_finds_ctx_wherever_its_start_up_files_are() {
        let (tools, server) = (toolbox(MACS_TOOLS), release());
        let moved = "echo hello; ZDOTDIR=$HOME/.config/zsh";
        for (zshenv, zshrc) in [("", ".zshrc"), (moved, ".config/zsh/.zshrc")] {
            let (home, zsh) = (Home::linked(), tools.path().join("zsh"));
            write(&home.path.join(".zshenv"), zshenv);
            write(&home.path.join(zshrc), "# mine");
            let in_a_new_terminal = |line: &str| {
                let mut command = home.command(&zsh);
                command.args(["--no-globalrcs", "--login", "-ic", line]).env("SHELL", &zsh).env("PATH", tools.path());
                command.env("CTX_RELEASE_URL", &server.url);
                on_a_terminal(command)
            };
            in_a_new_terminal("curl -fsSL $CTX_RELEASE_URL/install.sh | sh").succeeds("Installed and checked");
            in_a_new_terminal("ctx uninstall --yes --purge").succeeds("Uninstalled");
            assert_eq!((text(&home.path.join(zshrc)).as_str(), text(&home.settings()).as_str()), ("# mine", SETTINGS));
        }
    }

    #[test]
    fn a_script_that_is_cut_short_does_nothing() {
        let (home, server, script) = (Home::new(), Server::new(), text(&source("installer/install.sh")));
        let end = script.rfind('}').unwrap();
        for cut in script[..end].match_indices('\n').map(|(at, _)| at).chain([end]) {
            let ran = feed(home.command("/bin/sh").env("CTX_RELEASE_URL", &server.url), &script[..cut]);
            assert!(ran.stdout.is_empty() && !ran.stderr.contains("hint:"), "{ran:?}");
        }
        assert!(server.asked_for().is_empty());
    }

    #[test]
    fn the_setup_skill_without_an_address_says_how_to_get_ctx() {
        let home = Home::new();
        let installer = without_an_address("plugin/scripts/install.sh", &home);
        run(home.command("/bin/sh").arg(installer).arg("--yes")).fails("cargo run --release");
    }

    #[test]
    #[ignore = "needs curl and a release"]
    fn the_wizard_asks_under_curl_and_purge_undoes_its_path_fix() {
        let (home, server) = (Home::new(), release());
        let profile = home.path.join(".profile");
        fs::write(&profile, "# mine").unwrap();
        let mut one_liner = home.command("/bin/sh");
        one_liner.args(["-c", "curl -fsSL $CTX_RELEASE_URL/install.sh | sh"]).env("CTX_RELEASE_URL", &server.url);
        let ran = on_a_terminal(one_liner);
        ran.succeeds("Put ctx on PATH");
        ran.succeeds("Installed and checked");
        run(home.command("/bin/sh").args(["-c", ". ~/.profile && ctx uninstall --yes --purge"]))
            .succeeds("Uninstalled");
        assert_eq!((text(&profile).as_str(), text(&home.settings()).as_str()), ("# mine", SETTINGS));
    }
}
