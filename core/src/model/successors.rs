//! The buffer that a model writes its steps to, and that the store reads as a *batch*.
//!
//! A batch can hold the successors of several *parents*, one after another. The engine calls
//! `begin` before each parent and `end` after it. `push` is the hottest function of a search, so it
//! makes one test and copies the state. All else happens in `push_slowly`: growing, checking costs
//! and lengths, and polling the budgets.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::Range;

use super::declaration::MAX_STATE_LEN;
use crate::base::{Account, CallbackResult, Fault, Lease, Reason, Step, StopToken, short};

/// How many steps a callback may push between two looks at the budgets.
const STRIDE: usize = 16;

/// Under `max_states`, a state may have this many steps, or `max_states` if that is more. Without
/// such a limit, a callback that gave steps for ever would never be stopped: `max_states` counts
/// stored states, and none are stored until the callback returns.
pub(crate) const STEPS_ALWAYS_ALLOWED: u64 = 1 << 22;

/// A length that no slice has.
const VARIABLE: usize = usize::MAX;

/// A step that has no successor.
#[derive(Clone)]
pub(crate) struct FailingStep {
    pub step: Step,
    pub property: String,
    pub label: String,
}

/// What decides first in the order of a parent's steps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SortKey {
    Label,
    State,
}

/// Receives the steps that leave one state.
///
/// When [`push`](Self::push) or [`fail`](Self::fail) returns `false`, a budget has run out or the
/// step was refused. The callback should return; whatever else it pushes is ignored.
pub struct Successors {
    /// The length of every state, or [`VARIABLE`].
    fixed_len: usize,
    pub(super) bytes: Vec<u8>,
    pub(super) steps: Vec<Step>,
    /// Where each state ends in `bytes`, if lengths vary.
    pub(super) ends: Vec<usize>,
    /// How many steps both vectors have room for, if the length is fixed.
    capacity: usize,
    /// While there are fewer steps than this, `push` may take its fast path: there is room, and no
    /// budget is due to be polled.
    checkpoint: usize,
    /// The first step of the current parent. The fields below are about that parent alone.
    first: usize,
    pub(super) failing: Vec<FailingStep>,
    /// The successors' labels, counted from `first`. It is shorter if the last steps have none.
    pub(super) labels: Vec<String>,
    last_step_failed: bool,
    labelled: bool,
    pub(super) sorted: Option<SortKey>,
    fault: Option<Fault>,
    /// Why no proof may be claimed. It outlasts the parent.
    pub(crate) gap: Option<Box<(Reason, String)>>,
    /// The steps that were ruled out, if anyone wants them.
    discarded: Option<Vec<Step>>,
    pub(super) max_steps: usize,
    /// The search's `max_states`, for an [`Allowance`](crate::internal::Allowance).
    pub(crate) max_states: u64,
    /// Runs in every push, before the state is copied.
    pub(super) pause: Option<Box<dyn Fn() + Send>>,
    pub(super) stop: StopToken,
    pub(super) lease: Lease,
    /// Pays for the strings in `failing` and `labels`.
    texts: Lease,
    text_bytes: usize,
}

impl Successors {
    /// Adds a step to `state`, which is copied. Returns whether to go on.
    #[inline(always)]
    pub fn push(&mut self, step: Step, state: &[u8]) -> bool {
        let count = self.steps.len();
        // As bits, a negative, infinite or NaN cost is at least infinity, so one comparison finds
        // them all. So is minus zero, which the slow path then accepts.
        let plain_cost = step.cost.to_bits() < f64::INFINITY.to_bits();
        if count >= self.checkpoint || state.len() != self.fixed_len || !plain_cost {
            return self.push_slowly(step.action, step.thread, step.cost, state);
        }
        self.last_step_failed = false;
        // SAFETY: below the checkpoint, both vectors have room for one more step of `fixed_len`.
        unsafe {
            self.steps.as_mut_ptr().add(count).write(step);
            self.steps.set_len(count + 1);
            let end = self.bytes.len();
            self.bytes.set_len(end + state.len());
            short::copy_to(state, self.bytes.as_mut_ptr().add(end))
        }
    }

