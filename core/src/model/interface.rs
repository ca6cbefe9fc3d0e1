//! What the engine knows of a model.

use std::collections::BTreeMap;

use super::allowance::Allowance;
use super::declaration::Declaration;
use super::reduction::{Offer, Request};
use super::stateless::{RunRequest, Runs};
use super::successors::Successors;
use super::threads::Threads;
use crate::base::{Annotation, CallbackResult, Step, Trace, describe_bytes};
use crate::temporal::StepKind;

/// A state space. The model is the part that all workers share; each makes its own [`Worker`]
/// for the callbacks. [`FnModel`](crate::FnModel) implements both from closures.
///
/// ```
/// use tiebreak::{CallbackResult, Declaration, Model, Options, Property, Step, Successors, Worker};
///
/// struct Clock(Declaration);
/// struct Hand;
///
/// impl Model for Clock {
///     fn declaration(&self) -> &Declaration { &self.0 }
///     fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> { Ok(Box::new(Hand)) }
/// }
///
/// impl Worker for Hand {
///     fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
///         out.push(Step::default(), &[0]);
///         Ok(())
///     }
///     fn successors(&mut self, hour: &[u8], out: &mut Successors) -> CallbackResult {
///         out.push(Step::default(), &[(hour[0] + 5) % 12]);
///         out.label("five hours");
///         Ok(())
///     }
///     fn holds(&mut self, _property: usize, hour: &[u8]) -> CallbackResult<bool> {
///         Ok(hour[0] == 3)
///     }
/// }
///
/// let mut declaration = Declaration::new("clock");
/// declaration.state_len = Some(1);
/// declaration.properties.push(Property::goal());
/// let outcome = tiebreak::check(&Clock(declaration), &Options::new())?;
/// assert_eq!(outcome.trace.unwrap().len(), 3);
/// # Ok::<(), tiebreak::Error>(())
/// ```
pub trait Model: Sync {
    /// The model's shape. It must not change during a search.
    fn declaration(&self) -> &Declaration;

    /// Makes the callbacks for one worker. Called on the thread that starts the search.
    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>>;

    /// Runs `work`, a long stretch of callbacks on this thread, exactly once. A model whose
    /// runtime must be entered, as an interpreter's, enters it here and not in every callback.
    fn enter(&self, work: &mut dyn FnMut()) {
        work();
    }

    /// Bytes that change with the model's code and data, and are the same in every process. A
    /// [`checkpoint`](crate::Options::checkpoint) that was made with others is refused. `None`
    /// stands for the running program, which leaves out all that it reads as it runs.
    fn fingerprint(&self) -> CallbackResult<Option<Vec<u8>>> {
        Ok(None)
    }

    /// A digest of each file that the callbacks have read, by its name. The files in `earlier` were
    /// read before the search was resumed, and count too. If one of those has another digest now,
    /// the checkpoint is refused.
    fn files_read(&self, _earlier: &[&str]) -> CallbackResult<BTreeMap<String, String>> {
        Ok(BTreeMap::new())
    }
}

/// A model's callbacks, used by one thread at a time.
///
/// A state is bytes, and two states are the same exactly if their bytes are. Every callback must
/// be a function of its arguments: if not, verdicts mean nothing, although a trace that does not
/// repeat is caught. An error or a panic ends the search with [`Error::Model`](crate::Error).
///
/// # Layers
///
/// A *layer* is a model around another model. Its worker gives the one beneath it from
/// [`inner`](Self::inner), and writes only the callbacks that it changes.
pub trait Worker: Send {
    /// The worker that answers every callback which this one does not implement.
    fn inner(&mut self) -> Option<&mut dyn Worker> {
        None
    }

