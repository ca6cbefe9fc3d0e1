//! Names the variables that keep growing in a search that does not end.
//!
//! A counter or a queue without a bound is the usual reason for such a search. States are sampled
//! at ever longer gaps, and the numbers and lengths in their descriptions are compared over three
//! stretches of the search, each four times as long as the last.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::base::{Fault, try_copy};
use crate::model::Caller;
use crate::trace::{LENGTH_OF, magnitudes};

/// In a shorter search, every variable is still growing.
const LEAST_EXPANSIONS: u64 = 512;

/// Below this, a value may be a thread's location or the like.
const LEAST_MAGNITUDE: f64 = 16.0;

/// By how much the greatest value must rise from each stretch to the next.
const LEAST_RISE: f64 = 1.2;

/// A deep search may raise one counter after another. So it is also enough to leap by this factor
/// in the last stretch, to more than a byte holds.
const LEAP: f64 = 4.0;
const LEAST_LEAP: f64 = 256.0;

/// Breadth-first search tries every content of a queue, so its length grows only with the logarithm
/// of the states. Any rise of a length counts, from here on.
const LEAST_LENGTH: f64 = 6.0;

/// A gap is this part of the search so far. Each stretch must catch the turns of `auto`'s deepest
/// member, which may have a small share.
const GAP: u64 = 48;

/// The three stretches reach back to this part of the search.
const HORIZON: u64 = 64;

const MAX_STATE_LEN: usize = 1 << 16;
/// The search has spent its budget already, and a large state takes long to describe.
const MAX_TIME: Duration = Duration::from_millis(250);

const SHOWN: usize = 5;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Growth {
    expansions: u64,
    next_sample: u64,
    /// States, with the number of the expansion at which each was seen.
    samples: Vec<(u64, Vec<u8>)>,
}

impl Growth {
    #[inline(always)]
    pub fn note(&mut self, state: &[u8]) {
        self.expansions += 1;
        if self.expansions > self.next_sample {
            self.sample(state);
        }
    }

    #[cold]
    fn sample(&mut self, state: &[u8]) {
        let now = self.expansions;
        self.next_sample = now + now / GAP;
        self.samples.retain(|&(seen_at, _)| now / seen_at < HORIZON);
        if now > LEAST_EXPANSIONS / HORIZON && state.len() <= MAX_STATE_LEN {
            self.samples.extend(try_copy(state).map(|copy| (now, copy)));
        }
    }

    /// The mean length of the sampled states, if there are any.
    pub fn usual_len(&self) -> Option<usize> {
        let bytes: usize = self.samples.iter().map(|(_, state)| state.len()).sum();
        bytes.checked_div(self.samples.len())
    }

    /// A note that names what grew, if anything did.
    pub fn diagnose(&self, caller: &mut Caller) -> Result<Option<String>, Fault> {
        let (mut greatest, mut text) = (BTreeMap::<String, [f64; 3]>::new(), String::new());
        // Any first few are spread over the whole search.
        let spread = (0..8).flat_map(|first| self.samples.iter().skip(first).step_by(8));
        let began = Instant::now();
        let goes_on = |_: &_| self.expansions >= LEAST_EXPANSIONS && began.elapsed() < MAX_TIME;
        for (seen_at, state) in spread.take_while(goes_on) {
            let age @ ..3 = (self.expansions / seen_at).ilog(4) as usize else { continue };
            caller.describe(state, &mut text)?;
            for (name, value) in magnitudes(&text) {
                let known = &mut greatest.entry(name).or_default()[age];
                if value.abs() > known.abs() {
                    *known = value;
                }
            }
        }
        let mut grown = Vec::from_iter(greatest);
        grown.retain(|(name, extremes)| keeps_growing(name, extremes.map(f64::abs)));
        grown.sort_by(|a, b| b.1[0].abs().total_cmp(&a.1[0].abs()));
        let names: Vec<_> = grown
            .iter()
            .take(SHOWN)
            .map(|(name, [last, ..])| {
                format!("{name} (to {last} or {})", if *last < 0.0 { "less" } else { "more" })
            })
            .collect();
        Ok((!names.is_empty())
            .then(|| format!("these kept growing, and may need a bound: {}", names.join(", "))))
    }
}

fn keeps_growing(name: &str, [last, middle, first]: [f64; 3]) -> bool {
    let (least, rise) = if name.starts_with(LENGTH_OF) {
        (LEAST_LENGTH, 1.0)
    } else {
        (LEAST_MAGNITUDE, LEAST_RISE)
    };
    let rises = last >= least && last > rise * middle && middle > rise * first && first > 0.0;
    rises || last >= LEAST_LEAP && last > LEAP * middle.max(first)
}
