//! What must hold for any bytes. libFuzzer drives it from `dve.rs`, and so does a seeded test.

use tiebreak::Options;
use tiebreak_models::{Backend, ProgramModel, dve};

/// Returns whether the bytes are a model.
pub fn read_and_run(bytes: &[u8]) -> bool {
    let program = match dve::read("fuzz.dve", bytes, &dve::Questions::default()) {
        Ok(program) => program,
        Err(error) => {
            assert!(error.line > 0 && error.to_string().len() < 2000 + 4 * bytes.len());
            return false;
        }
    };
    let [native, interpreted] = [Backend::Native, Backend::Interpreter].map(|backend| {
        let model = ProgramModel::new(program.clone(), backend).expect("the reader checks it all");
        assert_eq!(model.backend(), backend);
        let counts = tiebreak::explore(&model, &Options::new().max_states(30)).unwrap();
        (counts.levels, counts.stats.transitions, counts.stats.failing_steps)
    });
    assert_eq!(native, interpreted);
    true
}
