//! Which members a portfolio has, and their shares of its work.
//!
//! `docs/benchmarks.md` says how the shares were chosen.

use super::graph::MAX_MEMBERS;
use crate::options::Plan;
use crate::{Options, Strategy, ThreadHeuristic, Ties};

/// The members that every portfolio has, with their shares, in the order in which later workers
/// favour them. `novelty` is the best alone. The others are there for the models that defeat it,
/// and none has so little that its luck would be lost.
const MEMBERS: [(Strategy, f64); 6] = [
    (Strategy::Pct, 8.0),
    (Strategy::Rdfs, 8.0),
    (Strategy::TypeBased, 4.0),
    (Strategy::Novelty, 96.0),
    (Strategy::Dfs, 4.0),
    (Strategy::Bfs, 2.0),
];

/// The shares of `gds` with the first heuristic, and of `rgds` with each.
const FIXED_GREEDY: f64 = 7.0;
const RANDOM_GREEDY: f64 = 14.0;

/// The share of plain `rgds` if the user names a heuristic, and so trusts it.
const NAMED: f64 = 160.0;

/// The share of the member that a later worker favours.
const FAVOURED: f64 = 160.0;

/// One member's part in a portfolio.
pub(crate) struct Role {
    pub strategy: Strategy,
    /// Its heuristic, by its place in the plan.
    pub guide: Option<usize>,
    pub ties: Option<Ties>,
    pub share: f64,
}

impl Role {
    /// The options that ask for this member alone.
    pub fn options(&self, plan: &Plan) -> Options {
        let ties = self.ties;
        let heuristic = self.guide.map(|guide| plan.guides[guide].0.clone());
        let Options { prefer, history, k, .. } =
            self.guide.map(|_| plan.options.clone()).unwrap_or_default();
        Options { ties, heuristic, prefer, history, k, ..Options::new().strategy(self.strategy) }
    }
}

/// The members of a plan's strategy. `mix` is 0 for the usual shares.
pub(crate) fn members_of(plan: &Plan, mix: usize) -> Vec<Role> {
    use Strategy::*;
    let mut first = (!plan.guides.is_empty()).then_some(0);
    if plan.strategy != Auto {
        return vec![Role { strategy: plan.strategy, guide: first, ties: None, share: 1.0 }];
    }
    // It counts threads and measures no distance, so unless it was asked for it steers only `rgds`.
    if plan.options.heuristic.is_none() {
        first = first.filter(|_| plan.guides[0].0 != ThreadHeuristic::MostBlocked.name());
    }
    let role = |(strategy, share)| Role {
        strategy,
        guide: first.filter(|_| matches!(strategy, Novelty | TypeBased | Gds)),
        ties: None,
        share,
    };
    let mut roles = Vec::from(MEMBERS.map(role));
    roles.extend(first.map(|_| role((Gds, FIXED_GREEDY))));
    let guides = 0..plan.guides.len().min(MAX_MEMBERS - roles.len());
    roles.extend(guides.map(|guide| Role {
        strategy: Rgds,
        guide: Some(guide),
        ties: Some(Ties::Newest),
        share: RANDOM_GREEDY,
    }));
    if plan.options.heuristic.is_some() {
        roles.push(Role { strategy: Rgds, guide: first, ties: Some(Ties::Key), share: NAMED });
    }
    if let Some(favourite) = mix.checked_sub(1) {
        // The first worker runs the members that no seed changes. The sweep stays, for proofs.
        roles.retain(|role| role.strategy.is_randomized() || role.strategy == Bfs);
        let mut seeded: Vec<_> = roles.iter_mut().filter(|role| role.strategy != Bfs).collect();
        let count = seeded.len();
        seeded[favourite % count].share = FAVOURED;
    }
    roles
}
