//! The primitives under `slots.rs` and `gate.rs`. `tests/loom.rs` builds those two on loom's.

pub(super) use std::sync::atomic::{AtomicBool, AtomicU32, Ordering, fence};
pub(super) use std::thread::yield_now;

pub(super) use crate::store::buckets::{SLOTS, matches};

/// Reads each tag as an acquiring load would, in any order.
#[cfg(all(target_arch = "x86_64", not(feature = "portable"), not(miri)))]
#[inline(always)]
pub(super) fn snapshot(tags: &[AtomicU32; SLOTS]) -> [u32; SLOTS] {
    use std::arch::x86_64::__m128i;
    let (low, high): (__m128i, __m128i);
    // SAFETY: it reads the 32 bytes of the tags. On x86-64 no aligned word of a vector load is
    // torn and every load acquires, so this does what the portable version may do.
    unsafe {
        std::arch::asm!(
            "movdqu {low}, [{tags}]",
            "movdqu {high}, [{tags} + 16]",
            tags = in(reg) tags,
            low = out(xmm_reg) low,
            high = out(xmm_reg) high,
            options(nostack, preserves_flags),
        );
    }
    bytemuck::cast([low, high])
}

#[cfg(not(all(target_arch = "x86_64", not(feature = "portable"), not(miri))))]
#[inline(always)]
pub(super) fn snapshot(tags: &[AtomicU32; SLOTS]) -> [u32; SLOTS] {
    tags.each_ref().map(|tag| tag.load(Ordering::Acquire))
}
