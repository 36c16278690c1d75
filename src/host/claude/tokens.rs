//! How many bytes make a token for each of Claude's models. `docs/notices.md` has the measurements.

use super::model::Model;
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

fn generation(id: &str) -> Option<(u8, u8)> {
    match Model::of(id) {
        Model::Claude { version, .. } => Some(version),
        Model::Other(_) => None,
    }
}
