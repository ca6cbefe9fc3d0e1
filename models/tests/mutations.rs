//! The fuzz target, on seeded mutations of the examples.

#[path = "../fuzz/target.rs"]
mod target;

use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::{Rng, SeedableRng};

const EXAMPLES: [&str; 3] = [
    include_str!("../../examples/dve/alternating_bit.dve"),
    include_str!("../../examples/dve/bank.dve"),
    include_str!("../../examples/dve/philosophers.dve"),
];

const ODDITIES: [&[u8]; 8] =
    [b"\0", b"\xff\xfe", b"\xe2\x82", b"\r", b"/*", b"2147483647", b"[-1]", b" / 0"];

#[test]
fn a_mutated_model_is_refused_or_runs_alike_on_both_back_ends() {
    let mut generator = Pcg64Mcg::seed_from_u64(1);
    let mut below = |bound: usize| generator.next_u32() as usize % bound;
    let mut models = 0;
    for round in 0..6000 {
        let text = EXAMPLES[round % EXAMPLES.len()].as_bytes();
        let mut pieces: Vec<_> = text.chunk_by(|a, b| a.min(b).is_ascii_alphanumeric()).collect();
        for _ in 0..1 + below(3) {
            let (at, other) = (below(pieces.len()), pieces[below(pieces.len())]);
            match below(4) {
                0 => _ = pieces.remove(at),
                1 => pieces[at] = other,
                2 => pieces.insert(at, other),
                _ => pieces.insert(at, ODDITIES[below(ODDITIES.len())]),
            }
        }
        models += usize::from(target::read_and_run(&pieces.concat()));
    }
    assert!((200..3000).contains(&models), "{models} of the mutations were models");
}
