use std::os::unix::fs::MetadataExt;

use crate::support::{Home, SETTINGS};

const ORIGINAL: &str = "{ \"env\": { \"KEY\": \"secret\" } }\n";

#[test]
fn backups_are_private_bounded_and_keep_the_original() {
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
    assert!(home.files("ctx").keys().all(|file| file.metadata().unwrap().mode() & 0o777 == 0o600));
    assert_eq!(home.files(".claude").len(), 1);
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
