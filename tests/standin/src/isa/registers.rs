//! Operands, and sets of registers in one numbering: scalar ones as encoded, then the VGPRs.

pub(crate) const VCC: usize = 106;
pub(crate) const TTMP9: usize = 117;
const M0: usize = 124;
/// SCC has no operand number that can be written, so it borrows a free one.
pub(crate) const SCC: usize = 125;
pub(crate) const EXEC: usize = 126;
pub(crate) const FIRST_VGPR: usize = 128;
/// Half of what the hardware has, which keeps sets small. Higher ones count as unknown.
const VGPRS: usize = 128;
pub(crate) const REGISTER_COUNT: usize = FIRST_VGPR + VGPRS;

const SPECIAL: [(&str, usize, usize); 9] = [
    ("vcc_lo", VCC, 1),
    ("vcc_hi", VCC + 1, 1),
    ("vcc", VCC, 2),
    ("ttmp9", TTMP9, 1),
    ("m0", M0, 1),
    ("scc", SCC, 1),
    ("exec_lo", EXEC, 1),
    ("exec_hi", EXEC + 1, 1),
    ("exec", EXEC, 2),
];

pub(crate) fn register_name(register: usize) -> String {
    match SPECIAL.iter().find(|&&(_, first, _)| first == register) {
        Some((name, ..)) => (*name).to_owned(),
        None if register < FIRST_VGPR => format!("s{register}"),
        None => format!("v{}", register - FIRST_VGPR),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    /// Absent, `off` or `null`: reads as zero, and discards what is written.
    None,
    Scalar {
        first: usize,
        count: usize,
    },
    Vector {
        first: usize,
        count: usize,
    },
    /// Already extended to 64 bits: an inline constant by its sign, a literal by zeros.
    Constant(u64),
}

impl Operand {
    pub(super) fn parse(text: &str) -> Option<Self> {
        if let Some(&(_, first, count)) = SPECIAL.iter().find(|(name, ..)| *name == text) {
            return Some(Self::Scalar { first, count });
        }
        if matches!(text, "off" | "null") {
            return Some(Self::None);
        }
        if let Some(range) = text.strip_prefix('s') {
            return parse_range(range, VCC).map(|(first, count)| Self::Scalar { first, count });
        }
        if let Some(range) = text.strip_prefix('v') {
            return parse_range(range, VGPRS).map(|(first, count)| Self::Vector { first, count });
        }
        // An integer such as 0x40000000 is printed as the inline float that has its bits.
        let float = || text.parse::<f32>().ok().map(|value| value.to_bits().into());
        parse_integer(text).map(|value| value as u64).or_else(float).map(Self::Constant)
    }

    /// The scalar registers from `first` on that hold one bit for each lane.
    pub fn lane_mask(first: usize, wave_size: u32) -> Self {
        Self::Scalar { first, count: wave_size as usize / 32 }
    }

    /// How many registers it names.
    pub fn count(self) -> usize {
        match self {
            Self::Scalar { count, .. } | Self::Vector { count, .. } => count,
            Self::None | Self::Constant(_) => 0,
        }
    }

    pub fn registers(self) -> Registers {
        let first = match self {
            Self::Scalar { first, .. } => first,
            Self::Vector { first, .. } => FIRST_VGPR + first,
            Self::None | Self::Constant(_) => 0,
        };
        (first..first + self.count())
            .fold(Registers::default(), |set, register| set.with(Registers::only(register)))
    }
}

/// Reads `7` or `[4:7]` as a first register and a count.
fn parse_range(text: &str, limit: usize) -> Option<(usize, usize)> {
    let inner = text.trim_start_matches('[').trim_end_matches(']');
    let (first, last) = inner.split_once(':').unwrap_or((inner, inner));
    let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
    (first <= last && last < limit).then(|| (first, last - first + 1))
}

pub(super) fn parse_integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let value = match digits.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    value.ok().map(|value| sign * value)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Registers {
    scalar: u128,
    vector: u128,
}

impl Registers {
    pub const SCALAR: Self = Self { scalar: u128::MAX, vector: 0 };

    pub fn only(register: usize) -> Self {
        match register.checked_sub(FIRST_VGPR) {
            None => Self { scalar: 1 << register, vector: 0 },
            Some(vgpr) => Self { scalar: 0, vector: 1 << vgpr },
        }
    }

    pub fn with(self, other: Self) -> Self {
        Self { scalar: self.scalar | other.scalar, vector: self.vector | other.vector }
    }

    pub fn without(self, other: Self) -> Self {
        Self { scalar: self.scalar & !other.scalar, vector: self.vector & !other.vector }
    }

    pub fn shared_with(self, other: Self) -> Self {
        Self { scalar: self.scalar & other.scalar, vector: self.vector & other.vector }
    }

    pub fn lowest(self) -> Option<usize> {
        match (self.scalar, self.vector) {
            (0, 0) => None,
            (0, vector) => Some(FIRST_VGPR + vector.trailing_zeros() as usize),
            (scalar, _) => Some(scalar.trailing_zeros() as usize),
        }
    }

    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let register = self.lowest()?;
            let bits = if register < FIRST_VGPR { &mut self.scalar } else { &mut self.vector };
            *bits &= *bits - 1;
            Some(register)
        })
    }
}
