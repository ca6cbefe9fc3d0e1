//! Each cross-check and each part of an audit passes a sound model, and catches a planted fault.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use crate::common::{Graph, using};
use tiebreak::{
    CrosscheckStatus, Error, FnModel, Grade, Options, Step, Strategy, Verdict, audit, check,
    crosscheck,
};

fn having(status: CrosscheckStatus, model: &FnModel<u32>) -> Vec<String> {
    let checks = crosscheck(model, &Options::new().max_states(5000)).unwrap().checks;
    checks.into_iter().filter(|check| check.status == status).map(|check| check.name).collect()
}

fn failed(model: &FnModel<u32>) -> Vec<String> {
    having(CrosscheckStatus::Failed, model)
}

#[test]
fn sound_models_pass() {
    let mut inconsistent = 0;
    for seed in 0..120 {
        // The heuristic is admissible, and often not consistent.
        let failed = failed(&Graph::random(seed).model());
        assert!(failed.is_empty() || failed == ["consistent"], "graph {seed}: {failed:?}");
        inconsistent += failed.len();
    }
    assert!(inconsistent > 5, "{inconsistent}");
    assert_eq!(having(CrosscheckStatus::Passed, &roads(|_| 0.0)).len(), 9);
}

/// Two roads of three steps from 0 to 9, through 1 and 2 or 3 and 4, and one of 21 through 10 to 29.
fn roads(estimate: fn(u32) -> f64) -> FnModel<'static, u32> {
    let model = FnModel::new(0u32, |&n, out| match n {
        0 => [1, 3, 10].iter().for_each(|next| _ = out.push(next, next)),
        2 | 4 | 29 => _ = out.push("arrive", &9),
        9 => {}
        _ => _ = out.push("on", &(n + 1)),
    });
    model.goal(|&n| n == 9).heuristic("planted", move |&n| estimate(n))
}

#[test]
fn faults_of_a_heuristic_fail_just_the_checks_that_they_should() {
    assert_eq!(failed(&roads(|n| if n == 1 { 2.0 } else { 0.0 })), ["consistent"]);
    assert_eq!(
        failed(&roads(|n| if n == 1 { 2.5 } else { 0.0 })),
        ["optimal traces", "admissible", "consistent"]
    );
    let misleading = failed(&roads(|n| if n == 1 || n == 3 { 99.0 } else { 0.0 }));
    assert_eq!(
        misleading,
        ["optimal cost", "optimal traces", "weighted bound", "admissible", "consistent"]
    );
    let report = crosscheck(&roads(|n| if n == 1 { 2.5 } else { 0.0 }), &Options::new()).unwrap();
    assert_eq!(report.checks[8].detail, "\"planted\" gives 2.5 where the cost is 2, in 1");
}

