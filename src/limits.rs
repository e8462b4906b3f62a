//! The largest inputs accepted, each far above real use. `docs/commands.md` lists those that users meet.

use std::time::Duration;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// For work that no input bounds, such as a search or a census, unless `--time-limit` says otherwise.
pub const SEARCH_TIME: Duration = Duration::from_secs(600);
/// Lines in one ring; its table has to fit a workgroup's local memory.
pub const RING_LINES: u32 = 4096;
/// Points in one sweep.
pub const POINTS: usize = 100_000;
/// Bytes between the lines of a stride ring.
pub const STRIDE: u64 = GIB;
/// Bytes in the buffer under test; kernels address it in 32-bit counts of 32 bytes.
pub const BUFFER: u64 = 64 * GIB;
/// Bytes in a described or simulated cache.
pub const CACHE_SIZE: u64 = GIB;
/// Ways in a described or simulated cache.
pub const WAYS: u32 = 256;
/// Accesses in one sequence.
pub const SEQUENCE_ACCESSES: usize = 2048;
/// Sequences in one file.
pub const SEQUENCES: usize = 20_000;
/// Characters in the name of a line.
pub const NAME: usize = 256;
/// Extra counters in one run.
pub const EXTRA_COUNTERS: usize = 4096;
/// Offsets printed by `addresses`.
pub const ADDRESSES: u32 = 1 << 20;
/// Bytes in a config, device or sequence file; in the last, also once its repeats are written out.
pub const TEXT_FILE: u64 = 4 * MIB;
/// Bytes in a counter file, once unpacked.
pub const COUNTER_FILE: u64 = 16 * GIB;
/// Bytes in one line of a counter file.
pub const COUNTER_LINE: u64 = 4 * MIB;
/// Different counters in one file.
pub const COUNTER_NAMES: usize = 100_000;
/// Values kept of one counter file, at 16 bytes each; a dispatch counts as four. They fit in 1 GiB.
pub const COUNTER_VALUES: usize = 32_000_000;
/// Dispatches in one counter file.
pub const DISPATCHES: usize = 5_000_000;
/// Rows in a `map.csv`. They fit in 1 GiB.
pub const MAP_ROWS: u64 = 1 << 26;
/// Rows that the whole card reads at once.
pub const ROWS: u64 = 1 << 24;
/// Combinations of pitch and rows in one run of `pad`.
pub const PITCHES: usize = 256;
/// Bytes in a map. Its labels take 256 MiB of the host's memory, at 64 B a line.
pub const MAP_SPAN: u64 = 4 * GIB;
/// Bytes in a kernel file.
pub const KERNEL_FILE: u64 = 64 << 10;
/// Characters in one of its expressions.
pub const EXPRESSION: usize = 256;
/// Its sizes.
pub const KERNEL_SIZES: usize = 128;
/// Its accesses. Their strides fit the 4 KiB of arguments that a kernel may have.
pub const KERNEL_ACCESSES: usize = 60;
/// The bytes that one of them may have.
pub const ELEMENTS: [u64; 5] = [1, 2, 4, 8, 16];
/// The three dimensions of a block and of a grid, as CUDA bounds them, and the steps.
pub const AXES: [u32; 7] = [1024, 1024, 64, i32::MAX as u32, 65_535, 65_535, 1 << 20];
pub const BLOCK_THREADS: u64 = 1024;
/// AMD counts a grid's threads in 32 bits.
pub const GRID_THREADS: u64 = 1 << 31;
/// Accesses of all threads in one launch: at worst, some tenths of a second.
pub const KERNEL_WORK: u64 = 1 << 34;
