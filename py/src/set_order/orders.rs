//! Chooses the orders in which a callback is run again, and judges what comes of them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use tiebreak::CallbackResult;
use tiebreak::internal::Random;

use super::search::HookedSearch;
use crate::errors::{in_callback, is_exception};

/// So many of a hook's first sets are tried in many orders. Later ones take turns among those, so
/// that a large set does not multiply the time of a search.
pub const THOROUGH_PASSES: usize = 32;
/// At first a set of up to this size takes every order, and a larger one as many random ones.
const FULLY_TESTED: usize = 5;

/// Another order may lead to code that has no hooks yet. A library may also compile new code at each
/// call, so there is a limit.
const MOST_ROUNDS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub struct Order {
    pub permutation: Permutation,
    pub place: Place,
}

/// Where sets are reordered. A library gets a copy of its argument, which alone may change the result
/// and so hide what an order does. The places are therefore tested apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Loops,
    LibrariesAndText,
    /// The calls of `hash`.
    Hashes,
    /// The calls that draw a random number. They are only repeated.
    Draws,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Permutation {
    Reversed,
    /// The set's own order, rotated by so many places.
    Rotated(usize),
    /// By hash, up or down. Two reversals can cancel, if one set is made from another. These cannot.
    Sorted {
        descending: bool,
    },
    /// The numbers below `n!` give each order of a set of `n`.
    Numbered(usize),
}

impl Permutation {
    pub fn apply<'py>(self, members: &mut [Bound<'py, PyAny>]) {
        let size = members.len();
        match self {
            Self::Reversed => members.reverse(),
            Self::Rotated(places) => members.rotate_left(places % size),
            Self::Sorted { descending } => members.sort_by_cached_key(|each| {
                each.hash().map_or(0, |own| own ^ -isize::from(descending))
            }),
            Self::Numbered(number) if size <= FULLY_TESTED => {
                let mut rest = number;
                for at in 0..size {
                    members.swap(at, at + rest % (size - at));
                    rest /= size - at;
                }
            }
            Self::Numbered(number) => {
                let mut random = Random::new(number as u64);
                (0..size).for_each(|at| members.swap(at, at + random.below(size - at)));
            }
        }
    }

    pub fn rehash(self, hash: isize) -> isize {
        match self {
            Self::Rotated(0) => hash,
            // Every run tries this one, and it changes any remainder.
            Self::Reversed => hash.wrapping_add(1),
            _ => foldhash::quality::FixedState::default().hash_one((self, hash)) as isize,
        }
    }
}

/// What the hooks have noted in a usual run.
pub struct Noted {
    /// The size of the largest set.
    pub size: usize,
    /// How many sets had passed the least busy hook.
    pub passes: usize,
    pub search: Py<HookedSearch>,
    /// Each empties a cache that would answer in place of a hooked function.
    pub cache_clears: Vec<Py<PyAny>>,
}

thread_local! {
    static IS_DUE: Cell<bool> = const { Cell::new(false) };
    /// For each `Place`.
    static NOTED: RefCell<[Option<Noted>; 4]> = const { RefCell::new([None, None, None, None]) };
    static ADD_HOOKS: Cell<Option<Py<PyAny>>> = const { Cell::new(None) };
    static ORDER: Cell<Option<Order>> = const { Cell::new(None) };
    /// Where the current run has changed an order, if that is wanted for a message.
    pub static PLACES: RefCell<Option<BTreeSet<String>>> = const { RefCell::new(None) };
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

#[derive(Debug, thiserror::Error)]
enum Varies {
    #[error(
        "a result depends on `hash` at {0}, which gives other numbers in another process: use \
         zlib.crc32 or hashlib"
    )]
    Hash(String),
    #[error(
        "the model is not deterministic, since it draws a random number at {0}: yield a step for \
         each outcome"
    )]
    Draw(String),
}

/// The callback that is running has met code without hooks. Once it has returned, `add_hooks` is
/// called, and the callback runs again.
#[pyfunction]
pub fn repeat_after(add_hooks: Py<PyAny>) {
    ADD_HOOKS.set(Some(add_hooks));
    IS_DUE.set(true);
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
    let mut is_repeated = |ignores_key_order| {
        is_repeated(ignores_key_order)
            .or_else(|error| if is_exception(&error) { Ok(false) } else { Err(error) })
    };
    let mut add_hooks = ADD_HOOKS.take();
    for _ in 0..MOST_ROUNDS {
        if let Some(add_hooks) = add_hooks {
            in_callback(|py| add_hooks.call0(py).map(drop))?;
            is_repeated(false)?;
        }
        IS_DUE.set(false);
        let places = [Place::Loops, Place::LibrariesAndText, Place::Hashes, Place::Draws];
        for (place, noted) in places.into_iter().zip(NOTED.take()) {
            noted.map_or(Ok(()), |own| try_orders(place, own, &mut is_repeated))?;
        }
        add_hooks = ADD_HOOKS.take();
        if add_hooks.is_none() {
            break;
        }
    }
    Ok(())
}

fn try_orders(
    place: Place,
    Noted { size, passes, search, cache_clears }: Noted,
    is_repeated: &mut dyn FnMut(bool) -> CallbackResult<bool>,
) -> CallbackResult {
    let dicts_vary = &search.get().dicts_vary;
    let clear = || in_callback(|py| cache_clears.iter().try_for_each(|it| it.call0(py).map(drop)));
    let mut agrees = |permutation, ignores_key_order| {
        clear()?;
        ORDER.set(Some(Order { permutation, place }));
        let answer = is_repeated(ignores_key_order);
        ORDER.set(None);
        clear().and(answer)
    };
    let orders: usize = (1..=size.min(FULLY_TESTED)).product();
    // Reversing puts the last member first, and so these are the members in between.
    let inner = 1..size - 1;
    let mut all = vec![Permutation::Reversed];
    if passes < THOROUGH_PASSES {
        all.extend([false, true].map(|descending| Permutation::Sorted { descending }));
        all.extend(inner.filter(|_| size > FULLY_TESTED).map(Permutation::Rotated));
        let count = if passes < 4 { orders } else { orders.min(24) };
        all.extend((passes * count..).take(count).map(Permutation::Numbered));
    } else if size > 2 {
        all.push(match passes % 2 {
            0 => Permutation::Rotated(1 + passes / 2 % inner.len()),
            _ => Permutation::Numbered(passes / 2),
        });
    }
    for order in all {
        if !dicts_vary.load(Relaxed) && agrees(order, false)? {
            continue;
        }
        let has_differed = !dicts_vary.load(Relaxed);
        PLACES.set(Some(BTreeSet::new()));
        let (is_same, places) = (agrees(order, true), PLACES.take());
        // A second draw may well give the first result again.
        if is_same? && !(place == Place::Draws && has_differed) {
            dicts_vary.store(true, Relaxed);
            continue;
        }
        let places = Vec::from_iter(places.unwrap_or_default()).join(" or ");
        if place == Place::Draws && !places.is_empty() {
            return Err(Varies::Draw(places).into());
        }
        // Otherwise the difference comes from using a list or a copy, or from a function that varies.
        if !places.is_empty() && agrees(Permutation::Rotated(0), true)? {
            if place == Place::Hashes {
                return Err(Varies::Hash(places).into());
            }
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
