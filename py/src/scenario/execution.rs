//! The threads of one run, and the decisions about who moves.
//!
//! A *step* is what a thread does from one *switch point* to the next. A site becomes a switch
//! point once an event there has raced or blocked. Events elsewhere commute with all others, so no
//! run is lost.

use std::sync::Arc;

use super::history::{Access, Event, History};
use super::policy::Policy;
use super::threads::{Ability, Operation, Race, Situation, Spin, Step, Thread, Waiting};

/// After so many steps, a run that is not being replayed gets a fair schedule, so that it can end.
const UNFAIR_STEPS: usize = 5000;

pub struct Execution {
    pub threads: Vec<Thread>,
    pub history: History,
    pub policy: Policy,
    pub steps: Vec<Step>,
    pub races: Vec<Race>,
    /// By site.
    points: Arc<Vec<bool>>,
    pub new_points: Vec<u32>,
    pub current: u32,
    /// Whether the current step has yet to have an event.
    is_fresh: bool,
    preemptions_left: Option<u64>,
    /// Whether the bound on preemptions has ruled out a switch.
    pub is_bounded: bool,
    /// Whether threads now take turns, whatever the policy is.
    pub is_fair: bool,
    /// Whether that has ruled out a switch.
    pub is_cut: bool,
    /// Whether a thread that has been round its loop waits for the others to get round theirs.
    /// Loops of different lengths would otherwise take very long to line up again.
    pub keeps_in_step: bool,
    /// The objects on which C code works without the GIL, and whether accesses to one have raced.
    pub used_without_gil: Vec<u32>,
    pub may_tear: bool,
    /// Whether the policy still wants to hear of races.
    pub is_watched: bool,
    turn_ends: usize,
    fair_choices: u32,
}

impl Execution {
    pub fn new(policy: Policy, points: Arc<Vec<bool>>, max_preemptions: Option<u64>) -> Self {
        let (history, steps, races, new_points, current, is_fresh) = Default::default();
        let (is_bounded, is_fair, is_cut, turn_ends) = Default::default();
        Self {
            threads: Vec::new(),
            history,
            is_watched: matches!(policy, Policy::Systematic(_)),
            policy,
            steps,
            races,
            points,
            new_points,
            current,
            is_fresh,
            preemptions_left: max_preemptions,
            is_bounded,
            is_fair,
            is_cut,
            turn_ends,
            fair_choices: 0,
            keeps_in_step: false,
            used_without_gil: Vec::new(),
            may_tear: false,
        }
    }

    pub fn is_point(&self, site: u32) -> bool {
        self.points.get(site as usize) == Some(&true)
    }

    pub fn learn(&mut self, site: u32) {
        if !self.is_point(site) && !self.new_points.contains(&site) {
            self.new_points.push(site);
        }
    }

