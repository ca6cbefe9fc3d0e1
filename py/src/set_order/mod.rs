//! Runs a callback again with its sets in other orders, since a proof must hold for all of them.
//!
//! `tiebreak._models.set_order` puts hooks where a set may be looped over. In a callback's usual
//! run, a hook only notes that a set has passed. In a repeated run, it puts a list in its place.

mod callee;
mod hook;
mod orders;
mod search;

pub use hook::SetHook;
pub use orders::{Order, OrderMatters, in_own_order, other_order, repeat_after, test_set_order};
pub use search::HookedSearch;
