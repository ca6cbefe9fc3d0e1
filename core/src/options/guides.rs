//! Chooses the heuristics of a search.

use super::plan::require;
use super::{Options, Plan, Strategy};
use crate::guidance::Guide;
use crate::{Declaration, Error, Heuristic, ThreadHeuristic};

impl Plan {
    /// The properties must have been chosen.
    pub(super) fn choose_heuristics(&mut self, declaration: &Declaration) -> Result<(), Error> {
        use Strategy::*;
        let (strategy, given) = (self.strategy, self.options.heuristic.take());
        let is_optimal = matches!(strategy, Astar | Idastar);
        let first = declaration.heuristics.iter().find(|own| !(is_optimal && own.overestimates));
        let name = given.clone().or(first.filter(|_| strategy != Auto).map(|own| own.name.clone()));
        let guide = name.as_ref().map(|name| self.guide(name, declaration)).transpose()?;
        let Options { prefer, history, k, .. } = &self.options;
        for (option, is_set, owner) in [
            ("prefer", prefer.is_some(), ThreadHeuristic::PreferThread),
            ("history", history.is_some(), ThreadHeuristic::Interleaving),
            ("k", k.is_some(), ThreadHeuristic::Efsm),
        ] {
            let fits = !is_set || name.as_deref() == Some(owner.name());
            require(fits, || format!("{option} is for the heuristic {owner}"))?;
        }
        if matches!(strategy, Bfs | Dfs | Rdfs | Walk | Pct) {
            (self.options.prefer, self.options.history, self.options.k) = (None, None, None);
            let unused = |name| format!("{strategy} uses no heuristic, so {name:?} was not called");
            self.notes.extend(given.map(unused));
            return Ok(());
        }
        require(guide.is_some() || !matches!(strategy, Gds | Rgds | Nbest), || {
            let names: Vec<_> = ThreadHeuristic::ALL.iter().map(|known| known.name()).collect();
            match declaration.threads.is_offered {
                true => format!("{strategy} needs a heuristic: choose from {}", names.join(", ")),
                false => format!(
                    "{strategy} needs a heuristic, and the model has none: add one, or use auto"
                ),
            }
        })?;
        self.guides = match guide {
            None if strategy == Auto => self.guides_for_auto(declaration),
            _ => Vec::from_iter(guide),
        };
        self.options.heuristic = name;
        Ok(())
    }

    fn guide(&self, name: &str, declaration: &Declaration) -> Result<(String, Guide), Error> {
        let is_checked = |property: &str| self.selects(property);
        Ok((name.into(), Guide::named(name, declaration, &self.options, &is_checked)?))
    }

    /// The model's own heuristics, or else the distance to its targets; and for deadlocks, the
    /// number of threads that can move. Only the first may keep a memo.
    fn guides_for_auto(&self, declaration: &Declaration) -> Vec<(String, Guide)> {
        let helps = |own: &&Heuristic| {
            own.aims.as_ref().is_none_or(|aims| aims.iter().any(|name| self.selects(name)))
        };
        let own = declaration.heuristics.iter().filter(helps).enumerate();
        let own = own.filter(|&(place, own)| place == 0 || own.memo_len == 0);
        let mut names: Vec<_> = own.map(|(_, own)| &*own.name).collect();
        let is_free = |name: &&str| declaration.heuristics.iter().all(|own| own.name != *name);
        if declaration.heuristics.is_empty() {
            names.push(ThreadHeuristic::Efca.name());
        }
        if !self.deadlock_properties.is_empty() {
            names.extend(Some(ThreadHeuristic::MostBlocked.name()).filter(is_free));
        }
        names.into_iter().filter_map(|name| self.guide(name, declaration).ok()).collect()
    }
}
