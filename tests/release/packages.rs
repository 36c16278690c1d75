//! The npm packages, the wheels and the formula, installed by the real tools from a folder or from loopback.
//!
//! In the folder that `CTX_TEST_BUILDS` names, `old` has this version's packages for this machine. `everywhere` has
//! them for every published target, and there each binary is a script that prints its target and runs its arguments.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::builds::folder;
use crate::home::{Home, SESSION_START, SETTINGS, VERSION, feed, on_a_terminal, run, start, text, tool, write};
use crate::server::{Reply, Server};

const NPM_UPDATE: &str = "`npx ctx-aware@latest install --refresh`";
const PYPI_UPDATE: &str = "`uvx ctx-aware@latest install --refresh`";

/// A user whose package managers see one release's packages and nothing else.
struct User {
    home: Home,
    registry: Server,
    wheels: PathBuf,
}

impl User {
    fn of(release: &str) -> Self {
        let (home, packages) = (Home::new(), folder(release).join("packages"));
        let registry = npm_registry(&packages.join("npm"), &home);
        let user = Self { home, registry, wheels: packages.join("pypi") };
        write(&user.tools().join("uv.toml"), format!("no-index = true\nfind-links = [{}]\n", json!(user.wheels)));
        // Linked one by one, because Node's own folder may hold real agents.
        fs::create_dir(user.tools().join("node")).unwrap();
        for name in ["node", "npm", "npx"] {
            std::os::unix::fs::symlink(tool(name), user.tools().join("node").join(name)).unwrap();
        }
        user
    }

    /// Everything that the package managers keep.
    fn tools(&self) -> PathBuf {
        self.home.temporary().join("tools")
    }

    /// A line of shell, as it is typed.
    fn types(&self, line: &str) -> Command {
        let (tools, mut command) = (self.tools(), self.home.command("/bin/sh"));
        let python = PathBuf::from(std::env::var_os("CTX_TEST_PYTHON").expect("run this with scripts/test-release"));
        let path = [tools.join("bin"), python.with_file_name(""), tools.join("node"), "/usr/bin".into(), "/bin".into()];
        command.args(["-c", line]).env("PATH", std::env::join_paths(path).unwrap()).env("SHELL", "/bin/sh");
        command.envs([("TOOLS", &tools), ("npm_config_prefix", &tools), ("npm_config_cache", &tools.join("npm"))]);
        command.env("npm_config_registry", &self.registry.url);
        command.envs(["audit", "fund", "update_notifier"].map(|name| (format!("npm_config_{name}"), "false")));
        let places =
            [("CONFIG_FILE", "uv.toml"), ("CACHE_DIR", "uv"), ("TOOL_DIR", "uv-tools"), ("TOOL_BIN_DIR", "bin")];
        command.envs(places.map(|(name, place)| (format!("UV_{name}"), tools.join(place))));
        command.env("UV_PYTHON", python).env("UV_OFFLINE", "1");
        command.envs([("PIP_NO_INDEX", "1"), ("PIP_CONFIG_FILE", "/dev/null")]).env("WHEELS", &self.wheels);
        command
    }
}

/// Serves the tarballs in `folder` as a registry does.
fn npm_registry(folder: &Path, home: &Home) -> Server {
    let registry = Server::of_folder(folder);
    for file in fs::read_dir(folder).unwrap().flatten() {
        let listed = run(home.command("tar").arg("-xzOf").arg(file.path()).arg("package/package.json"));
        let mut manifest: Value = serde_json::from_str(&listed.stdout).unwrap();
        assert_eq!(manifest.get("scripts"), None, "a package runs nothing while it is installed");
        manifest["dist"] = json!({"tarball": format!("{}/{}", registry.url, file.file_name().display())});
        let name = manifest["name"].as_str().unwrap();
        let entry = json!({"name": name, "dist-tags": {"latest": VERSION}, "versions": {VERSION: manifest}});
        registry.set(name, Reply::file(entry.to_string()));
    }
    registry
}

const PIP_INSTALL: &str = r#"python -m venv --without-pip "$TOOLS" &&
    "$UV_PYTHON" -m pip --python "$TOOLS/bin/python" install --quiet --find-links "$WHEELS" ctx-aware"#;

