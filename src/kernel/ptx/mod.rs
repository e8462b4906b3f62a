//! PTX, which the NVIDIA driver compiles. The files beside this one are the text.

use super::template::fill;
use super::{Kernel, Role, Variant};
use crate::pattern::{FILL_BIAS, TABLE_WORDS};

pub fn source(variant: Variant, role: Role) -> String {
    let mut words = vec![
        ("variant", variant.to_string()),
        ("bits", variant.bits().flat_map(|bit| [".", bit]).collect()),
        ("bias", format!("{FILL_BIAS:#x}")),
        ("table_words", TABLE_WORDS.to_string()),
        ("arguments", include_str!("arguments.ptx").to_owned()),
        ("copy_in", include_str!("copy_in.ptx").to_owned()),
        ("copy_out", include_str!("copy_out.ptx").to_owned()),
        ("timed_load", include_str!("timed_load.ptx").to_owned()),
    ];
    words.extend(Kernel::ALL.map(|kernel| (kernel.name(), kernel.symbol(variant, role))));
    fill(include_str!("kernels.ptx"), &words)
}