    pub fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.current as usize]
    }

    /// The next event of a thread, before it has joined any clock.
    fn next_event(&self, thread: u32, site: u32) -> Event {
        let Thread { events, clock, .. } = &self.threads[thread as usize];
        let step = self.steps.len().saturating_sub(1) as u32;
        Event { thread, number: events + 1, clock: clock.clone(), step, site }
    }

    /// Adds a thread that knows all that the current one has done.
    pub fn spawn(&mut self, is_daemon: bool, role: u64) -> u32 {
        let mut thread = Thread { is_daemon, role, ..Thread::default() };
        if !self.threads.is_empty() {
            thread.clock.join(&self.next_event(self.current, 0));
            self.me().events += 1;
        }
        self.threads.push(thread);
        self.threads.len() as u32 - 1
    }

    pub fn is_blocked(&self, operation: &Operation) -> bool {
        operation.waiting != Waiting::No && !self.history.is_ready(operation.accesses[0].object)
    }

    pub fn ability(&self, thread: &Thread) -> Option<Ability> {
        match (&thread.spin, self.is_blocked(&thread.pending)) {
            _ if thread.has_ended => None,
            (Some(spin), _) => (!spin.changes.is_empty()).then_some(Ability::Retries),
            (None, false) => Some(Ability::Ready),
            (None, true) if thread.pending.waiting == Waiting::Tries => Some(Ability::Ready),
            (None, true) => {
                (thread.pending.waiting == Waiting::OrTimeout).then_some(Ability::TimesOut)
            }
        }
    }

    fn options(&mut self) -> Vec<(u32, Ability)> {
        let all = || self.threads.iter().zip(0..);
        let mut options =
            Vec::from_iter(all().filter_map(|(own, at)| Some((at, self.ability(own)?))));
        if options.is_empty() {
            let waits =
                |own: &Thread| !own.has_ended && own.pending.waiting == Waiting::OrLastTimeout;
            options
                .extend(all().filter(|each| waits(each.0)).map(|each| (each.1, Ability::TimesOut)));
        }
        for option in &options {
            self.threads[option.0 as usize].last_chance = Some(self.steps.len());
        }
        options
    }

    /// Starts the next step, and says whose it is. Every thread must have its pending operation.
    pub fn decide(&mut self) -> Option<u32> {
        let (mut options, own) = (self.options(), (self.current, Ability::Ready));
        let can_go_on = options.contains(&own) && !self.steps.is_empty();
        if can_go_on && self.preemptions_left == Some(0) {
            self.is_bounded |= options.len() > 1;
            options = vec![own];
        }
        self.is_fair |= self.steps.len() >= UNFAIR_STEPS;
        let last_step = |option: &&(u32, Ability)| self.threads[option.0 as usize].last_step;
        let longest_waiting = options.iter().min_by_key(last_step)?.0;
        let next = if self.is_fair && !self.policy.is_following() {
            self.is_cut |= options.len() > 1;
            self.stop_watching();
            match can_go_on && self.steps.len() < self.turn_ends {
                _ if self.keeps_in_step => self.next_in_step(&options).unwrap_or_else(|| {
                    self.threads.iter_mut().for_each(|own| own.has_gone_round = false);
                    longest_waiting
                }),
                true => self.current,
                false => {
                    // Turns grow, since a switch is slow.
                    self.turn_ends = self.steps.len() + self.steps.len() / UNFAIR_STEPS * 50;
                    longest_waiting
                }
            }
        } else {
            let situation =
                Situation { options: &options, threads: &self.threads, current: self.current };
            let (chosen, usual) = (self.policy.pick(&situation), situation.usual());
            if chosen.is_none() {
                self.stop_watching();
            }
            chosen.unwrap_or(usual)
        };
        if can_go_on && next != self.current {
            self.preemptions_left = self.preemptions_left.map(|left| left - 1);
        }
        (self.current, self.is_fresh) = (next, true);
        self.add_step(None);
        Some(next)
    }

    fn next_in_step(&self, options: &[(u32, Ability)]) -> Option<u32> {
        let behind =
            options.iter().map(|own| own.0).filter(|&at| !self.threads[at as usize].has_gone_round);
        behind.min_by_key(|&at| self.threads[at as usize].last_step)
    }

    /// Starts a step of the current thread, in which it takes one of `count` options.
    pub fn choose(&mut self, count: u32) -> u32 {
        let is_followed = matches!(&self.policy, Policy::Follow(own, _) if !own.options.is_empty());
        let option = if self.is_fair && !is_followed {
            (self.is_cut, self.fair_choices) = (true, self.fair_choices + 1);
            self.stop_watching();
            self.fair_choices % count
        } else {
            self.policy.choose(count)
        };
        self.add_step(Some(option));
        option
    }

    fn add_step(&mut self, option: Option<u32>) {
        let (step, site) = (self.steps.len(), self.me().pending.site);
        let event = Event { step: step as u32, ..self.next_event(self.current, site) };
        self.steps.push(Step { event, option });
        let me = self.me();
        (me.last_step, me.spin) = (Some(step), None);
    }

    /// Notes the races of the operations that are still pending. The policy hears of no later ones.
    pub fn stop_watching(&mut self) {
        for at in 0..self.threads.len() {
            let thread = &mut self.threads[at];
            if !thread.has_ended && thread.spin.is_none() {
                let operation = std::mem::take(&mut thread.pending);
                let event = Event {
                    step: self.steps.len() as u32,
                    ..self.next_event(at as u32, operation.site)
                };
                self.find_races(event, &operation);
                self.threads[at].pending = operation;
            }
        }
        self.is_watched = false;
    }

    /// Gives the event with all that it knows once it has happened.
    fn find_races(&mut self, before: Event, operation: &Operation) -> Event {
        let (mut event, mut rivals) = (before.clone(), Vec::new());
        let waits = matches!(operation.waiting, Waiting::Forever | Waiting::OrLastTimeout);
        for (at, &access) in operation.accesses.iter().enumerate() {
            self.history.conflicts(access, waits && at == 0, |earlier, can_race| {
                if earlier.thread != event.thread {
                    let disturbed = &mut self.threads[earlier.thread as usize].disturbed;
                    *disturbed = earlier.number.max(*disturbed);
                }
                if !before.knows(earlier) {
                    event.clock.join(earlier);
                    self.may_tear |= self.used_without_gil.contains(&access.object);
                    rivals.extend(can_race.then(|| earlier.clone()));
                }
            });
        }
        for rival in &rivals {
            let is_hidden = |other: &Event| other.knows(rival) && !rival.knows(other);
            if !rivals.iter().any(is_hidden) {
                self.learn(rival.site);
                self.learn(operation.site);
                self.races.extend(self.is_watched.then(|| Race(rival.step, event.clone())));
            }
        }
        event
    }

    /// The current thread carries out an operation. One that finds its object not ready only reads
    /// it.
    pub fn perform(&mut self, operation: &mut Operation) -> bool {
        let succeeds = !self.is_blocked(operation);
        operation.accesses.iter_mut().take(1).for_each(|access| access.writes &= succeeds);
        let mut event = self.next_event(self.current, operation.site);
        if !succeeds && operation.waiting == Waiting::OrLastTimeout {
            // It has waited for all others to come to a stop.
            for other in (0..self.threads.len() as u32).filter(|&at| at != self.current) {
                let next = self.next_event(other, 0);
                event.clock.join(&Event { number: next.number - 1, ..next });
            }
        }
        let event = self.find_races(event, operation);
        for &access in &operation.accesses {
            self.history.record(access, &event);
            self.policy.notice(access, &self.threads);
            for spin in self.threads.iter_mut().filter_map(|own| own.spin.as_mut()) {
                if access.writes && spin.accesses.iter().any(|own| own.conflicts_with(access)) {
                    spin.changes.push((event.thread, event.number));
                }
            }
        }
        if std::mem::take(&mut self.is_fresh)
            && let Some(step) = self.steps.last_mut()
        {
            step.event.clock = event.clock.clone();
        }
        let me = self.me();
        (me.events, me.clock) = (event.number, event.clock);
        succeeds
    }

    /// The current thread has been round a loop for nothing, since its event with the number
    /// `since`.
    pub fn spin(&mut self, since: u32, accesses: Vec<Access>) {
        let me = self.current;
        for spin in self.threads.iter_mut().filter_map(|own| own.spin.as_mut()) {
            spin.changes.retain(|&(thread, number)| thread != me || number <= since);
        }
        self.me().spin = Some(Spin { accesses, changes: Vec::new() });
    }

    /// Whether every thread that could move since a step has moved.
    pub fn has_been_fair_since(&mut self, step: usize) -> bool {
        self.options();
        let is_recent = |at: Option<usize>| at.is_some_and(|at| at >= step);
        let me = self.current as usize;
        (self.threads.iter().enumerate())
            .all(|(at, own)| at == me || is_recent(own.last_step) || !is_recent(own.last_chance))
    }

    /// Whether a thread besides the current one can move.
    pub fn has_others(&mut self) -> bool {
        let me = self.current;
        self.options().iter().any(|option| option.0 != me)
    }

    pub fn have_only_daemons_moved_since(&self, step: usize) -> bool {
        let waits = |own: &Thread| own.spin.is_none() && own.last_step.is_none_or(|at| at < step);
        self.threads[self.current as usize].is_daemon
            && self.threads.iter().all(|own| own.has_ended || own.is_daemon || waits(own))
    }

    pub fn has_only_daemons(&self) -> bool {
        self.threads.iter().all(|own| own.has_ended || own.is_daemon)
    }
}
