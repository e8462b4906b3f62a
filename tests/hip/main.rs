//! The AMD path from end to end: the `setclash` executable, an unmodified HIP runtime, and the
//! stand-in driver of `tests/standin`. `scripts/test-hip` installs what these tests need.
#![cfg(target_os = "linux")]

mod over_standin;
