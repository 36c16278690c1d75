//! The forecast as it stood at the end of earlier turns, so that a rewind also takes back the pace.

use serde::{Deserialize, Serialize};

use super::super::forecast::{Forecast, Packed};

const MOST: usize = 8;

/// Sizes and forecasts, in rising order of size. A size is the one thing that every host tells of a rewind.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Milestones(Vec<(u64, Packed)>);

impl Milestones {
    pub fn note(&mut self, size: u64, forecast: Forecast) {
        self.0.retain(|(earlier, _)| *earlier < size);
        self.0.push((size, forecast.into()));
        if self.0.len() > MOST {
            // The turn that added least did least to the pace. The newest stays, as the likeliest to be wanted.
            let smallest = (1..MOST).min_by_key(|&index| self.0[index].0.saturating_sub(self.0[index - 1].0));
            self.0.remove(smallest.unwrap_or(0));
        }
    }

    /// The forecast of the history that remains when a rewind has left `size` tokens.
    pub fn return_to(&mut self, size: u64) -> Forecast {
        self.0.retain(|(earlier, _)| *earlier <= size);
        self.0.last().map_or_else(Forecast::default, |(_, packed)| (*packed).into())
    }
}
