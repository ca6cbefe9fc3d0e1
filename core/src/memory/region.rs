//! Blocks of zeroed memory that never move.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use memmap2::{MmapMut, MmapOptions};

use crate::Reason;

pub(crate) const HUGE_PAGE: usize = 2 << 20;
const CACHE_LINE: usize = 64;

/// Zeroed bytes, aligned to a cache line. A large region is mapped, so its pages cost nothing
/// until they are touched.
pub(crate) struct Region {
    start: NonNull<u8>,
    source: Source,
}

enum Source {
    Heap(Layout),
    Mapped { _map: MmapMut },
}

// SAFETY: a region owns its bytes, and gives out only raw pointers to them.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    pub fn new(len: usize) -> Result<Self, Reason> {
        let region = if len < HUGE_PAGE { Self::allocate(len) } else { Self::map(len) };
        region.ok_or(Reason::MaxMemory)
    }

    fn allocate(len: usize) -> Option<Self> {
        let layout = Layout::from_size_align(len.max(1), CACHE_LINE).ok()?;
        // SAFETY: the layout's size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Self { start, source: Source::Heap(layout) })
    }

    fn map(len: usize) -> Option<Self> {
        let padded = len.checked_next_multiple_of(HUGE_PAGE)?.checked_add(HUGE_PAGE)?;
        let mut map = MmapOptions::new().len(padded).no_reserve_swap().map_anon().ok()?;
        // Only a hint: without huge pages the search is slower and otherwise the same.
        #[cfg(all(target_os = "linux", not(feature = "portable")))]
        let _ = map.advise(memmap2::Advice::HugePage);
        let skip = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let start = NonNull::new(map[skip..].as_mut_ptr())?;
        Some(Self { start, source: Source::Mapped { _map: map } })
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if let Source::Heap(layout) = self.source {
            // SAFETY: `allocate` got `start` with this layout.
            unsafe { alloc::dealloc(self.start(), layout) }
        }
    }
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(feature = "portable")))]
    // SAFETY: a prefetch never faults, and every x86-64 has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}
