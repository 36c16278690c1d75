//! Property tests run the same cases every time. `CTX_FUZZ_ROUNDS` sets how many.

use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("CTX_FUZZ_ROUNDS").map_or(cases, |rounds| rounds.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