    /// Adds a step that violates `property` and has no successor, such as a failed assertion.
    /// Returns whether to go on.
    pub fn fail(&mut self, step: Step, property: &str) -> bool {
        self.attempt(|out| {
            out.admit(step)?;
            if property.is_empty() {
                return Err(Fault::broke("gave a failing step that names no property"));
            }
            out.pay_for_text(property)?;
            let failing = FailingStep { step, property: property.into(), label: String::new() };
            out.lease.push(&mut out.failing, failing)?;
            out.last_step_failed = true;
            Ok(())
        })
    }

    /// Tells of a step that could be taken, but whose run does not count, as after a false
    /// assumption. A run does not end in a state that has one, and fairness may force it.
    #[doc(hidden)]
    pub fn discard(&mut self, step: Step) {
        self.discarded.iter_mut().for_each(|discarded| discarded.push(step));
    }

    /// Says that the real system has runs which these steps leave out. A search that finds nothing
    /// then ends for this reason, with `note`, and claims no proof.
    #[doc(hidden)]
    pub fn rule_out_proof(&mut self, reason: Reason, note: impl FnOnce() -> String) {
        if self.gap.as_ref().is_none_or(|gap| (reason as usize) > gap.0 as usize) {
            self.gap = Some(Box::new((reason, note())));
        }
    }

    /// Whether the budgets still allow work, for a callback that may go long without a step.
    pub fn may_go_on(&mut self) -> bool {
        self.attempt(|out| Ok(out.stop.poll()?))
    }

