use crate::support::{Home, SETTINGS};

const ORIGINAL: &str = "{ \"env\": { \"KEY\": \"secret\" } }\n";

#[test]
fn backups_are_bounded_and_keep_the_original() {
    let home = Home::with_settings(ORIGINAL);
    home.install("--no-plugin");
    for round in 0..24 {
        home.write(SETTINGS, format!("{{\"round\": {round}}}"));
        home.install("--no-plugin");
    }
    let list = home.ctx("backup list --json").json();
    let ids: Vec<_> = list["backups"].as_array().unwrap().iter().map(|backup| backup["id"].as_u64().unwrap()).collect();
    assert_eq!(ids, [1].into_iter().chain(6..=25).collect::<Vec<_>>());
    assert_eq!(std::fs::read_to_string(list["backups"][0]["file"].as_str().unwrap()).unwrap(), ORIGINAL);
    assert_eq!(home.files(".claude").len(), 1);
}

#[test]
#[cfg(unix)] // Modes.
fn backups_receipts_and_the_settings_that_ctx_makes_are_private() {
    use std::os::unix::fs::MetadataExt;
    let home = Home::new();
    let is_private = |file: &std::path::PathBuf| file.metadata().unwrap().mode() & 0o777 == 0o600;
    home.install("--no-plugin");
    assert!(is_private(&home.path(SETTINGS)));
    std::fs::remove_file(home.path(SETTINGS)).unwrap();
    home.write(SETTINGS, ORIGINAL);
    home.install("--no-plugin");
    assert!(!home.files("ctx/backups").is_empty() && home.files("ctx").keys().all(is_private));
}

#[test]
fn a_restore_mends_a_broken_file_and_is_itself_backed_up() {
    let home = Home::with_settings(ORIGINAL);
    home.install("");
    home.write(SETTINGS, "{ broken");
    home.ctx("backup diff 1").ok().says("+{ broken");
    home.ctx("backup restore 1").fails().says("--yes");
    home.ctx("backup restore 9 --yes").fails().says("ctx backup list");
    home.ctx("backup restore 1 --yes").ok();
    assert_eq!(home.read(SETTINGS), ORIGINAL);
    home.ctx("backup list").ok().says("before restore");
    home.ctx("backup restore --yes").ok();
    assert_eq!(home.read(SETTINGS), "{ broken");
}

#[test]
fn a_restored_install_can_still_be_undone_exactly() {
    let original = r#"{"outputStyle": "Explanatory", "env": {"CLAUDE_CODE_TOTAL_TOKENS_REMINDER": "infinite"}}"#;
    let home = Home::with_settings(original);
    home.install("--concise --replace-style --no-token-reminder");
    home.uninstall();
    home.ctx("backup restore --yes").ok();
    assert!(home.read(SETTINGS).contains("ctx:concise"));
    home.uninstall();
    assert_eq!(home.read(SETTINGS), original);
}

#[test]
fn with_no_number_the_backup_is_that_of_the_file_that_was_lost() {
    for damage in [Some("{}"), Some("{ broken"), None] {
        let home = Home::with_settings(ORIGINAL).with_file(".gemini/settings.json", "{\"theme\": \"mine\"}");
        home.install("--host gemini");
        home.ctx("backup diff").ok().says(".gemini/settings.json");
        let gemini = home.read(".gemini/settings.json");
        match damage {
            Some(text) => home.write(SETTINGS, text),
            None => std::fs::remove_file(home.path(SETTINGS)).unwrap(),
        }
        home.ctx("backup diff").ok().says(".claude/settings.json");
        home.ctx("backup restore --yes").ok();
        assert_eq!([home.read(SETTINGS), home.read(".gemini/settings.json")], [ORIGINAL.to_owned(), gemini]);
    }
}
