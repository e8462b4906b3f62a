//! What the buffer under test holds.
//!
//! It is filled once, and a store only writes back the word that is there.
//! Each granule starts with a word that follows from its offset, which lets the host check
//! the sum of what a kernel loaded.

/// Offsets are multiples of this many bytes, so that 32 bits can name any of them.
pub const GRANULE: u64 = 32;
/// Added to a granule's number to give its first word, so that zeroed memory fails the checksum.
pub const FILL_BIAS: u32 = 0x5e7c_1a54;

/// The word at the start of the granule at `offset`.
pub fn word_at(offset: u64) -> u32 {
    ((offset / GRANULE) as u32).wrapping_add(FILL_BIAS)
}