    /// Lets compiled code write steps straight into the batch.
    ///
    /// `write` is given room for states of `state_len` bytes, room for their steps, and how many
    /// of each fit. It returns how many it wrote, or `None` to drop them. The room does not grow:
    /// when this returns `false`, nothing was added, and the model should [`push`](Self::push).
    ///
    /// # Safety
    /// `write` must stay inside the room, and initialise all that it counts, with valid costs.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn write_in_place(
        &mut self,
        state_len: usize,
        write: impl FnOnce(*mut u8, *mut Step, usize) -> Option<usize>,
    ) -> bool {
        if self.labelled || self.fault.is_some() || state_len != self.fixed_len {
            return false;
        }
        let (count, end) = (self.steps.len(), self.bytes.len());
        let room = self.capacity.saturating_sub(count).min(self.max_steps);
        let states = self.bytes.spare_capacity_mut().as_mut_ptr().cast();
        let steps = self.steps.spare_capacity_mut().as_mut_ptr().cast();
        let Some(written) = write(states, steps, room) else { return false };
        // SAFETY: `capacity` counts whole steps in both vectors, and the caller filled these.
        unsafe {
            self.steps.set_len(count + written);
            self.bytes.set_len(end + written * state_len);
        }
        self.last_step_failed &= written == 0;
        true
    }

    /// Refuses a step that an adapter could not convert, and fails the callback. `how` says what
    /// the callback did, as in "gave a null state". Returns `false`.
    #[cold]
    pub fn reject(&mut self, how: &str) -> bool {
        self.attempt(|_| Err(Fault::broke(how)))
    }

    /// Whether labels are wanted now. Mostly they are not: only to make a trace, or to sort.
    #[inline]
    pub fn wants_labels(&self) -> bool {
        self.labelled
    }

    /// Names the step that was added last. `label` is formatted only if it is wanted.
    #[inline]
    pub fn label(&mut self, label: impl Display) {
        if self.labelled {
            self.attempt(|out| out.label_last(label.to_string()));
        }
    }

    /// Names all steps added for this state, if labels are wanted.
    ///
    /// # Errors
    /// Those of `label`.
    pub fn label_all(
        &mut self,
        mut label: impl FnMut(Step) -> CallbackResult<String>,
    ) -> CallbackResult {
        if !self.labelled {
            return Ok(());
        }
        for position in self.current() {
            let text = label(self.steps[position])?;
            if !self.attempt(|out| Ok(out.stop.poll()?).and(out.set_label(position, text))) {
                return Ok(());
            }
        }
        for index in 0..self.failing.len() {
            self.failing[index].label = label(self.failing[index].step)?;
        }
        Ok(())
    }

    /// Has this state's steps sorted by label, then by the successor's bytes. Call it before
    /// adding any. It makes seeds repeat where the model's own order does not.
    pub fn sort(&mut self) {
        self.labelled = true;
        self.sorted = Some(SortKey::Label);
    }

    /// As [`sort`](Self::sort), but by the successor's bytes, so that no labels need be made. If
    /// both are called, the order is that of `sort`.
    pub fn sort_by_state(&mut self) {
        self.sorted.get_or_insert(SortKey::State);
    }

    #[inline(never)]
    fn push_slowly(&mut self, action: u32, thread: u32, cost: f64, state: &[u8]) -> bool {
        // The step comes in parts so that the fast path can keep it in registers.
        let step = Step { action, thread, cost };
        self.attempt(|out| {
            out.admit(step)?;
            out.pause.iter().for_each(|pause| pause());
            let len = state.len();
            match out.state_len() {
                Some(declared) if declared != len => {
                    let sizes = format!("of {len} bytes, but the model declares {declared}");
                    return Err(Fault::broke(format!("gave a state {sizes}")));
                }
                None if len > MAX_STATE_LEN => {
                    let sizes = format!("of {len} bytes, but the limit is {MAX_STATE_LEN}");
                    return Err(Fault::broke(format!("gave a state {sizes}")));
                }
                Some(_) => {}
                None => out.lease.push(&mut out.ends, out.bytes.len() + len)?,
            }
            out.lease.reserve(&mut out.bytes, len)?;
            out.lease.push(&mut out.steps, step)?;
            out.bytes.extend_from_slice(state);
            out.last_step_failed = false;
            let room = out.bytes.capacity().checked_div(out.state_len().unwrap_or(0));
            // A pause must run in every push, so it leaves the fast path no room.
            let room = if out.pause.is_some() { Some(0) } else { room };
            out.capacity = room.unwrap_or(usize::MAX).min(out.steps.capacity());
            out.set_checkpoint();
            Ok(())
        })
    }

    /// Makes a change unless there is a fault already, and records any fault of its own. Returns
    /// whether the callback should go on.
    pub(super) fn attempt(&mut self, change: impl FnOnce(&mut Self) -> Result<(), Fault>) -> bool {
        if self.fault.is_none()
            && let Err(fault) = change(self)
        {
            self.fault = Some(fault);
            self.checkpoint = 0;
        }
        self.fault.is_none()
    }

    /// Checks a step's cost, the limit on steps, and in a long list also the clock.
    fn admit(&mut self, step: Step) -> Result<(), Fault> {
        if !step.has_valid_cost() {
            let rule = "a cost must be finite and not negative";
            return Err(Fault::broke(format!("gave a step of cost {}: {rule}", step.cost)));
        }
        let count = self.current().len() + self.failing.len();
        if count >= self.max_steps {
            return Err(Reason::MaxStates.into());
        }
        if count >= STRIDE {
            self.stop.poll()?;
        }
        Ok(())
    }

    #[inline]
    fn set_checkpoint(&mut self) {
        self.checkpoint = self.capacity.min(self.steps.len() + STRIDE);
    }

    #[inline(never)]
    fn forget_texts(&mut self) {
        self.failing.clear();
        self.labels.clear();
        self.text_bytes = 0;
    }

    fn label_last(&mut self, text: String) -> Result<(), Fault> {
        match (self.last_step_failed, self.current().last()) {
            (true, _) => {
                self.pay_for_text(&text)?;
                self.failing.last_mut().into_iter().for_each(|last| last.label.clone_from(&text));
                Ok(())
            }
            (false, Some(position)) => self.set_label(position, text),
            (false, None) => Err(Fault::broke("gave a label before any step")),
        }
    }

    fn set_label(&mut self, position: usize, text: String) -> Result<(), Fault> {
        self.pay_for_text(&text)?;
        while self.labels.len() <= position - self.first {
            self.lease.push(&mut self.labels, String::new())?;
        }
        self.labels[position - self.first] = text;
        Ok(())
    }

    /// Charges a label to the budget. The charge doubles when it grows, so that the budget's lock
    /// is rarely taken.
    fn pay_for_text(&mut self, text: &str) -> Result<(), Reason> {
        const ALLOCATOR_OVERHEAD: usize = 32;
        self.text_bytes += text.len() + ALLOCATOR_OVERHEAD;
        if self.text_bytes > self.texts.bytes() {
            self.texts.grow(self.text_bytes)?;
        }
        Ok(())
    }
}