/// State 0 leads to 1 and 2, and 1 to 3. State 3 leads on to 4 only if `hidden` says so.
fn with_a_door(hidden: impl Fn(u32) -> bool + Send + Sync + 'static) -> FnModel<'static, u32> {
    FnModel::new(0u32, move |&n, out| {
        let is_open = hidden(n);
        let targets: &[u32] = match n {
            0 => &[1, 2],
            1 => &[3],
            3 if is_open => &[4],
            _ => &[],
        };
        targets.iter().for_each(|next| _ = out.push(next, next));
    })
    .goal(|&n| n == 4)
}

#[test]
fn a_model_that_remembers_its_calls_fails_on_verdicts_counts_and_order() {
    let saw_two = Mutex::new(false);
    let model = with_a_door(move |n| {
        let mut saw_two = saw_two.lock().unwrap();
        *saw_two = n == 2 || n != 0 && *saw_two;
        !*saw_two
    });
    let report = crosscheck(&model, &Options::new()).unwrap();
    let details: Vec<_> = report.checks[..3].iter().map(|check| &*check.detail).collect();
    assert_eq!(
        details[..2],
        ["bfs: exhausted, but dfs: found", "bfs: 4 states, but dfs: 5 states"]
    );
    assert!(details[2].contains("as given: ") && details[2].contains("reversed: "), "{details:?}");
    assert!(report.checks[..3].iter().all(|check| check.status == CrosscheckStatus::Failed));
}

#[test]
fn a_model_that_differs_between_threads_fails_on_workers_and_in_an_audit() {
    let home = thread::current().id();
    let model = with_a_door(move |_| thread::current().id() != home);
    assert_eq!(failed(&model), ["workers"]);
    let witness = audit(&model, &Options::new()).unwrap().witnesses.remove(0);
    assert!(witness.reason.ends_with("on another thread"));
    assert_eq!((witness.state.unwrap(), witness.step.unwrap()), ("3".into(), "\"4\"".into()));
    assert_eq!(witness.results.unwrap(), ["no such step", "4"]);
}

#[test]
fn an_audit_finds_what_shows_only_after_other_calls() {
    let highest = AtomicU64::new(0);
    let model = FnModel::new(0u64, |&n, out| _ = out.push("on", &((n + 1) % 50)))
        .always("fine", |_| true)
        .heuristic("record", |&n| highest.fetch_max(n, Relaxed).max(n) as f64);
    let report = audit(&model, &Options::new()).unwrap();
    let graded: Vec<_> =
        report.callbacks.iter().filter(|callback| callback.1 != Grade::Det).collect();
    assert_eq!((graded, report.states), (vec![&("heuristic record".into(), Grade::NonDet)], 50));
    assert!(report.witnesses[0].reason.ends_with("after other calls"));
}

#[test]
fn a_varying_order_is_graded_and_noted_and_sorting_mends_it() {
    let calls = AtomicU64::new(0);
    let model = FnModel::new(1u64, |&n, out| {
        let first = calls.fetch_add(1, Relaxed);
        for bit in [first % 2, (first + 1) % 2].into_iter().filter(|_| n < 500) {
            out.push_step(bit, Step::default(), &(2 * n + bit));
        }
    })
    .goal(|&n| n == 777);
    assert_eq!(audit(&model, &Options::new()).unwrap().grade, Grade::OrderNonDet);
    assert!(check(&model, &Options::new()).unwrap().notes[0].ends_with("only under order=sorted"));
    let sorted = using(Strategy::Rdfs).order(tiebreak::Order::Sorted);
    let runs = [0, 1].map(|start| {
        calls.store(start, Relaxed);
        let outcome = check(&model, &sorted).unwrap();
        (outcome.stats.states, outcome.notes)
    });
    assert_eq!(runs[0], (runs[1].0, vec![]));
}

#[test]
fn every_search_rechecks_under_two_percent_and_catches_a_model_that_does_not_repeat() {
    let calls = AtomicU64::new(0);
    let line = |drifts_from: u64| {
        let calls = &calls;
        FnModel::new(0u64, move |&n, out| {
            let call = calls.fetch_add(1, Relaxed);
            if n < 5000 {
                out.push("on", &(n + 1 + u64::from(n >= drifts_from) * (call % 2)));
            }
        })
        .goal(|_| false)
    };
    assert_eq!(check(&line(u64::MAX), &using(Strategy::Bfs)).unwrap().verdict, Verdict::Exhausted);
    assert!((5010..5101).contains(&calls.load(Relaxed)));
    for strategy in [Strategy::Auto, Strategy::Bfs, Strategy::Rdfs, Strategy::Astar, Strategy::Walk]
    {
        let Err(Error::Model(error)) = check(&line(3000), &using(strategy)) else {
            panic!("{strategy}")
        };
        assert!(error.message.contains("other steps when it was asked again"), "{error}");
    }
}

#[test]
fn a_model_that_changes_in_the_course_of_a_search_gets_no_proof() {
    for strategy in [Strategy::Auto, Strategy::Bfs, Strategy::Rdfs, Strategy::Astar] {
        let calls = AtomicU64::new(0);
        let tiring = FnModel::new(0u64, |&n, out| {
            if calls.fetch_add(1, Relaxed) < 1000 {
                out.push("on", &(n + 1));
            }
        })
        .goal(|&n| n == 5000);
        let Err(Error::Model(error)) = check(&tiring, &using(strategy)) else {
            panic!("{strategy}")
        };
        assert!(error.message.starts_with("at the end of the search, the steps"), "{error}");
    }
}