    /// Pushes every initial state. Their steps are ignored.
    fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
        self.inner().ok_or_else(|| missing("initial_states"))?.initial_states(out)
    }

    /// Pushes every step that leaves `state`.
    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        self.inner().ok_or_else(|| missing("successors"))?.successors(state, out)
    }

    /// Evaluates the predicate of `declaration.properties[property]`.
    /// [`PropertyKind`](crate::PropertyKind) says what the answer means.
    fn holds(&mut self, property: usize, state: &[u8]) -> CallbackResult<bool> {
        self.inner().ok_or_else(|| missing("holds"))?.holds(property, state)
    }

    /// Evaluates `declaration.propositions[proposition]`.
    fn proposition(&mut self, proposition: usize, state: &[u8]) -> CallbackResult<bool> {
        self.inner().ok_or_else(|| missing("proposition"))?.proposition(proposition, state)
    }

    /// Estimates the steps from `state` to one in which a proposition has this `value`.
    #[doc(hidden)]
    fn distance_to(
        &mut self,
        proposition: usize,
        value: bool,
        state: &[u8],
    ) -> CallbackResult<f64> {
        match self.inner() {
            Some(inner) => inner.distance_to(proposition, value, state),
            None => Ok(f64::from(self.proposition(proposition, state)? != value)),
        }
    }

    /// What a step means for fairness, by its action and its thread.
    fn kind_of(&mut self, step: Step) -> StepKind {
        self.inner().map_or(StepKind::Plain, |inner| inner.kind_of(step))
    }

    /// Whether some threads of `state` can never move again, whatever the others do. It is asked
    /// only of a model that declares [`partial_deadlocks`](Declaration::partial_deadlocks).
    #[doc(hidden)]
    fn is_deadlocked(&mut self, state: &[u8]) -> CallbackResult<bool> {
        self.inner().map_or(Ok(false), |inner| inner.is_deadlocked(state))
    }

    /// Appends to `out`, which is empty, the one state that stands for `state` and all that are
    /// symmetric to it. It is asked only of a model that
    /// [declares](crate::Structure::has_representative) it.
    ///
    /// States with one representative must agree on every property, and have steps to states with
    /// the same representatives. A search tests that on a sample.
    fn representative(&mut self, state: &[u8], out: &mut Vec<u8>) -> CallbackResult {
        self.inner().ok_or_else(|| missing("representative"))?.representative(state, out)
    }

    /// Gets ready to reduce, and says how it can. The worker has been [aimed](Self::aim_at).
    #[doc(hidden)]
    fn prepare_reductions(&mut self, request: &Request) -> Offer {
        self.inner().map_or_else(Offer::default, |inner| inner.prepare_reductions(request))
    }

    /// Takes a step in `state` that can as well come at once after `last`, if there is one. Calling
    /// it again and again must come to an end.
    #[doc(hidden)]
    fn forced_step(&mut self, state: &mut [u8], last: Step) -> CallbackResult<bool> {
        self.inner().map_or(Ok(false), |inner| inner.forced_step(state, last))
    }

    /// Clears the flags of those `steps` that a stubborn set leaves out, and returns how many
    /// transitions it has looked at. They are all steps from `state`, which was expanded last.
    #[doc(hidden)]
    fn stubborn_set(
        &mut self,
        state: &[u8],
        steps: &[Step],
        chosen: &mut [bool],
    ) -> CallbackResult<u64> {
        self.inner().map_or(Ok(0), |inner| inner.stubborn_set(state, steps, chosen))
    }

    /// Runs a stateless model under one more schedule, or a few. `request` is the same at every
    /// call.
    #[doc(hidden)]
    fn run(&mut self, request: &RunRequest, allowance: &mut Allowance) -> CallbackResult<Runs> {
        self.inner().ok_or_else(|| missing("run"))?.run(request, allowance)
    }

    /// Says that a saved trace is about to be followed, so that a stateless model can run it.
    #[doc(hidden)]
    fn expect(&mut self, trace: &Trace, allowance: &mut Allowance) -> CallbackResult {
        self.inner().map_or(Ok(()), |inner| inner.expect(trace, allowance))
    }

    /// The names of the threads, if they are known only once the model has run.
    #[doc(hidden)]
    fn thread_names(&mut self) -> Option<Vec<String>> {
        self.inner()?.thread_names()
    }

    /// Says, before a search, which of `declaration.properties` it checks.
    fn aim_at(&mut self, properties: &[usize]) {
        self.inner().into_iter().for_each(|inner| inner.aim_at(properties));
    }

    /// Evaluates `declaration.heuristics[heuristic]`. Lower is closer, infinity ranks last and is
    /// never pruned, and NaN is an error.
    fn estimate(
        &mut self,
        heuristic: usize,
        state: &[u8],
        arrival: Arrival<'_>,
    ) -> CallbackResult<f64> {
        self.inner().ok_or_else(|| missing("estimate"))?.estimate(heuristic, state, arrival)
    }

    /// Pushes every thread of `state`, if the model [offers](crate::ThreadView::is_offered) that.
    fn threads(&mut self, state: &[u8], out: &mut Threads) -> CallbackResult {
        self.inner().ok_or_else(|| missing("threads"))?.threads(state, out)
    }

    /// Sets the flags of the [`actions`](Declaration::actions) that `steps`, which leave `state`,
    /// take. By default a step takes the one that its [`action`](Step::action) numbers.
    #[doc(hidden)]
    fn mark_actions(&mut self, state: &[u8], steps: &[Step], taken: &mut [bool]) -> CallbackResult {
        if let Some(inner) = self.inner() {
            return inner.mark_actions(state, steps, taken);
        }
        for step in steps {
            taken.get_mut(step.action() as usize).into_iter().for_each(|flag| *flag = true);
        }
        Ok(())
    }

    /// What a checkpoint must keep besides the states, if those hold ids of interned values.
    #[doc(hidden)]
    fn save_tables(&mut self) -> CallbackResult<Vec<u8>> {
        self.inner().map_or(Ok(Vec::new()), |inner| inner.save_tables())
    }

    /// Takes what [`save_tables`](Self::save_tables) gave, before any state of the checkpoint.
    #[doc(hidden)]
    fn load_tables(&mut self, saved: &[u8]) -> CallbackResult {
        self.inner().map_or(Ok(()), |inner| inner.load_tables(saved))
    }

    /// Appends a text for `state`, by default its bytes in hexadecimal. Saved traces name states
    /// by this text, so it should depend on what the state means and not on its layout.
    fn describe(&mut self, state: &[u8], text: &mut String) -> CallbackResult {
        match self.inner() {
            Some(inner) => inner.describe(state, text)?,
            None => describe_bytes(state, text),
        }
        Ok(())
    }

    /// Says more about a step of a trace, which left `before` and either reached a state or failed
    /// with a property. A printed trace then shows this in place of the whole state.
    fn annotate(
        &mut self,
        before: &[u8],
        step: Step,
        arrival: Result<&[u8], &str>,
    ) -> CallbackResult<Option<Annotation>> {
        self.inner().map_or(Ok(None), |inner| inner.annotate(before, step, arrival))
    }
}

fn missing(callback: &str) -> String {
    format!("the model does not implement `{callback}`")
}

/// The most numbers in an estimate that is a tuple.
pub const MAX_ESTIMATE_LEN: usize = 7;

/// How the search came to a state, for heuristics that depend on the path.
#[derive(Debug)]
#[non_exhaustive]
pub struct Arrival<'a> {
    /// The state before and the step from it; `None` for an initial state.
    pub from: Option<(&'a [u8], Step)>,
    /// The heuristic's own [`memo_len`](crate::Heuristic::memo_len) bytes. They hold what it left
    /// for the state before, or zeros, and what it leaves here goes to this state's successors.
    pub memo: &'a mut [u8],
    /// It starts empty. A heuristic whose estimate is a tuple returns the first number, and pushes
    /// the others here. Tuples are compared in order.
    pub tie_breakers: &'a mut Vec<f64>,
}
