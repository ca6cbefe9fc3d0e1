//! Hashing, comparing and copying states, specialised on their length.

use std::hash::{BuildHasher, Hasher};

/// How to handle states of some range of lengths.
pub(super) trait Layout: Send + 'static {
    /// Only the top 32 bits are used.
    fn hash(&self, state: &[u8]) -> u64;

    fn equal(&self, a: &[u8], b: &[u8]) -> bool;

    #[inline]
    fn copy(&self, from: &[u8], to: &mut [u8]) {
        to.copy_from_slice(from);
    }
}

/// Evaluates `$body` with `$layout` bound to the best layout for states of `$len` bytes.
macro_rules! with_layout {
    ($len:expr, |$layout:ident| $body:expr) => {
        with_layout!(@arms $len, $layout, $body,
            4..=7 => (4, 2), 8..=16 => (8, 2), 17..=24 => (8, 3), 25..=32 => (8, 4),
            33..=40 => (8, 5), 41..=48 => (8, 6), 49..=56 => (8, 7), 57..=64 => (8, 8))
    };
    (@arms $len:expr, $layout:ident, $body:expr,
        $($lengths:pat => ($width:literal, $count:literal)),+) => {
        match $len {
            $($lengths => {
                let $layout = $crate::store::layout::Words::<$width, $count>;
                $body
            })+
            _ => {
                let $layout = $crate::store::layout::AnyLength;
                $body
            }
        }
    };
}
pub(super) use with_layout;

pub(super) struct AnyLength;

impl Layout for AnyLength {
    #[inline]
    fn hash(&self, state: &[u8]) -> u64 {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        hasher.write(state);
        hasher.finish()
    }

    #[inline]
    fn equal(&self, a: &[u8], b: &[u8]) -> bool {
        a == b
    }
}

/// States that `COUNT` words of `WIDTH` bytes cover. The last word overlaps the one before it as
/// far as needed, so there is no padding and no loop.
pub(super) struct Words<const WIDTH: usize, const COUNT: usize>;

impl<const WIDTH: usize, const COUNT: usize> Words<WIDTH, COUNT> {
    #[inline(always)]
    fn offset(index: usize, len: usize) -> usize {
        if index + 1 < COUNT { index * WIDTH } else { len - WIDTH }
    }

    #[inline(always)]
    fn load(state: &[u8]) -> [u64; COUNT] {
        assert!(state.len() >= WIDTH * (COUNT - 1));
        std::array::from_fn(|index| {
            let mut word = [0; 8];
            word[..WIDTH].copy_from_slice(&state[Self::offset(index, state.len())..][..WIDTH]);
            u64::from_le_bytes(word)
        })
    }
}

/// Digits of pi: constants with nothing special about them.
const KEYS: [u64; 9] = [
    0x243f_6a88_85a3_08d3,
    0x1319_8a2e_0370_7344,
    0xa409_3822_299f_31d0,
    0x082e_fa98_ec4e_6c89,
    0x4528_21e6_38d0_1377,
    0xbe54_66cf_34e9_0c6c,
    0xc0ac_29b7_c97c_50dd,
    0x3f84_d5b5_b547_0917,
    0x9216_d5d9_8979_fb1b,
];

#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

impl<const WIDTH: usize, const COUNT: usize> Layout for Words<WIDTH, COUNT> {
    /// One folded multiplication for each pair of words, as in wyhash, and one to finish.
    #[inline(always)]
    fn hash(&self, state: &[u8]) -> u64 {
        let words = Self::load(state);
        let keyed = |index: usize| words.get(index).unwrap_or(&0) ^ KEYS[index];
        let pairs = (0..COUNT.div_ceil(2)).map(|pair| fold(keyed(2 * pair), keyed(2 * pair + 1)));
        fold(pairs.fold(0, u64::wrapping_add), KEYS[8])
    }

    #[inline(always)]
    fn equal(&self, a: &[u8], b: &[u8]) -> bool {
        let (a, b) = (Self::load(a), Self::load(b));
        (0..COUNT).fold(0, |difference, index| difference | (a[index] ^ b[index])) == 0
    }

    #[inline(always)]
    fn copy(&self, from: &[u8], to: &mut [u8]) {
        for (index, word) in Self::load(from).into_iter().enumerate() {
            let offset = Self::offset(index, from.len());
            to[offset..][..WIDTH].copy_from_slice(&word.to_le_bytes()[..WIDTH]);
        }
    }
}
