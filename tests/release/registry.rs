//! The user's PATH on Windows.

use winreg::RegKey;
use winreg::enums::{HKEY_CURRENT_USER, REG_EXPAND_SZ};
use winreg::types::ToRegValue;

use crate::home::{BUILT, Home, run};

fn environment() -> RegKey {
    RegKey::predef(HKEY_CURRENT_USER).create_subkey("Environment").unwrap().0
}

fn user_path() -> String {
    environment().get_value("Path").unwrap_or_default()
}

fn set_user_path(path: &str) {
    environment().set_raw_value("Path", &winreg::RegValue { vtype: REG_EXPAND_SZ, ..path.to_reg_value() }).unwrap();
}

#[test]
#[ignore = "edits the registry, which no scratch home can stand in for"]
fn the_path_gets_one_entry_and_purge_takes_only_that_out() {
    let (home, original) = (Home::new(), user_path());
    let before = format!(r"%USERPROFILE%\tools;{original}");
    set_user_path(&before);

    for _ in 0..2 {
        run(home.command(BUILT).args(["install", "--yes", "--add-to-path"])).succeeds("nstalled");
    }
    let added = user_path();
    assert_eq!(added, format!("{};{before}", home.program().parent().unwrap().display()));
    let value = environment().get_raw_value("Path").unwrap();
    assert_eq!(value.vtype, REG_EXPAND_SZ);

    set_user_path(&format!(r"C:\later;{added}"));
    run(&mut home.ctx(&["uninstall", "--yes", "--purge"])).succeeds("Uninstalled");
    let after = user_path();
    set_user_path(&original);
    assert_eq!(after, format!(r"C:\later;{before}"));
}
