//! The user's PATH on Windows.

use winreg::RegKey;
use winreg::enums::{HKEY_CURRENT_USER, REG_EXPAND_SZ};

use crate::home::{BUILT, Home, run};

#[test]
#[ignore = "edits the registry, which no scratch home can stand in for"]
fn the_path_gets_one_entry_and_purge_takes_only_that_out() {
    use ctx::platform::{set_user_path, user_path};
    let (home, original) = (Home::new(), user_path().unwrap());
    let before = format!(r"%USERPROFILE%\tools;{original}");
    set_user_path(&before).unwrap();

    for _ in 0..2 {
        run(home.command(BUILT).args(["install", "--yes", "--add-to-path"])).succeeds("nstalled");
    }
    let added = user_path().unwrap();
    assert_eq!(added, format!("{};{before}", home.program().parent().unwrap().display()));
    let value = RegKey::predef(HKEY_CURRENT_USER).open_subkey("Environment").unwrap().get_raw_value("Path").unwrap();
    assert_eq!(value.vtype, REG_EXPAND_SZ);

    set_user_path(&format!(r"C:\later;{added}")).unwrap();
    run(&mut home.ctx(&["uninstall", "--yes", "--purge"])).succeeds("Uninstalled");
    let after = user_path().unwrap();
    set_user_path(&original).unwrap();
    assert_eq!(after, format!(r"C:\later;{before}"));
}
