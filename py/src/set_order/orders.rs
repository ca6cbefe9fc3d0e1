//! Chooses the orders in which a callback is run again, and judges what comes of them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pyo3::prelude::*;
use tiebreak::CallbackResult;

use crate::errors::{in_callback, is_exception};

/// So many of a hook's first sets are tried with each member first. Later ones take turns among the
/// members, so that a large set does not multiply the time of a search.
pub const THOROUGH_PASSES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub struct Order {
    pub permutation: Permutation,
    pub place: Place,
}

/// Where sets are reordered. A library gets a copy of its argument, which alone may change the result
/// and so hide what an order does. The two places are therefore tested apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Loops,
    LibrariesAndText,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Permutation {
    /// Reversed, and then rotated by so many places.
    Reversed(usize),
    /// The set's own order, rotated by so many places.
    Rotated(usize),
    /// By hash, up or down. Two reversals can cancel, if one set is made from another. These cannot.
    Sorted { descending: bool },
}

/// What the hooks have noted in a usual run.
#[derive(Default)]
pub struct Noted {
    /// The size of the largest set.
    pub size: usize,
    /// How many sets had passed the least busy hook.
    pub passes: usize,
    /// Whether this search has made a dict in the order of a set. Dicts then count as sets.
    pub dicts_vary: Arc<AtomicBool>,
    /// Each empties a cache that would answer in place of a hooked function.
    pub cache_clears: Vec<Py<PyAny>>,
}

thread_local! {
    static IS_DUE: Cell<bool> = const { Cell::new(false) };
    /// For each `Place`.
    static NOTED: RefCell<[Option<Noted>; 2]> = const { RefCell::new([None, None]) };
    static ORDER: Cell<Option<Order>> = const { Cell::new(None) };
    /// Where the current run has changed an order.
    pub static PLACES: RefCell<BTreeSet<String>> = const { RefCell::new(BTreeSet::new()) };
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{who} depends on the order of a set{places}, which can differ in another process: use \
     sorted(a_set), with a key that cannot tie, or else {remedy}"
)]
pub struct OrderMatters {
    pub who: String,
    /// Empty if they are not known.
    pub places: String,
    pub remedy: &'static str,
}

/// Asks for the run that is under way to be repeated.
pub fn note(place: Place, mut new: Noted) {
    let mut all = NOTED.take();
    if let Some(old) = all[place as usize].take() {
        (new.size, new.passes) = (new.size.max(old.size), new.passes.min(old.passes));
        new.cache_clears.extend(old.cache_clears);
    }
    all[place as usize] = Some(new);
    NOTED.set(all);
    IS_DUE.set(true);
}

/// Follows the usual run of a callback. `is_repeated` runs it again and compares the results. Its
/// argument says whether to ignore the order of a dict's keys.
#[inline(always)]
pub fn test_set_order(mut is_repeated: impl FnMut(bool) -> CallbackResult<bool>) -> CallbackResult {
    if IS_DUE.get() { try_places(&mut is_repeated) } else { Ok(()) }
}

#[inline(never)]
fn try_places(is_repeated: &mut dyn FnMut(bool) -> CallbackResult<bool>) -> CallbackResult {
    IS_DUE.set(false);
    let mut places = [Place::Loops, Place::LibrariesAndText].into_iter().zip(NOTED.take());
    places.try_for_each(|(place, noted)| {
        noted.map_or(Ok(()), |own| try_orders(place, own, is_repeated))
    })
}

fn try_orders(
    place: Place,
    Noted { size, passes, dicts_vary, cache_clears }: Noted,
    is_repeated: &mut dyn FnMut(bool) -> CallbackResult<bool>,
) -> CallbackResult {
    let clear = || in_callback(|py| cache_clears.iter().try_for_each(|it| it.call0(py).map(drop)));
    let mut agrees = |permutation, ignores_key_order| {
        PLACES.take();
        clear()?;
        ORDER.set(Some(Order { permutation, place }));
        let answer = is_repeated(ignores_key_order);
        ORDER.set(None);
        clear()?;
        answer.or_else(|error| if is_exception(&error) { Ok(false) } else { Err(error) })
    };
    // Reversing puts the last member first, and so these are the members in between.
    let inner = 1..size - 1;
    let taken = if passes < THOROUGH_PASSES { size } else { 1 }.min(inner.len());
    let rotations = inner.cycle().skip(passes % (size - 1).max(1)).take(taken);
    let sorted = [false, true].map(|descending| Permutation::Sorted { descending });
    // With these, a set of three takes all of its orders.
    let rest = [Permutation::Rotated(2), Permutation::Reversed(1), Permutation::Reversed(2)];
    let thorough = sorted.into_iter().chain(rest.into_iter().filter(|_| size > 2));
    let usual = [Permutation::Reversed(0)].into_iter().chain(rotations.map(Permutation::Rotated));
    for order in usual.chain(thorough.filter(|_| passes < THOROUGH_PASSES)) {
        if !dicts_vary.load(Relaxed) && agrees(order, false)? {
            continue;
        }
        if agrees(order, true)? {
            dicts_vary.store(true, Relaxed);
            continue;
        }
        let places = Vec::from_iter(PLACES.take()).join(" or ");
        // Otherwise the difference comes from using a list or a copy, or from a function that varies.
        if !places.is_empty() && agrees(Permutation::Rotated(0), true)? {
            let dict = if dicts_vary.load(Relaxed) { " (or of a dict made from one)" } else { "" };
            let (who, places) = ("it".into(), format!("{dict} at {places}"));
            let remedy = "yield a step for each member";
            return Err(OrderMatters { who, places, remedy }.into());
        }
    }
    Ok(())
}

/// The order of the run that is under way, if it is a repeated one.
pub fn other_order() -> Option<Order> {
    ORDER.get()
}

pub fn in_own_order<T>(work: impl FnOnce() -> T) -> T {
    let other = ORDER.take();
    (work(), ORDER.set(other)).0
}
