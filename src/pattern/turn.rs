//! Accesses from a compute unit of one's choice.

/// What one lane does on one compute unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Turn {
    /// Counted over all dies.
    pub unit: u32,
    /// Not empty.
    pub offsets: Vec<u64>,
}
