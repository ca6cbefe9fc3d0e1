//! Alone in its process, since it counts the process's executable memory.
#![cfg(target_os = "linux")]

use tiebreak_models::{Backend, ProgramModel, dve};

fn executable_bytes() -> usize {
    let regions = region::query_range(std::ptr::null::<u8>(), usize::MAX).unwrap();
    regions.flatten().filter(|region| region.is_executable()).map(|region| region.len()).sum()
}

#[test]
fn dropping_a_model_frees_its_code() {
    let text =
        b"byte n; process P { state s; init s; trans s -> s { effect n = 1; }; } system async;";
    let program = dve::read("m.dve", text, &dve::Questions::default()).unwrap();
    let before = executable_bytes();
    let models: Vec<_> =
        (0..50).map(|_| ProgramModel::new(program.clone(), Backend::Native).unwrap()).collect();
    assert!(executable_bytes() >= before + 50 * region::page::size());
    drop(models);
    // A compiler's thread holds its code until it has ended, which is a moment after its result.
    let wait = |_| std::thread::sleep(std::time::Duration::from_millis(10));
    (0..1000).take_while(|_| executable_bytes() > before).for_each(wait);
    assert_eq!(executable_bytes(), before);
}
