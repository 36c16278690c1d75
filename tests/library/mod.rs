//! Tests of the library's private parts. `src/lib.rs` compiles them with its unit tests.

mod decision;
mod fuzz;
mod generators;
mod layers;
mod one_file_host;
mod properties;

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};

pub use one_file_host::OneFile;

fn fixture(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

/// The same cases in every run. `CTX_FUZZ_ROUNDS` asks for another number of them.
fn seeded(cases: u32) -> Config {
    let cases = std::env::var("CTX_FUZZ_ROUNDS").map_or(cases, |rounds| rounds.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