/// The engine's side.
impl Successors {
    pub(crate) fn new(state_len: Option<usize>, stop: &StopToken, account: &Account) -> Self {
        Self {
            fixed_len: state_len.unwrap_or(VARIABLE),
            bytes: Vec::new(),
            steps: Vec::new(),
            ends: Vec::new(),
            capacity: 0,
            checkpoint: 0,
            first: 0,
            failing: Vec::new(),
            labels: Vec::new(),
            last_step_failed: false,
            labelled: false,
            sorted: None,
            fault: None,
            gap: None,
            discarded: None,
            max_steps: usize::MAX,
            max_states: u64::MAX,
            pause: None,
            stop: stop.clone(),
            lease: account.lease(),
            texts: account.lease(),
            text_bytes: 0,
        }
    }

    pub(crate) fn stop_token(&self) -> StopToken {
        self.stop.clone()
    }

    /// Whether `expand` gives the steps of the current parent, in any order and any number of
    /// times. States are compared by their `key`. It is true if a budget cuts either short.
    #[doc(hidden)]
    pub fn are_given_by(
        &mut self,
        expand: impl FnOnce(&mut Self) -> CallbackResult,
        mut key: impl FnMut(&[u8]) -> CallbackResult<Vec<u8>>,
    ) -> CallbackResult<bool> {
        let mut again = Self::new(self.state_len(), &self.stop, &Account::unlimited());
        again.limit_to_repeating(self.current().len() + self.failing.len());
        again.begin(false);
        if self.fault.is_none() {
            expand(&mut again)?;
        }
        let is_cut_short = self.fault.is_some() || self.stop.poll().is_err();
        let mut steps = |all: &Self| -> CallbackResult<BTreeSet<u64>> {
            let failing = all.marks().skip(all.current().len()).map(Ok);
            all.current()
                .map(|at| Ok(mark(all.step(at), &key(all.state(at))?)))
                .chain(failing)
                .collect()
        };
        Ok(is_cut_short || steps(self)? == steps(&again)?)
    }

    /// Stops with [`Reason::MaxStates`] at a state that has more steps than this.
    pub(crate) fn limit_steps(&mut self, max_steps: usize) {
        self.max_steps = max_steps;
    }

    /// For asking again about a state that had so many steps. A layer may have been given more
    /// than it passed on, so the limit only stops a callback that has become endless.
    pub(crate) fn limit_to_repeating(&mut self, steps: usize) {
        self.limit_steps(2 * steps + (1 << 16));
    }

    /// Has every push call `pause` before it reads the state.
    pub(crate) fn pause_in_push(&mut self, pause: Box<dyn Fn() + Send>) {
        self.pause = Some(pause);
    }

