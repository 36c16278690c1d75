//! `scripts/set-address`, on a copy of the files that it reads.

use std::path::PathBuf;

use crate::home::{Home, Ran, run, text, tool, write};

const PAGE: &str = "docs/page.md";
const ADDRESSED: [&str; 6] = [
    "Cargo.toml",
    "installer/install.sh",
    "installer/install.ps1",
    "plugin/scripts/install.sh",
    "plugin/.claude-plugin/plugin.json",
    ".claude-plugin/marketplace.json",
];

struct Tree(Home);

impl Tree {
    fn new() -> Self {
        let tree = Self(Home::new());
        for name in ADDRESSED.into_iter().chain(["scripts/set-address", "README.md"]) {
            write(&tree.file(name), text(&PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(name)));
        }
        let note = "<!-- unpublished -->\nNot yet.\n<!-- /unpublished -->\n\n";
        write(&tree.file(PAGE), note.to_owned() + &page("OWNER/REPO", "OWNER/TAP"));
        tree
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path.join(name)
    }

    fn set(&self, arguments: &str) -> Ran {
        run(self.0.command(tool("python3")).arg(self.file("scripts/set-address")).args(arguments.split(' ')))
    }

    fn texts(&self) -> Vec<String> {
        ADDRESSED.into_iter().chain(["README.md", PAGE]).map(|name| text(&self.file(name))).collect()
    }
}

fn page(repository: &str, tap: &str) -> String {
    let others = "one/ctx-other, someone/ctx and ~/one/ctx";
    format!("https://github.com/{repository}/releases, `add {repository}`, {tap}/ctx-aware, but not {others}\n")
}

#[test]
#[ignore = "needs Python"]
fn the_address_is_set_everywhere_and_a_second_one_leaves_no_trace_of_the_first() {
    let (moved, direct) = (Tree::new(), Tree::new());
    moved.set("one/ctx ctx").succeeds("one/ctx/ctx-aware");
    assert_eq!(text(&moved.file(PAGE)), page("one/ctx", "one/ctx"));
    moved.set("https://github.com/Two/ctx.rs.git homebrew-tools").succeeds("Two/tools/ctx-aware");
    direct.set("Two/ctx.rs tools").succeeds("Edited Cargo.toml");
    assert_eq!(moved.texts(), direct.texts());

    assert_eq!(text(&moved.file(PAGE)), page("Two/ctx.rs", "Two/tools"));
    assert!(!["OWNER/", "unpublished"].iter().any(|left| text(&moved.file("README.md")).contains(left)));
    for name in ADDRESSED {
        let text = text(&moved.file(name));
        assert_eq!(text.matches("https://github.com/Two/ctx.rs").count(), 1, "{name}");
        assert!(!name.ends_with(".json") || serde_json::from_str::<serde_json::Value>(&text).is_ok(), "{text}");
    }

    // The release workflow runs it again, without the tap.
    moved.set("Two/ctx.rs").succeeds("Two/tools/ctx-aware");
    moved.set("Two/it's").fails("is not a repository on GitHub");
    assert_eq!(moved.texts(), direct.texts());
}
