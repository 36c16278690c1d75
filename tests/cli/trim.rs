//! What `ctx trim` does without a host to ask. `scripts/e2e` has the rest.

use crate::support::{Act, Home};

#[test]
fn what_it_cannot_do_is_refused_with_the_cause() {
    let home = Home::new();
    home.ctx("trim --yes").fails().says("`claude` is not on PATH");
    home.ctx("trim --host codex").fails().says("cannot ask Codex CLI what it loads").says("ctx report");
    home.in_folder("", "trim").fails().says("--scope user");
    assert_eq!(home.ctx("trim --scope project").code, Some(2));
    home.ctx("trim --budget 30k --trust").fails().says("`claude` is not on PATH");
    for flags in ["--trust --yes", "--budget lots", "--budget 30k --item tool:Bash", "--budget 30k --scope user"] {
        assert_eq!(home.ctx(&format!("trim {flags}")).code, Some(2), "{flags}");
    }
    home.ctx("trim --undo --item skill:x").fails().says("skill:x is not switched off by ctx");
    home.ctx("trim --undo").ok().says("nothing to change");
    home.stand_in("claude", &[Act::Fail]);
    home.ctx("trim --yes").fails().says("starts your MCP servers").says("it ended without an answer");
    assert!(home.files("project").is_empty() && home.files("ctx").is_empty());
}
