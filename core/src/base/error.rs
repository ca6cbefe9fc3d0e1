//! What can go wrong. Running out of a budget is not here: that is a verdict.

use std::path::PathBuf;

use super::fairness::Fairness;
use super::names::nearest_name;
use super::property::PropertyKind;
use super::reason::Reason;
use super::stats::Stats;
use super::text::quoted_name;
use super::trace::Trace;

/// The error of a model's callback. Any error type converts into it with `?`. A `TryReserveError`,
/// or an I/O error of kind `OutOfMemory`, is no failure: the search ends with `max_memory`.
pub type CallbackError = Box<dyn std::error::Error + Send + Sync>;

/// What a model's callback returns.
pub type CallbackResult<T = ()> = Result<T, CallbackError>;

/// A callback returns this error when its user has interrupted it. The search then ends
/// `inconclusive` with [`Reason::Interrupted`](crate::Reason::Interrupted), and is not a failure.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupt;

/// Why a call gave no verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option, a declaration or their combination is wrong.
    #[error("{0}")]
    Usage(String),
    /// A callback failed, panicked or did not repeat itself.
    #[error(transparent)]
    Model(#[from] Box<ModelError>),
    /// A trace's text is not a trace that this version reads.
    #[error("{0}")]
    Format(String),
    /// A saved trace does not apply to the model.
    #[error("{message}")]
    #[non_exhaustive]
    Mismatch {
        /// The first step that does not apply, from 1; 0 is the initial state.
        step: usize,
        /// What was expected there, and what the model offers.
        message: String,
    },
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// A fault in Tiebreak itself.
    #[error("internal error in Tiebreak: {0}")]
    Internal(String),
}

impl Error {
    /// The same usage error, as one in the temporal property of this name.
    #[doc(hidden)]
    pub fn in_property(self, name: &str) -> Self {
        Self::Usage(format!("in the property {}, {self}", quoted_name(name)))
    }

    /// The usage error for a `word` that is not among the `known` names of a `kind` of thing.
    #[doc(hidden)]
    pub fn unknown<'a>(kind: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let help = match nearest_name(word, known.iter().copied()) {
            Some(near) => format!("did you mean {near:?}?"),
            None if known.is_empty() => "there are none".into(),
            None => format!("choose from {}", known.join(", ")),
        };
        Self::Usage(format!("unknown {kind} {word:?}: {help}"))
    }
}

/// A model's failure, with the path that led to it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ModelError {
    /// Which callback failed, where, and what it said.
    pub message: String,
    /// The callback's own error, if it returned one.
    #[source]
    pub cause: Option<CallbackError>,
    /// The replayed path to the state at which it failed, if there is such a state.
    pub trace: Option<Trace>,
    /// The work done until then.
    pub stats: Stats,
    /// The seed of the search that failed.
    pub seed: Option<u64>,
    /// Whether a layer has put the name of its model's callback in the message.
    pub(crate) names_callback: bool,
}

impl ModelError {
    /// For a callback to return, if the message says by itself what has failed.
    #[doc(hidden)]
    pub fn worded(message: String) -> CallbackError {
        Box::new(Self { names_callback: true, ..*Self::new(message, None) })
    }

    pub(crate) fn new(message: String, cause: Option<CallbackError>) -> Box<Self> {
        Box::new(Self {
            message,
            cause,
            trace: None,
            stats: Stats::default(),
            seed: None,
            names_callback: false,
        })
    }
}

/// The text of a caught panic.
pub fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic without a message")
}

/// A usage error, unless the condition holds.
pub(crate) fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Usage(message())) }
}

/// Reads an enum from its word. `$what` is what an error calls one.
macro_rules! from_word {
    ($name:ident, $what:literal) => {
        impl std::str::FromStr for $name {
            type Err = $crate::base::Error;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                let mut all = Self::ALL.iter().copied();
                let unknown =
                    || Self::Err::unknown($what, word, Self::ALL.iter().map(|each| each.name()));
                all.find(|variant| variant.name() == word).ok_or_else(unknown)
            }
        }
    };
}
pub(crate) use from_word;

// These enums are parts of an error, so their own files cannot import this one.
from_word!(Reason, "reason");
from_word!(Fairness, "fairness");
from_word!(PropertyKind, "kind of property");

/// Defines an enum that is written and read as a word.
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident ($what:literal) $variants:tt) => {
        $crate::base::word_enum!($(#[$meta])* pub enum $name $variants);
        $crate::base::from_word!($name, $what);
    };
}
pub(crate) use named_enum;
