//! The cache-control modifiers of a memory instruction.

/// The bits that an instruction has, or on gfx12 the values of its `scope:` and `th:`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheBits(u32);

impl CacheBits {
    const NAMES: [&str; 17] = [
        "glc", "slc", "dlc", "sc0", "sc1", "nt", "se", "dev", "sys", "ht", "lu", "wb", "nt-rt",
        "rt-nt", "nt-ht", "nt-wb", "return",
    ];
    pub(crate) const GLC: Self = Self(1);
    pub(crate) const DLC: Self = Self(1 << 2);
    pub(crate) const SC1: Self = Self(1 << 4);
    pub(crate) const NT: Self = Self(1 << 5);
    pub(crate) const SYSTEM: Self = Self(1 << 8);
    /// Any of gfx12's scopes but the compute unit's.
    pub(crate) const WIDER_THAN_CU: Self = Self(0b111 << 6);

    /// The bit or value that setclash calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|known| *known == name).map(|index| Self(1 << index))
    }

    /// One word of LLVM's disassembly: `glc`, `scope:SCOPE_DEV` or `th:TH_LOAD_NT_RT`.
    pub(crate) fn spelt(word: &str) -> Option<Self> {
        let value = |text: &str| Self::named(&text.to_lowercase().replace('_', "-"));
        match word.split_once(':') {
            None => Self::named(word),
            Some(("scope", scope)) => value(scope.strip_prefix("SCOPE_")?),
            Some(("th", hint)) => match hint.strip_prefix("TH_")?.split_once('_')? {
                // LLVM's names for hint 3 at system scope.
                ("LOAD", "BYPASS") => value("lu"),
                ("STORE", "BYPASS") => value("wb"),
                // An atomic's hint is separate bits.
                ("ATOMIC", bits) => {
                    bits.split('_').try_fold(Self(0), |all, bit| Some(all.with(value(bit)?)))
                }
                (_, hint) => value(hint),
            },
            Some(_) => None,
        }
    }

    /// The bits of both.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn shares_a_bit_with(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
