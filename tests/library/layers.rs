//! The rules of `docs/internals/architecture.md` that the compiler does not check.

use std::collections::{BTreeMap, BTreeSet};

use super::sources::{Module, Source, Sources};

/// Each module may use only those before it.
const ORDER: [&str; 22] = [
    "text",
    "error",
    "platform",
    "parallel",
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
    "compat",
    "update",
    "doctor",
    "cmd",
];

#[test]
fn imports_point_one_way() {
    let sources = Sources::of_the_crate();
    let rank = |module: &Module| {
        ORDER
            .iter()
            .position(|known| *known == module[0])
            .unwrap_or_else(|| panic!("{module:?} has no place in the order"))
    };
    for module in sources.0.keys() {
        for used in sources.used_by(module) {
            assert!(rank(&used) <= rank(module), "{module:?} uses {used:?}, which is above it");
        }
    }
}

/// The files that lie on a circle of imports, each with those of its imports that do.
/// A folder's `mod.rs` is its interface, so a file's use of the ones above it does not count.
fn circles(sources: &Sources) -> BTreeMap<String, Vec<String>> {
    let imports =
        |module: &Module| sources.used_by(module).into_iter().filter(|used| !module.starts_with(used)).collect();
    let graph: BTreeMap<&Module, Vec<Module>> = sources.0.keys().map(|module| (module, imports(module))).collect();
    let leads_to = |start: &Module, goal: &Module| {
        let mut seen = BTreeSet::new();
        let mut open = vec![start];
        while let Some(module) = open.pop() {
            open.extend(graph[module].iter().filter(|used| seen.insert(*used)));
        }
        seen.contains(goal)
    };
    let closing = graph.iter().map(|(module, used)| {
        let closing = used.iter().filter(|used| leads_to(used, module));
        (module.join("/"), closing.map(|used| used.join("/")).collect::<Vec<_>>())
    });
    closing.filter(|(_, used)| !used.is_empty()).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = circles(&Sources::of_the_crate());
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn only_the_list_and_the_demo_use_a_hosts_folder() {
    let sources = Sources::of_the_crate();
    for module in sources.0.keys().filter(|module| **module != ["host"] && !is_in(module, &["cmd", "demo"])) {
        for folder in crate::host::ALL.map(|host| ["host", host.profile().name]) {
            let is_used = sources.used_by(module).iter().any(|used| is_in(used, &folder));
            assert!(is_in(module, &folder) || !is_used, "{module:?} uses {folder:?}");
        }
    }
}

/// Commands name hosts in what they say to people, and `compat` lists those that earlier releases had.
/// `host/window` and `host/prices` name families of models, two of which share a host's name.
#[test]
fn the_core_names_no_host() {
    let is_core = |module: &Module| {
        let names_models = *module == ["host", "window"] || *module == ["host", "prices"];
        *module != ["host"] && !names_models && !["cmd", "compat"].contains(&&*module[0])
    };
    for (module, source) in Sources::of_the_crate().0.iter().filter(|(module, _)| is_core(module)) {
        let code = source.code.to_lowercase();
        for name in crate::host::ALL.map(|host| host.profile().name) {
            let is_own = is_in(module, &["host", name]) || (is_in(module, &["host", "generic"]) && !has_a_folder(name));
            // These two are also parts of other words, such as "pipe" and "declined".
            let is_named = match name {
                "pi" | "cline" => code.split(|c: char| !c.is_alphabetic()).any(|word| word == name),
                _ => code.contains(name),
            };
            assert!(is_own || !is_named, "{module:?} names {name}");
        }
    }
}

fn has_a_folder(host: &str) -> bool {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/host").join(host).exists()
}

fn is_in(module: &Module, folder: &[&str]) -> bool {
    module.get(..folder.len()).is_some_and(|start| start == folder)
}

#[test]
fn only_the_commands_read_the_environment_and_print() {
    for (module, source) in Sources::of_the_crate().0.iter().filter(|(it, _)| !["cmd", "env"].contains(&&*it[0])) {
        // A debug build's fault injection sits below everything that could pass it in.
        let code = source.code.replace("std::env::var(\"CTX_TEST_FAULT\")", "");
        for call in ["env::var", "Env::capture", "current_dir()", "println!(", "print!("] {
            assert!(!code.contains(call), "{module:?} calls {call}");
        }
    }
}

#[test]
fn one_function_follows_links() {
    for (module, source) in Sources::of_the_crate().0.iter().filter(|(module, _)| module[0] != "platform") {
        assert!(!source.code.contains("canonicalize("), "{module:?} should call `platform::real_path`");
    }
}

#[test]
fn the_budget_is_pure() {
    let sources = Sources::of_the_crate();
    for (module, source) in sources.0.iter().filter(|(module, _)| module[0] == "budget") {
        assert!(sources.used_by(module).iter().all(|used| ["budget", "text"].contains(&&*used[0])), "{module:?}");
        assert!(["std::fs", "std::io", "std::time"].iter().all(|io| !source.code.contains(io)), "{module:?}");
    }
}

#[test]
fn these_checks_see_the_code_after_a_test_module_and_no_comment() {
    let source = Source::parse(
        "#[cfg(test)]\nmod tests;\n/// Of Gemini.\nfn f() { std::fs::read(p) } // Codex\n#[cfg(test)] mod t { x }",
    );
    assert_eq!(source.code, "fnf()(std::fs::read(p))");
}

#[test]
fn these_checks_find_a_circle_through_a_re_export() {
    let files =
        [("m", "pub use a::A;"), ("m/a", "use super::{b::{self, B}};"), ("m/b", "fn f() { crate::m::A::new() }")];
    let sources = files.map(|(path, text)| (path.split('/').map(str::to_owned).collect(), Source::parse(text)));
    assert_eq!(circles(&Sources(sources.into())).into_keys().collect::<Vec<_>>(), ["m/a", "m/b"]);
}
