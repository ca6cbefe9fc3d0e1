//! Starts a thread that nothing waits for.

use tiebreak::internal::has_room;

/// What glibc maps to give a thread a heap. Without it, each small allocation takes a whole page.
const THREAD_HEAP: usize = 128 << 20;

/// Says whether the thread has started. If not, `work` is dropped on this one.
pub(crate) fn spawn(name: &str, stack: usize, work: impl FnOnce() + Send + 'static) -> bool {
    // A thread that gets its stack, and then no memory to start with, aborts the process.
    has_room(stack + THREAD_HEAP)
        && std::thread::Builder::new().name(name.into()).stack_size(stack).spawn(work).is_ok()
}