    /// A hash of each of the current parent's steps, with where it leads.
    pub(crate) fn marks(&self) -> impl Iterator<Item = u64> {
        let failing = self.failing.iter().map(|each| mark(each.step, each.property.as_bytes()));
        self.current().map(move |at| mark(self.step(at), self.state(at))).chain(failing)
    }

    /// Forgets the steps that were discarded so far, and keeps those from now on.
    #[inline]
    pub(crate) fn keep_discarded(&mut self) {
        self.discarded.get_or_insert_default().clear();
    }

    /// The current parent's steps that fail or are discarded.
    #[inline]
    pub(crate) fn steps_without_successors(&self) -> impl Iterator<Item = Step> {
        self.failing
            .iter()
            .map(|failing| failing.step)
            .chain(self.discarded.iter().flatten().copied())
    }

    pub(crate) fn take_failing(&mut self) -> Vec<FailingStep> {
        std::mem::take(&mut self.failing)
    }

    /// Whether the current parent has no step at all, not even a failing one.
    pub(crate) fn is_dead_end(&self) -> bool {
        self.current().is_empty() && self.failing.is_empty()
    }

    /// Starts on another parent, keeping the successors of those before.
    #[inline(always)]
    pub(crate) fn begin(&mut self, labelled: bool) {
        self.first = self.steps.len();
        if self.labelled || !self.failing.is_empty() {
            self.forget_texts();
        }
        (self.labelled, self.sorted, self.last_step_failed) = (labelled, None, false);
        self.set_checkpoint();
    }

    /// Ends the parent, and says what went wrong while its steps came in.
    #[inline]
    pub(crate) fn end(&mut self) -> Result<(), Fault> {
        if self.fault.is_none() && self.sorted.is_none() { Ok(()) } else { self.end_slowly() }
    }

    #[inline(never)]
    fn end_slowly(&mut self) -> Result<(), Fault> {
        self.fault.take().map_or_else(|| Ok(self.sort_current()?), Err)
    }

    #[inline]
    pub(crate) fn truncate(&mut self, len: usize) {
        if len < self.steps.len() {
            self.bytes.truncate(self.span(len).start);
            self.steps.truncate(len);
        }
        self.ends.truncate(len);
        self.first = self.first.min(len);
        self.checkpoint = 0;
    }

    /// Drops all successors but one.
    pub(crate) fn keep_only(&mut self, position: usize) {
        let (span, step) = (self.span(position), self.steps[position]);
        self.bytes.copy_within(span.clone(), 0);
        self.bytes.truncate(span.len());
        self.steps.truncate(1);
        self.steps[0] = step;
        self.truncate(1);
        self.ends.fill(span.len());
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.steps.len()
    }

    /// All states, end to end.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The positions of the current parent's successors.
    #[inline]
    pub(crate) fn current(&self) -> Range<usize> {
        self.first..self.steps.len()
    }

    #[inline(always)]
    pub(crate) fn state(&self, position: usize) -> &[u8] {
        match self.state_len() {
            Some(len) => &self.bytes[position * len..][..len],
            None => &self.bytes[self.span(position)],
        }
    }

    #[inline]
    pub(crate) fn step(&self, position: usize) -> Step {
        self.steps[position]
    }

    pub(crate) fn label_at(&self, position: usize) -> &str {
        self.labels.get(position - self.first).map_or("", String::as_str)
    }

    #[inline]
    pub(crate) fn failing(&self) -> &[FailingStep] {
        &self.failing
    }

    #[inline]
    pub(super) fn state_len(&self) -> Option<usize> {
        (self.fixed_len != VARIABLE).then_some(self.fixed_len)
    }

    #[inline]
    pub(super) fn span(&self, position: usize) -> Range<usize> {
        match self.state_len() {
            Some(len) => position * len..(position + 1) * len,
            None if position == 0 => 0..self.ends[0],
            None => self.ends[position - 1]..self.ends[position],
        }
    }
}

fn mark(step: Step, bytes: &[u8]) -> u64 {
    step.hash_with(bytes) ^ step.cost().to_bits()
}
