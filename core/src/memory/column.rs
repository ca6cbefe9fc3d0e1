//! Arrays that grow in chunks and never move.

use std::marker::PhantomData;
use std::ptr;

use super::{Account, HUGE_PAGE, Lease, Region};
use crate::Reason;

const FIRST_CHUNK_BYTES: usize = 2048;

/// Records of `stride` bytes each. Every chunk is twice the one before it, so the top bit of
/// `index + first` names the chunk. The budget is charged as a chunk fills, since untouched
/// pages are free.
pub(crate) struct Records {
    stride: usize,
    /// The length of the first chunk, a power of two.
    first: usize,
    len: usize,
    /// Records up to here are allocated and paid for.
    paid: usize,
    /// By top bit: the chunk's start, moved back so that adding `(index + first) * stride` hits.
    bases: [*mut u8; usize::BITS as usize],
    chunks: Vec<Region>,
    lease: Lease,
}

// SAFETY: the pointers lead into `chunks`, which the value owns.
unsafe impl Send for Records {}

impl Records {
    pub fn new(stride: usize, account: &Account) -> Self {
        Self {
            stride,
            first: (FIRST_CHUNK_BYTES / stride.max(1)).next_power_of_two(),
            len: 0,
            paid: 0,
            bases: [ptr::null_mut(); _],
            chunks: Vec::new(),
            lease: account.lease(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Where record `index` lies. It may be read or written only if `index < len`.
    #[inline(always)]
    pub fn address(&self, index: usize) -> *mut u8 {
        let shifted = index + self.first;
        self.bases[(shifted | 1).ilog2() as usize].wrapping_add(shifted.wrapping_mul(self.stride))
    }

    /// Appends a record of zeros and returns its address.
    #[inline(always)]
    pub fn append(&mut self) -> Result<*mut u8, Reason> {
        if self.len == self.paid {
            self.extend()?;
        }
        self.len += 1;
        Ok(self.address(self.len - 1))
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        assert!(index < self.len);
        // SAFETY: the record exists, and chunks start out zeroed.
        unsafe { std::slice::from_raw_parts(self.address(index), self.stride) }
    }

    #[inline]
    pub fn get_mut(&mut self, index: usize) -> &mut [u8] {
        assert!(index < self.len);
        // SAFETY: as in `get`, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.address(index), self.stride) }
    }

    #[cold]
    fn extend(&mut self) -> Result<(), Reason> {
        let shifted = self.paid + self.first;
        let chunk_len = 1 << shifted.ilog2();
        let rest_of_chunk = 2 * chunk_len - shifted;
        let more = rest_of_chunk.min((HUGE_PAGE / self.stride.max(1)).max(1));
        self.lease.grow(more * self.stride)?;
        if shifted == chunk_len {
            let bytes = chunk_len.checked_mul(self.stride).ok_or(Reason::MaxMemory)?;
            let chunk = Region::new(bytes)?;
            self.bases[shifted.ilog2() as usize] = chunk.start().wrapping_sub(bytes);
            self.lease.push(&mut self.chunks, chunk)?;
        }
        self.paid += more;
        Ok(())
    }
}

/// A side table: one `T` for each state or node.
pub(crate) struct Column<T> {
    records: Records,
    item: PhantomData<T>,
}

impl<T: Copy> Column<T> {
    pub fn new(account: &Account) -> Self {
        Self { records: Records::new(size_of::<T>(), account), item: PhantomData }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn address(&self, index: u32) -> *const T {
        self.records.address(index as usize).cast()
    }

    #[inline]
    pub fn push(&mut self, item: T) -> Result<(), Reason> {
        let address = self.records.append()?;
        // SAFETY: the record is new and has the size of a `T`.
        unsafe { address.cast::<T>().write_unaligned(item) };
        Ok(())
    }

    #[inline]
    pub fn get(&self, index: u32) -> T {
        assert!((index as usize) < self.len());
        // SAFETY: `push` wrote a `T` to every record below the length.
        unsafe { self.address(index).read_unaligned() }
    }

    #[inline]
    pub fn set(&mut self, index: u32, item: T) {
        assert!((index as usize) < self.len());
        // SAFETY: the record exists, and `self` is borrowed exclusively.
        unsafe { self.address(index).cast_mut().write_unaligned(item) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_keep_their_place_and_contents() {
        for (stride, count) in [(0, 5000), (1, 5000), (19, 300_000), (3_000_001, 4)] {
            let mut records = Records::new(stride, &Account::unlimited());
            let addresses: Vec<_> = (0..count).map(|_| records.append().unwrap()).collect();
            for index in 0..count {
                records.get_mut(index).fill(index as u8);
            }
            for (index, address) in addresses.into_iter().enumerate() {
                assert_eq!(records.address(index), address);
                assert!(records.get(index).iter().all(|&byte| byte == index as u8));
            }
        }
    }
}