/// Takes ctx from a package to a purge. `preparation` installs the package, and `program` then runs it.
fn lives_on_without_its_package(preparation: &str, program: &str, update: &str) {
    let user = User::of("old");
    let home = &user.home;
    run(&mut user.types(preparation)).succeeds("");
    let installed = run(&mut user.types(&format!("{program} install --yes")));
    installed.succeeds("`ctx` is not on your PATH");
    installed.succeeds("To undo: ~/.local/bin/ctx uninstall");
    let refused = run(&mut user.types(&format!("{program} update")));
    refused.fails("belongs to a package manager");
    refused.fails(update);

    fs::remove_dir_all(user.tools()).unwrap();
    let settings: Value = serde_json::from_str(&text(&home.settings())).unwrap();
    let entry = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    // With this PATH there is neither Node nor Python.
    let mut hook = home.command("/bin/sh");
    feed(hook.args(["-c", entry]).env("PATH", home.temporary()), SESSION_START).succeeds("additionalContext");
    let launcher = home.path.join(".claude/skills/ctx/scripts/ctx");
    run(home.command("/bin/sh").arg(launcher).arg("--locate")).succeeds(home.program().to_str().unwrap());
    run(&mut home.ctx(&["doctor"])).succeeds("");

    // The copy is ctx's own, and names the package's way only when its own fails.
    home.update("", &[]).fails(update);
    home.update(&Server::new().url, &[]).fails(update);
    home.update(&Server::of_folder(&folder("new")).url, &[]).succeeds("Replaced");
    run(&mut home.ctx(&["uninstall", "--yes", "--purge"])).succeeds("Uninstalled");
    assert_eq!(text(&home.settings()), SETTINGS);
    assert!(!home.path.join("ctx").exists() && !home.program().exists());
}

#[test]
#[ignore = "needs the packages"]
fn through_npx() {
    lives_on_without_its_package("", "npx ctx-aware", NPM_UPDATE);
}

#[test]
#[ignore = "needs the packages"]
fn through_a_global_npm_install() {
    lives_on_without_its_package("npm install -g ctx-aware", "ctx-aware", NPM_UPDATE);
}

#[test]
#[ignore = "needs the packages"]
fn through_uvx() {
    lives_on_without_its_package("", "uvx ctx-aware", PYPI_UPDATE);
}

#[test]
#[ignore = "needs the packages"]
fn through_a_uv_tool() {
    lives_on_without_its_package("uv tool install ctx-aware", "ctx-aware", PYPI_UPDATE);
}

#[test]
#[ignore = "needs the packages"]
fn through_pip() {
    lives_on_without_its_package(PIP_INSTALL, "ctx-aware", PYPI_UPDATE);
}

#[test]
#[ignore = "needs the packages"]
fn the_wizard_gets_the_terminal_and_offers_path() {
    for line in ["npx ctx-aware install", "uvx ctx-aware install"] {
        let user = User::of("old");
        let ran = on_a_terminal(user.types(line));
        ran.succeeds("Apply these changes?");
        ran.succeeds("Open a new terminal to have `ctx` on PATH");
        assert!(text(&user.home.path.join(".profile")).contains(".local/bin"), "{line}");
    }
}

#[test]
#[ignore = "needs the packages"]
fn the_update_command_that_ctx_names_replaces_another_build() {
    for command in [NPM_UPDATE, PYPI_UPDATE] {
        let user = User::of("old");
        run(user.home.command(crate::home::BUILT).args(["install", "--yes"])).succeeds("Installed");
        run(&mut user.types(command.trim_matches('`'))).succeeds("Copy ctx to ~/.local/bin/ctx");
        user.home.update("", &[]).fails(command);
    }
}

