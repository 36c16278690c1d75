//! The rules of `docs/architecture.md` that the compiler does not check.

use std::path::{Path, PathBuf};

/// Each module may use only those before it.
const ORDER: [&str; 20] = [
    "text",
    "error",
    "platform",
    "env",
    "process",
    "git",
    "jsonc",
    "fs",
    "shell",
    "budget",
    "config",
    "state",
    "host",
    "conversation",
    "report",
    "bar",
    "setup",
    "update",
    "doctor",
    "cmd",
];

struct Source {
    /// Below `src`.
    path: PathBuf,
    /// Without its unit tests.
    code: String,
}

impl Source {
    fn part(&self, index: usize) -> &str {
        self.path.iter().nth(index).map_or("", |part| part.to_str().unwrap().trim_end_matches(".rs"))
    }

    /// The top-level modules that it names.
    fn uses(&self) -> Vec<&str> {
        let mut used = Vec::new();
        for rest in self.code.split("crate::").skip(1) {
            match rest.strip_prefix('{') {
                Some(group) => used.extend(group.split("};").next().unwrap().split(',').map(first_word)),
                None => used.push(first_word(rest)),
            }
        }
        used
    }
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut sources, mut open) = (Vec::new(), vec![root.clone()]);
    while let Some(path) = open.pop() {
        open.extend(crate::fs::list(&path));
        if let Ok(text) = std::fs::read_to_string(&path) {
            let code = text.split("#[cfg(test)]\nmod tests").next().unwrap().to_owned();
            sources.push(Source { path: path.strip_prefix(&root).unwrap().to_owned(), code });
        }
    }
    sources.retain(|source| !["lib", "main"].contains(&source.part(0)));
    assert!(sources.len() > 100);
    sources
}

#[test]
fn imports_point_one_way() {
    let rank = |module: &str| ORDER.iter().position(|known| *known == module);
    for source in sources() {
        let own = rank(source.part(0)).unwrap_or_else(|| panic!("{:?} has no place in the order", source.path));
        for used in source.uses() {
            assert!(rank(used) <= Some(own), "{:?} uses `{used}`, which is above it", source.path);
        }
        let climb = "super::".repeat(source.path.iter().count() - usize::from(source.path.ends_with("mod.rs")));
        assert!(!source.code.contains(&climb), "{:?} reaches the root without saying `crate::`", source.path);
    }
}

#[test]
fn only_a_hosts_own_folder_the_list_and_the_commands_name_it() {
    for source in sources().iter().filter(|source| source.part(0) != "cmd" && source.path != Path::new("host/mod.rs")) {
        let code = source.code.to_lowercase();
        for name in crate::host::ALL.map(|host| host.profile().name) {
            let is_its_own = (source.part(0), source.part(1)) == ("host", name);
            assert!(is_its_own || !code.contains(name), "{:?} names {name}", source.path);
        }
    }
}

#[test]
fn only_the_commands_read_the_environment_and_print() {
    for source in sources().iter().filter(|source| !["cmd", "env"].contains(&source.part(0))) {
        // A debug build's fault injection sits below everything that could pass it in.
        let code = source.code.replace("std::env::var(\"CTX_TEST_FAULT\")", "");
        for call in ["env::var", "Env::capture", "current_dir()", "println!", "print!"] {
            assert!(!code.contains(call), "{:?} calls {call}", source.path);
        }
    }
}

#[test]
fn the_budget_is_pure() {
    for source in sources().iter().filter(|source| source.part(0) == "budget") {
        assert!(source.uses().iter().all(|used| *used == "text"), "{:?}", source.path);
        assert!(["std::fs", "std::io", "std::time"].iter().all(|io| !source.code.contains(io)), "{:?}", source.path);
    }
}
