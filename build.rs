//! Every hook starts the binary, and a position-independent one must first relocate itself: a fifth of a hook's time.
//! This is no flag in `.cargo/config.toml`, because there it would also reach the procedural macros, which are libraries.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
