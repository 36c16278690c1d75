//! Tokens per tool call, for the calls still to come. `docs/internals/forecast.md` has the method and scores.

use serde::{Deserialize, Serialize};

/// The planning figure for a usual conversation.
const USUAL_RATE: f64 = 895.0;
/// The geometric mean of a usual call's cost plus `FLOOR`.
const USUAL_CALL: f64 = 625.0;
/// Keeps a free call from counting as infinitely cheap.
const FLOOR: f64 = 50.0;
/// How many responses the average remembers.
const MEMORY: f64 = 140.0;
/// A context opens with heavy reading: how much heavier (in logs), and for how many calls.
const OPENING_WEIGHT: f64 = 0.53;
const OPENING_CALLS: f64 = 37.0;
const OPENING_SURCHARGE: f64 = 0.18;
/// Imaginary usual responses that steady the average, and the distances (in logs) at which half are let go.
const PRIOR: f64 = 30.0;
const LEAN_PRIOR: f64 = 8.0;
const HEAVY_DOUBT: f64 = 0.11;
const LIGHT_DOUBT: f64 = 0.57;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// Weighted sum of how far, in logs, each response's cost per call was from the usual.
    sum: f64,
    weight: f64,
    /// 1 in a fresh context, fading to 0.
    opening: f64,
}

impl Default for Forecast {
    fn default() -> Self {
        Self { sum: 0.0, weight: 0.0, opening: 1.0 }
    }
}

/// A forecast in thousandths, which is close enough and far shorter to store.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Packed([i32; 3]);

impl From<Forecast> for Packed {
    fn from(Forecast { sum, weight, opening }: Forecast) -> Self {
        Self([sum, weight, opening].map(|value| (value * 1000.0).round() as i32))
    }
}

impl From<Packed> for Forecast {
    fn from(packed: Packed) -> Self {
        let [sum, weight, opening] = packed.0.map(|value| f64::from(value) / 1000.0);
        Self { sum, weight, opening }
    }
}

impl Forecast {
    /// Learns from one response that made `calls` tool calls and grew the context by `growth`.
    pub fn observe(&mut self, growth: u64, calls: u32) {
        let calls = f64::from(calls.max(1));
        let distance = ((growth as f64 / calls + FLOOR) / USUAL_CALL).ln() - OPENING_WEIGHT * self.opening;
        let weight = (1.0 - OPENING_WEIGHT * self.opening) / calls;
        let kept = (-weight / MEMORY).exp();
        self.sum = self.sum * kept + weight * distance;
        self.weight = self.weight * kept + weight;
        self.opening *= (-calls / OPENING_CALLS).exp();
    }

    /// The kind of work outlives a compaction, but the opening reading starts again.
    pub fn reopen(&mut self) {
        self.opening = 1.0;
    }

    pub fn tokens_per_call(&self) -> f64 {
        let lean = self.sum / (self.weight + LEAN_PRIOR);
        let doubt = lean / if lean > 0.0 { HEAVY_DOUBT } else { LIGHT_DOUBT };
        let prior = PRIOR / (1.0 + doubt * doubt);
        USUAL_RATE * (self.sum / (self.weight + prior) + OPENING_SURCHARGE * self.opening).exp()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(costs: impl IntoIterator<Item = u64>) -> f64 {
        let mut forecast = Forecast::default();
        costs.into_iter().for_each(|cost| forecast.observe(cost, 1));
        forecast.tokens_per_call()
    }

    #[test]
    fn there_is_a_rate_from_the_first_reading() {
        assert_eq!(after([]).round(), 1072.0);
    }

    #[test]
    fn one_huge_read_moves_it_little_and_heavy_work_moves_it_far() {
        let usual = after([600; 60]);
        assert!(after([600; 60].into_iter().chain([90_000])) < 1.15 * usual);
        assert!(after([2400; 60]) > 2.5 * usual);
    }
}
