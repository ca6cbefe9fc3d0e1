//! The layer that makes one state stand for many.
//!
//! Each successor first takes the model's *forced steps*, such as the rest of a region under a lock,
//! and is then replaced by its representative. A path through such states is no run of the model, so it
//! is *lifted* to one before anyone sees it.

use std::collections::BTreeMap;

use super::representative::{Sampler, represent};
use crate::base::{Account, CallbackResult, Fault, Packed, StopToken, guard};
use crate::model::{Declaration, Model, Offer, Request, Successors, Worker, enter};

pub(crate) struct Reduced<'m> {
    pub model: &'m dyn Model,
    checked: Vec<usize>,
    request: Request,
    offer: Offer,
}

impl<'m> Reduced<'m> {
    pub fn new(model: &'m dyn Model, checked: &[usize], request: Request, offer: Offer) -> Self {
        Self { model, checked: checked.into(), request, offer }
    }

    fn changes_states(&self) -> bool {
        self.offer.representative || self.offer.regions
    }

    fn layered_worker(&self) -> CallbackResult<ReducedWorker<'_>> {
        let mut inner = self.model.worker()?;
        inner.aim_at(&self.checked);
        inner.prepare_reductions(&self.request);
        let declaration = self.model.declaration();
        let sampler = (!declaration.structure.is_analysed).then(|| Sampler::new(&self.checked));
        Ok(ReducedWorker { inner, declaration, offer: self.offer, sampler, scratch: Vec::new() })
    }

    /// The run of the model that a path of this layer stands for.
    pub fn lift(&self, path: Packed, stop: &StopToken) -> Result<Packed, Fault> {
        if !self.changes_states() {
            return Ok(path);
        }
        let mut worker = guard(|| self.layered_worker())?;
        let mut steps = Successors::new(worker.declaration.state_len, stop, &Account::unlimited());
        enter(self.model, || {
            let mut run = Packed::new(&Account::unlimited());
            for wanted in path.iter() {
                steps.truncate(0);
                steps.begin(false);
                let listed = guard(|| match run.len().checked_sub(1) {
                    Some(last) => worker.inner.successors(run.get(last), &mut steps),
                    None => worker.inner.initial_states(&mut steps),
                });
                steps.end().and(listed).map_err(|fault| fault.by("the successor callback"))?;
                let stretch = guard(|| worker.stretch_to(wanted, &steps))?.ok_or_else(|| {
                    Fault::broke(
                        "the representative does not respect the steps: no run of the model has \
                         the trace that was found among the representatives",
                    )
                })?;
                stretch.iter().try_for_each(|state| run.push(state))?;
            }
            Ok(run)
        })
    }
}

impl Model for Reduced<'_> {
    fn declaration(&self) -> &Declaration {
        self.model.declaration()
    }

    fn worker(&self) -> CallbackResult<Box<dyn Worker + '_>> {
        let worker = self.layered_worker()?;
        Ok(if self.changes_states() { Box::new(worker) } else { worker.inner })
    }

    fn enter(&self, work: &mut dyn FnMut()) {
        self.model.enter(work);
    }

    fn fingerprint(&self) -> CallbackResult<Option<Vec<u8>>> {
        self.model.fingerprint()
    }

    fn files_read(&self, earlier: &[&str]) -> CallbackResult<BTreeMap<String, String>> {
        self.model.files_read(earlier)
    }
}

struct ReducedWorker<'m> {
    inner: Box<dyn Worker + 'm>,
    declaration: &'m Declaration,
    offer: Offer,
    /// Only for a representative that the user has written.
    sampler: Option<Sampler>,
    scratch: Vec<u8>,
}

impl ReducedWorker<'_> {
    #[inline]
    fn represent_all(&mut self, out: &mut Successors) -> CallbackResult {
        let Self { inner, declaration, sampler, scratch, .. } = self;
        let stop = sampler.is_some().then(|| out.stop_token());
        out.rewrite(scratch, |state, own| {
            represent(&mut **inner, declaration, state, own)?;
            match (&mut *sampler, &stop) {
                (Some(sampler), Some(stop)) => {
                    sampler.offer(&mut **inner, declaration, [state, own], stop)
                }
                _ => Ok(()),
            }
        })
    }

    /// The states by which the cheapest of `steps`, and the forced steps after it, lead to a state
    /// for which `wanted` stands.
    fn stretch_to(
        &mut self,
        wanted: &[u8],
        steps: &Successors,
    ) -> CallbackResult<Option<Vec<Vec<u8>>>> {
        let mut order = Vec::from_iter(steps.current());
        order.sort_by(|&a, &b| steps.step(a).cost().total_cmp(&steps.step(b).cost()));
        for position in order {
            let (mut state, mut stretch) = (steps.state(position).to_vec(), Vec::new());
            loop {
                stretch.push(state.clone());
                if !self.inner.forced_step(&mut state, steps.step(position))? {
                    break;
                }
            }
            if self.offer.representative {
                self.scratch.clear();
                represent(&mut *self.inner, self.declaration, &state, &mut self.scratch)?;
                std::mem::swap(&mut state, &mut self.scratch);
            }
            if state == wanted {
                return Ok(Some(stretch));
            }
        }
        Ok(None)
    }
}

impl Worker for ReducedWorker<'_> {
    fn inner(&mut self) -> Option<&mut dyn Worker> {
        Some(&mut *self.inner)
    }

    fn initial_states(&mut self, out: &mut Successors) -> CallbackResult {
        self.inner.initial_states(out)?;
        if self.offer.representative { self.represent_all(out) } else { Ok(()) }
    }

    fn successors(&mut self, state: &[u8], out: &mut Successors) -> CallbackResult {
        self.inner.successors(state, out)?;
        for position in out.current().filter(|_| self.offer.regions) {
            let step = out.step(position);
            while self.inner.forced_step(out.state_mut(position), step)? {}
        }
        if self.offer.representative { self.represent_all(out) } else { Ok(()) }
    }

    fn holds(&mut self, property: usize, state: &[u8]) -> CallbackResult<bool> {
        self.inner.holds(property, state)
    }
}
