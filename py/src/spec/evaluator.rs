//! Answers for the user's functions from the step cache, and has Python run them where it cannot.

mod effects;
pub mod repetition;

use std::sync::Arc;

use foldhash::HashMap;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use tiebreak::CallbackResult;
use tiebreak::internal::{Allowance, StepCache, Tree};

use super::context::{Choice, Context, Stop};
use super::definition::Shared;
use super::interpreter::{Outcome, Role, interpret, run_of};
use super::layout::{Kind, Layout, Span};
use super::packed::{Translator, Update, locate, span_of};
use super::packer::{Packer, is_whole, members};
use super::paths::Access;
use super::run::Run;
use super::step_key::StepKey;
use super::value::{Value, keys_among, tag};
use crate::errors::in_callback;
use crate::set_order::Order;

/// The cache is right only for functions of the state, so some runs are repeated and compared: the
/// first misses of each function, the first hits of each worker, and a leaf's hit number 16, 256
/// and so on.
const MISSES_REPEATED: u32 = 16;
const HITS_REPEATED: u32 = 2000;

/// A call that has missed this often, and seldom hits, keeps few of its runs.
const MISSES_ALWAYS_KEPT: u64 = 4096;

/// An outcome in terms of a state's bits.
enum Translation {
    None,
    Update(Update),
    Keys(Box<[Access]>),
    /// The action has read only these few bits, and their content disables it.
    Guard(Span, u64),
}

pub struct Leaf {
    pub outcome: Outcome,
    translation: Translation,
    hits: u32,
}

/// How the loaded state is read.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bits,
    /// It does not fit the layout.
    Values,
    /// Nothing is cached for it.
    Uncached,
}

/// A function, with the choices that it has made so far. The first calls are those with none.
#[derive(Default)]
struct Call {
    /// For each `Form`.
    trees: [Tree; 3],
    code: u32,
    /// The number of its steps that change the state, and that of those that do not. 0 until
    /// needed.
    actions: [u32; 2],
    hits: u64,
    misses: u64,
    last_choice: Option<(u32, Choice)>,
}

/// One worker's cache. Calls keep their numbers until it is cleared, and leaves until `recycle`.
pub struct Evaluator {
    pub shared: Arc<Shared>,
    /// It is lent to the thread while Python runs.
    context: Option<Box<Context>>,
    pub packer: Packer,
    translator: Translator,
    pub cache: StepCache<Leaf>,
    calls: Vec<Call>,
    children: HashMap<(u32, Choice), u32>,
    /// For each function, the bits that it reads first, and a bit for each content that disables
    /// it.
    guards: Vec<(Span, u64)>,
    /// Leaves that are in no tree. The first `lent` are in use.
    loose: Vec<u32>,
    lent: usize,
    /// The loaded state or pair, and a spare word. The run has its values once they were needed.
    words: Vec<u64>,
    form: Form,
    /// For each function, by whether a run saw a whole set and whether it was disabled.
    misses_seen: Vec<[[u32; 2]; 2]>,
    hits_to_repeat: u32,
    /// A state, and the actions whose effects in it were the same in another order.
    compared: (Vec<Value>, Vec<(u32, Option<Order>)>),
    /// How often Python has run.
    pub runs: u64,
    leaf_bytes: usize,
    /// Its share of the values that all workers have made.
    value_bytes: usize,
    pub allowance: Allowance,
}

impl Evaluator {
    pub fn new(shared: Arc<Shared>, layout: Arc<Layout>) -> Self {
        let count = shared.definition.codes.len();
        let (translator, cache, children, loose, lent, words) = Default::default();
        let (runs, leaf_bytes, value_bytes, allowance) = Default::default();
        Self {
            context: Some(Context::new(Run::new(shared.clone()))),
            packer: Packer::new(shared.clone(), layout),
            shared,
            translator,
            cache,
            calls: (0..count as u32).map(|code| Call { code, ..Call::default() }).collect(),
            children,
            loose,
            lent,
            words,
            form: Form::Uncached,
            misses_seen: vec![Default::default(); count],
            guards: vec![(Span { start: 0, len: 1 }, 0); count],
            hits_to_repeat: HITS_REPEATED,
            compared: Default::default(),
            runs,
            leaf_bytes,
            value_bytes,
            allowance,
        }
    }

    /// Frees all that it has learnt.
    pub fn clear(&mut self) {
        let empty = Self {
            allowance: std::mem::take(&mut self.allowance),
            misses_seen: std::mem::take(&mut self.misses_seen),
            hits_to_repeat: 0,
            runs: self.runs,
            value_bytes: self.value_bytes,
            ..Self::new(self.shared.clone(), self.packer.layout.clone())
        };
        Python::attach(|_| *self = empty);
    }

