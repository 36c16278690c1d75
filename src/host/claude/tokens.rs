//! How many bytes make a token for each of Claude's models. `docs/notices.md` has the measurements.

use crate::budget::entry::USUAL_BYTES_PER_TOKEN;
use crate::host::Facts;

pub fn bytes_per_token(facts: &Facts) -> f64 {
    // A hook may name no model, or an alias of a gateway's. A response names the one that answered.
    match [&facts.model, &facts.answered_by].into_iter().flatten().find_map(|model| generation(model)) {
        Some(generation) if generation < (4, 7) => 3.0,
        Some((4, 7)) => 2.6,
        Some(_) => 2.4,
        None => USUAL_BYTES_PER_TOKEN,
    }
}

fn generation(model: &str) -> Option<(u8, u8)> {
    let parts = model.split_once("claude-")?.1.split(['-', '.', '[', '@', ':']);
    let mut numbers = parts.map(|part| part.parse().ok()).skip_while(Option::is_none).map_while(|number| number);
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_model_has_its_generation() {
        assert_eq!(generation("us.anthropic.claude-sonnet-4-6[1m]"), Some((4, 6)));
        assert_eq!(generation("anthropic/claude-opus-4.8"), Some((4, 8)));
        assert_eq!(generation("claude-3-5-haiku-20241022"), Some((3, 5)));
        assert_eq!(generation("claude-sonnet-4-20250514"), Some((4, 0)));
        assert_eq!(generation("my-gateway-model"), None);
    }
}
