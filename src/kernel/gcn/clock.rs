//! The snippets that time an access or a ring. Each leaves its result in s28, a ring's in s[28:29].

use super::dialect::Clock;

/// A clock that wraps cannot time a whole ring, so s[24:25] adds the time up from reading to reading.
const ADD_LAP: &str = "s_getreg_b32 s27, {clock}  ; it wraps, so the time is added up load by load
    s_sub_u32 s26, s27, s26
    {lap_unwrapped}
    s_add_u32 s24, s24, s26
    s_addc_u32 s25, s25, 0
    s_mov_b32 s26, s27";

impl Clock {
    pub fn snippets(self) -> Vec<(&'static str, String)> {
        let own = |pairs: &[(&'static str, &str)]| {
            pairs.iter().map(|&(name, text)| (name, text.to_owned())).collect()
        };
        match self {
            Self::Memtime => own(&[
                ("clock_start", "s_memtime s[24:25]\n    {scalar_loads_done}"),
                ("clock_end", "s_memtime s[26:27]\n    {scalar_loads_done}"),
                ("elapsed", "s_sub_u32 s28, s26, s24"),
                ("ring_start", "{clock_start}"),
                ("ring_lap", ""),
                ("ring_end", "{clock_end}"),
                ("ring_elapsed", "{elapsed}\n    s_subb_u32 s29, s27, s25"),
            ]),
            Self::Register(register, bits) => {
                let unwrapped = |sgpr: &str| match bits {
                    32 => String::new(),
                    _ => format!("s_and_b32 {sgpr}, {sgpr}, {:#x}", self.mask()),
                };
                own(&[
                    ("clock", register),
                    ("clock_start", "s_getreg_b32 s24, {clock}"),
                    ("clock_end", "s_getreg_b32 s26, {clock}"),
                    (
                        "elapsed",
                        format!("s_sub_u32 s28, s26, s24\n    {}", unwrapped("s28")).trim_end(),
                    ),
                    ("lap_unwrapped", &unwrapped("s26")),
                    ("ring_start", "s_mov_b64 s[24:25], 0\n    s_getreg_b32 s26, {clock}"),
                    ("ring_lap", ADD_LAP),
                    ("ring_end", ADD_LAP),
                    ("ring_elapsed", "s_mov_b64 s[28:29], s[24:25]"),
                ])
            }
        }
    }

    /// The bits that count in the low word of a difference.
    pub fn mask(self) -> u32 {
        match self {
            Self::Memtime => u32::MAX,
            Self::Register(_, bits) => u32::MAX >> (32 - bits),
        }
    }
}