    /// Says that no leaf is in use any more.
    #[inline(always)]
    pub fn recycle(&mut self) {
        self.lent = 0;
    }

    /// Charges the search for its own memory, for new values and for `more`, and looks at the
    /// clock.
    pub fn count_memory(&mut self, more: usize) -> CallbackResult {
        self.value_bytes += self.shared.values.take_growth();
        let bytes = (self.bytes() + self.value_bytes + more).next_multiple_of(1 << 16);
        Ok(self.allowance.poll().and_then(|()| self.allowance.hold(bytes))?)
    }

    pub fn bytes(&mut self) -> usize {
        let calls = (size_of::<Call>() + 48) * self.calls.capacity();
        let tables = self.packer.bytes() + self.translator.bytes() + self.run().bytes();
        self.cache.bytes() + self.leaf_bytes + calls + tables
    }

    #[inline(always)]
    pub fn run(&mut self) -> &mut Run {
        run_of(&mut self.context)
    }

    pub fn variables(&mut self, state: impl Iterator<Item = u64>) -> CallbackResult<Vec<Value>> {
        let mut variables = Vec::with_capacity(self.shared.width());
        self.packer.unpack(&Vec::from_iter(state.chain([0])), &mut variables).map(|()| variables)
    }

    /// The variables of a state, by name.
    pub fn dict_of<'py>(
        &mut self,
        py: Python<'py>,
        state: &[u64],
    ) -> CallbackResult<Bound<'py, PyDict>> {
        let variables = self.variables(state.iter().copied())?;
        Ok(self.run().objects.dict_of(py, &variables)?)
    }

    /// Makes it answer for a state, or for a pair of states.
    #[inline(always)]
    pub fn load(&mut self, words: impl Iterator<Item = u64>) -> CallbackResult {
        self.words.clear();
        words.for_each(|word| self.words.push(word));
        self.words.push(0);
        self.run().state.clear();
        self.form = Form::Bits;
        let is_packed =
            !is_whole(&self.words) && !is_whole(&self.words[self.packer.layout.words()..]);
        if is_packed && self.shared.definition.has_cache { Ok(()) } else { self.load_whole() }
    }

    #[inline(never)]
    fn load_whole(&mut self) -> CallbackResult {
        self.unpack()?;
        self.choose_form();
        Ok(())
    }

    /// As `load`, for a state that is not worth packing.
    pub fn load_values(&mut self, variables: &[Value]) {
        variables.clone_into(&mut self.run().state);
        self.choose_form();
    }

    fn choose_form(&mut self) {
        let is_tree = self.run().state.iter().all(|value| value.tag != tag::OPAQUE);
        self.form =
            if is_tree && self.shared.definition.has_cache { Form::Values } else { Form::Uncached };
    }

    fn unpack(&mut self) -> CallbackResult {
        let (state, len) = (&mut run_of(&mut self.context).state, self.packer.layout.words());
        for first in (0..if state.is_empty() { self.words.len() - 1 } else { 0 }).step_by(len) {
            self.packer.unpack(&self.words[first..], state)?;
        }
        Ok(())
    }

    /// Appends the state that a leaf's writes lead to from the loaded one, and says whether that is
    /// the same.
    #[inline(always)]
    pub fn apply(&mut self, leaf: u32, out: &mut Vec<u64>) -> CallbackResult<bool> {
        let (first, len) = (out.len(), self.words.len() - 1);
        self.words[..len].iter().for_each(|&word| out.push(word));
        let (states, patcher) =
            ((&*self.words, &mut out[first..]), &run_of(&mut self.context).patcher);
        let fits = match &self.cache.leaf(leaf).translation {
            Translation::Update(own) => {
                self.translator.apply(own, states, patcher, &mut self.packer)
            }
            _ => None,
        };
        if fits.is_none() {
            out.truncate(first);
            self.apply_to_values(leaf, out)?;
        }
        Ok(out[first..].iter().zip(&self.words).fold(0, |all, (new, old)| all | new ^ old) == 0)
    }

    #[inline(never)]
    fn apply_to_values(&mut self, leaf: u32, out: &mut Vec<u64>) -> CallbackResult {
        self.unpack()?;
        let next = run_of(&mut self.context).after(match &self.cache.leaf(leaf).outcome {
            Outcome::Writes(writes) => writes,
            _ => &[],
        });
        self.packer.pack(&next, out);
        Ok(())
    }

    /// Appends the calls that go on from one whose leaf has come to a choice, the first last.
    #[inline(never)]
    pub fn branch(&mut self, call: u32, leaf: u32, out: &mut Vec<u32>) -> CallbackResult {
        let Self { cache, children, calls, packer, words, context, .. } = self;
        let mut add = |choice: Choice| {
            out.push(*children.entry((call, choice)).or_insert_with(|| {
                let (code, last_choice) = (calls[call as usize].code, Some((call, choice)));
                calls.push(Call { code, last_choice, ..Call::default() });
                calls.len() as u32 - 1
            }));
        };
        let keyed = match cache.leaf(leaf) {
            Leaf { translation: Translation::Keys(path), .. } => {
                let (field, span, rest) = locate(packer, path).ok_or(GONE)?;
                let start = match field.kind {
                    Kind::Split(model, _) => Some(model),
                    Kind::Single(dictionary) => packer.value(dictionary, span.read(words) as u32),
                    Kind::Members(_, dictionary) => {
                        let own = &packer.layout.dictionaries[dictionary];
                        members(span, words)
                            .for_each(|code| add(Choice { value: own.value(code), nth: 0 }));
                        return Ok(());
                    }
                };
                rest.iter()
                    .fold(start, |value, access| Some(value?.items[access.position(value?).ok()?]))
            }
            Leaf { outcome: Outcome::Stopped(Stop::Keys(path)), .. } => {
                let Run { paths, state, .. } = run_of(context);
                paths.resolve(*path, state).ok()
            }
            Leaf { outcome: Outcome::Stopped(Stop::Options(options)), .. } => {
                options.iter().rev().copied().for_each(add);
                return Ok(());
            }
            _ => None,
        };
        const GONE: &str = "the options of a choice are gone";
        let keyed = keyed.ok_or(GONE)?;
        keys_among(keyed.tag, &keyed.items)
            .for_each(|key| add(Choice { value: Some(key), nth: 0 }));
        Ok(())
    }

    #[inline(always)]
    pub fn code_of(&self, call: u32) -> u32 {
        self.calls[call as usize].code
    }

    /// Appends the `codes` that no guard is known to disable, the first last. Most actions are
    /// disabled in most states, and this finds that out without a branch that the processor could
    /// mispredict.
    #[inline(always)]
    pub fn push_unguarded(&self, codes: &[u32], out: &mut Vec<u32>) {
        let mut len = out.len();
        out.extend(codes.iter().rev());
        if self.form == Form::Bits {
            for &code in codes.iter().rev() {
                let (span, disabling) = self.guards[code as usize];
                out[len] = code;
                len += (!disabling >> span.read(&self.words) & 1) as usize;
            }
            out.truncate(len);
        }
    }

    /// The last comes first.
    fn choices(&self, call: u32) -> Vec<Choice> {
        let before = |call: u32| self.calls[call as usize].last_choice;
        std::iter::successors(before(call), |last| before(last.0)).map(|each| each.1).collect()
    }

    /// The number of a call's steps, which is the same for all workers.
    #[inline(always)]
    pub fn action(&mut self, call: u32, stutters: bool) -> u32 {
        if self.calls[call as usize].actions[usize::from(stutters)] == 0 {
            let choices = Vec::from_iter(self.choices(call).into_iter().rev());
            let key = StepKey { code: self.calls[call as usize].code, stutters, choices };
            self.calls[call as usize].actions[usize::from(stutters)] = key.number(&self.shared);
        }
        self.calls[call as usize].actions[usize::from(stutters)]
    }

    #[inline(always)]
    pub fn holds(&mut self, code: u32) -> CallbackResult<bool> {
        let lent = self.lent;
        let leaf = self.leaf(code, Role::Predicate)?;
        self.lent = lent;
        Ok(matches!(self.cache.leaf(leaf).outcome, Outcome::Truth(true)))
    }

    /// The leaf of a call in the loaded state.
    #[inline(always)]
    pub fn leaf(&mut self, call: u32, role: Role) -> CallbackResult<u32> {
        let Self { cache, translator, words, packer, .. } = self;
        let own = &mut self.calls[call as usize];
        let found = match self.form {
            Form::Bits => cache.find(
                own.trees[0],
                #[inline(always)]
                |slot| translator.answer(slot, words, packer),
            ),
            form => find_by_values(cache, own.trees[form as usize], run_of(&mut self.context)),
        };
        let Some(number) = found else { return self.miss(call, role) };
        let hits = &mut cache.leaf_mut(number).hits;
        (*hits, own.hits) = (hits.wrapping_add(1), own.hits + 1);
        if self.hits_to_repeat > 0 || *hits & hits.wrapping_sub(1) == 0 && *hits & 0x1111_1110 != 0
        {
            self.hits_to_repeat = self.hits_to_repeat.saturating_sub(1);
            self.repeat(call, role, number)?;
        }
        Ok(number)
    }

    #[inline(never)]
    fn miss(&mut self, call: u32, role: Role) -> CallbackResult<u32> {
        self.allowance.poll()?;
        let sets = self.run().objects.sets_made;
        let outcome = self.interpret(call, role)?;
        let has_sets = self.run().objects.sets_made > sets;
        let is_disabled = outcome == Outcome::Stopped(Stop::Disabled);
        let Run { paths, patcher, reads, .. } = run_of(&mut self.context);
        let translation = match (&outcome, self.form) {
            (Outcome::Writes(writes), Form::Bits) => {
                let update = self.translator.update(writes, patcher, &mut self.packer);
                update.map_or(Translation::None, Translation::Update)
            }
            (&Outcome::Stopped(Stop::Keys(path)), Form::Bits) => {
                Translation::Keys(paths.accesses(path).into())
            }
            _ => Translation::None,
        };
        let (mut leaf, own) =
            (Leaf { outcome, translation, hits: 0 }, &mut self.calls[call as usize]);
        own.misses += 1;
        // It keeps a few all the same, in case they begin to pay.
        let pays = own.misses < MISSES_ALWAYS_KEPT + 8 * own.hits || own.misses.is_multiple_of(32);
        let (code, tree) = (own.code, &mut own.trees[self.form as usize]);
        let number = if pays && self.form != Form::Uncached {
            self.leaf_bytes += leaf.bytes();
            let in_bits = (self.form == Form::Bits)
                .then(|| self.translator.reads((reads, paths), &self.words, &mut self.packer));
            if let (Some(&[(slot, content)]), Outcome::Stopped(Stop::Disabled)) =
                (in_bits.as_deref(), &leaf.outcome)
                && let Some(span) = span_of(slot).filter(|span| 1 << span.len.min(8) <= u64::BITS)
            {
                leaf.translation = Translation::Guard(span, content);
            }
            self.cache.insert(tree, in_bits.as_ref().unwrap_or(reads), leaf)
        } else {
            match self.loose.get(self.lent) {
                Some(&number) => *self.cache.leaf_mut(number) = leaf,
                None => self.loose.push(self.cache.insert(&mut Tree::default(), &[], leaf)),
            }
            self.lent += 1;
            self.loose[self.lent - 1]
        };
        let seen =
            &mut self.misses_seen[code as usize][usize::from(has_sets)][usize::from(is_disabled)];
        *seen = seen.wrapping_add(1);
        let is_sampled = *seen <= MISSES_REPEATED;
        if role != Role::Heuristic {
            self.test_orders(call, role, number)?;
        }
        if is_sampled {
            self.repeat(call, role, number)?;
        }
        Ok(number)
    }

    fn interpret(&mut self, call: u32, role: Role) -> CallbackResult<Outcome> {
        self.interpret_with(self.code_of(call), self.choices(call), role)
    }

    /// The last of the `choices` comes first.
    fn interpret_with(
        &mut self,
        code: u32,
        choices: Vec<Choice>,
        role: Role,
    ) -> CallbackResult<Outcome> {
        self.unpack()?;
        self.runs += 1;
        if let Some(context) = &mut self.context {
            context.choices = matches!(role, Role::Action | Role::Initial).then_some(choices);
        }
        let code = &self.shared.definition.codes[code as usize];
        in_callback(|py| interpret(py, &self.shared, &mut self.context, (code, role)))
    }
}

#[inline(never)]
fn find_by_values(cache: &StepCache<Leaf>, tree: Tree, run: &Run) -> Option<u32> {
    cache.find(tree, |slot| run.paths.answer(slot, &run.state))
}

impl Leaf {
    /// What it points to.
    fn bytes(&self) -> usize {
        let translation = match &self.translation {
            Translation::Update(update) => update.bytes(),
            Translation::Keys(path) => size_of_val(&**path),
            Translation::None | Translation::Guard(..) => 0,
        };
        translation
            + match &self.outcome {
                Outcome::Stopped(Stop::Options(options)) => size_of_val(&**options) + 16,
                Outcome::Writes(writes) => size_of_val(&**writes) + 16,
                Outcome::Fails(failure) => failure.cause.len() + 200,
                _ => 0,
            }
    }
}
