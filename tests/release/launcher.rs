//! The plugin's launcher, which has to find ctx and nothing else.

use std::path::Path;
use std::process::Command;

use crate::home::{Home, SESSION_START, feed, run, toolbox, write_script};

fn launcher(home: &Home, arguments: &[&str]) -> Command {
    launcher_in(Path::new("/bin/sh"), home, arguments)
}

fn launcher_in(shell: &Path, home: &Home, arguments: &[&str]) -> Command {
    let mut command = home.command(shell);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin/scripts/ctx")).args(arguments);
    command.env("CLAUDE_PLUGIN_DATA", home.path.join("plugin data"));
    command
}

#[test]
fn another_program_named_ctx_is_not_run_and_setup_is_suggested_once() {
    let (home, hook) = (Home::new(), ["hook", "claude", "--plugin"]);
    write_script(&home.program(), "echo unrelated");
    write_script(&home.path.join("bin/ctx"), "echo unrelated");
    let path = format!("{}:/usr/bin:/bin", home.path.join("bin").display());
    feed(launcher(&home, &hook).env("PATH", &path), SESSION_START).succeeds("/ctx:setup");
    assert_eq!(feed(launcher(&home, &hook).env("PATH", &path), SESSION_START).stdout, "");
}

#[test]
fn ctx_is_recognised_once_and_again_when_the_file_changes() {
    let home = Home::installed();
    // Some shells compare times in whole seconds.
    run(home.command("touch").args(["-t", "202001010000"]).arg(home.program())).succeeds("");
    run(&mut launcher(&home, &["--version"])).succeeds("ctx ");
    // With no PATH it can start nothing but the binary.
    run(launcher(&home, &["--version"]).env("PATH", home.temporary())).succeeds("ctx ");
    write_script(&home.program(), "echo unrelated");
    assert_eq!(run(&mut launcher(&home, &["--version"])).code, Some(127));
}

#[test]
#[ignore = "needs zsh"]
fn in_zsh_it_suggests_setup_and_then_finds_ctx_on_path_and_in_a_macs_data_folder() {
    let tools = toolbox("sh=zsh zsh");
    for shell in ["sh", "zsh"].map(|name| tools.path().join(name)) {
        let (home, hook) = (Home::linked(), ["hook", "claude", "--plugin"]);
        feed(&mut launcher_in(&shell, &home, &hook), SESSION_START).succeeds("/ctx:setup");
        let home = home.with_ctx();
        let path = format!("{}:/usr/bin:/bin", home.path.join("my bin").display());
        for folder in ["my bin", "Library/Application Support/ctx-aware/bin"] {
            let moved = home.path.join(folder).join("ctx");
            std::fs::create_dir_all(home.path.join(folder)).unwrap();
            std::fs::rename(home.program(), &moved).unwrap();
            run(launcher_in(&shell, &home, &["--locate"]).env("PATH", &path)).succeeds(moved.to_str().unwrap());
            run(launcher_in(&shell, &home, &["--version"]).env("PATH", &path)).succeeds("ctx ");
            std::fs::rename(moved, home.program()).unwrap();
        }
    }
}