#[test]
#[ignore = "needs the packages"]
fn the_launchers_pass_on_arguments_input_exit_codes_and_signals() {
    for preparation in ["npm install -g ctx-aware", "uv tool install ctx-aware"] {
        let user = User::of("everywhere");
        run(&mut user.types(preparation)).succeeds("");
        let ran = feed(&mut user.types(r#"ctx-aware sh -c 'cat; echo "$0" >&2; exit 7' "é  'x""#), "input");
        assert_eq!((ran.code, ran.stdout.ends_with("\ninput"), &*ran.stderr), (Some(7), true, "é  'x\n"));

        let mut launcher = start(&mut user.types("exec ctx-aware cat"));
        // Held open, so that only the signal can end `cat`.
        let _input = launcher.stdin.take();
        let mut output = BufReader::new(launcher.stdout.take().unwrap()).lines();
        output.next().expect("the binary says that it has started").unwrap();
        // SAFETY: the process is this test's child, and has not been waited for.
        assert_eq!(unsafe { libc::kill(launcher.id() as i32, libc::SIGTERM) }, 0);
        assert_eq!(launcher.wait().unwrap().signal(), Some(libc::SIGTERM), "{preparation}");
        assert!(output.next().is_none(), "the binary has ended too");
    }
}

#[test]
#[ignore = "needs the packages"]
fn a_missing_platform_package_is_named_with_the_fix() {
    let user = User::of("everywhere");
    let ran = run(&mut user
        .types(r#"cd "$TOOLS" && npm install --prefix . --omit=optional ctx-aware && node_modules/.bin/ctx-aware"#));
    ran.fails("which holds ctx's binary, is not installed");
    ran.fails("--include=optional");
}

#[test]
#[ignore = "needs the packages"]
fn each_platform_gets_its_own_binary_whatever_its_c_library() {
    for (npm_platform, uv_platform, target) in [
        ("--os linux --cpu x64 --libc glibc", "x86_64-unknown-linux-gnu", "x86_64-unknown-linux-musl"),
        ("--os linux --cpu x64 --libc musl", "x86_64-unknown-linux-musl", "x86_64-unknown-linux-musl"),
        ("--os linux --cpu arm64 --libc glibc", "aarch64-unknown-linux-gnu", "aarch64-unknown-linux-musl"),
        ("--os linux --cpu arm64 --libc musl", "aarch64-unknown-linux-musl", "aarch64-unknown-linux-musl"),
        ("--os darwin --cpu x64", "x86_64-apple-darwin", "x86_64-apple-darwin"),
        ("--os darwin --cpu arm64", "aarch64-apple-darwin", "aarch64-apple-darwin"),
        ("--os win32 --cpu x64", "x86_64-pc-windows-msvc", "x86_64-pc-windows-msvc"),
        ("--os win32 --cpu arm64", "aarch64-pc-windows-msvc", "x86_64-pc-windows-msvc"),
    ] {
        let user = User::of("everywhere");
        let script = format!(
            r#"cd "$TOOLS" && npm install --silent --prefix . {npm_platform} ctx-aware &&
            uv pip install --quiet --target site --python-platform {uv_platform} ctx-aware &&
            cat node_modules/ctx-aware-*/bin/ctx* site/ctx_aware/bin/ctx* | grep '^echo'"#
        );
        let ran = run(&mut user.types(&script));
        assert_eq!(ran.stdout, format!("echo {target}\n").repeat(2), "{ran:#?}");
    }
}

#[test]
#[ignore = "needs the packages"]
fn the_npm_launcher_finds_the_x64_build_on_windows_on_arm() {
    let user = User::of("everywhere");
    let script = r#"cd "$TOOLS" && npm install --silent --prefix . --os win32 --cpu arm64 ctx-aware && node -e '
        Object.defineProperties(process, {platform: {value: "win32"}, arch: {value: "arm64"}}); require("ctx-aware/ctx-aware.js")'"#;
    run(&mut user.types(script)).succeeds("x86_64-pc-windows-msvc");
}

#[test]
#[ignore = "needs the packages"]
fn each_registrys_page_has_its_own_route_and_no_relative_link() {
    let user = User::of("everywhere");
    for (runner, script) in [
        ("npx", r#"npm install --silent -g ctx-aware && cat "$TOOLS/lib/node_modules/ctx-aware/README.md""#),
        ("uvx", r#"uv pip install --quiet --target "$TOOLS/site" ctx-aware && cat "$TOOLS"/site/*/METADATA"#),
    ] {
        let page = run(&mut user.types(script));
        page.succeeds(&format!("\n{runner} ctx-aware install\n"));
        assert!(!["cargo", "](", "@"].iter().any(|unwanted| page.stdout.contains(unwanted)), "{}", page.stdout);
    }
}

#[test]
#[ignore = "needs the packages"]
fn the_formula_is_ruby_and_names_each_archive_with_its_checksum() {
    let (home, release) = (Home::new(), folder("everywhere"));
    let formula = release.join("packages/homebrew/ctx-aware.rb");
    run(home.command(tool("ruby")).args(["-w", "-c"]).arg(&formula)).succeeds("Syntax OK");
    let (formula, sums) = (text(&formula), text(&release.join("SHA256SUMS")));
    let archives: Vec<_> = sums.lines().filter(|line| !line.contains("windows")).collect();
    assert_eq!((archives.len(), formula.matches(" url ").count()), (4, 4));
    for (checksum, name) in archives.into_iter().map(|line| line.split_once("  ").unwrap()) {
        let block = if name.contains("aarch64") { "on_arm" } else { "on_intel" };
        let download =
            format!("{block} do\n      url \"ftp://127.0.0.1/releases/{name}\"\n      sha256 \"{checksum}\"");
        let (macos, linux) = formula.split_once("on_linux").unwrap();
        assert!(if name.contains("linux") { linux } else { macos }.contains(&download), "{formula}");
    }
}
