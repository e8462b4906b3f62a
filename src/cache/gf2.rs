//! Linear algebra over GF(2), with a `u64` for a vector.

/// Bit `i` of the result is the parity of `vector` under mask `i`.
#[inline(always)]
pub fn apply(masks: &[u64], vector: u64) -> u64 {
    masks.iter().rev().fold(0, |bits, mask| bits << 1 | u64::from((vector & mask).count_ones() & 1))
}

/// [`apply`] from tables, one for each byte of the vector, as a simulated load spends most of its time here.
#[derive(Clone, Debug)]
pub struct LinearMap {
    masks: Vec<u64>,
    tables: Box<[[u64; 256]; 8]>,
}

impl LinearMap {
    pub fn new(masks: Vec<u64>) -> Self {
        let mut tables = Box::new([[0; 256]; 8]);
        for (place, table) in tables.iter_mut().enumerate() {
            for bit in 0..8 {
                let image = apply(&masks, 1 << (8 * place + bit));
                (0..1 << bit).for_each(|rest| table[1 << bit | rest] = image ^ table[rest]);
            }
        }
        Self { tables, masks }
    }

    pub fn masks(&self) -> &[u64] {
        &self.masks
    }

    #[inline(always)]
    pub fn apply(&self, vector: u64) -> u64 {
        let part = |place: usize| self.tables[place][(vector >> (8 * place)) as u8 as usize];
        let low = part(0) ^ part(1) ^ part(2) ^ part(3) ^ part(4);
        // No simulated address has more than five bytes.
        if vector >> 40 == 0 { low } else { low ^ part(5) ^ part(6) ^ part(7) }
    }
}

/// What is left of `vector` outside the span of a [`basis`]: zero if it lies inside.
pub fn reduce(basis: &[u64], vector: u64) -> u64 {
    basis.iter().fold(vector, |rest, row| rest.min(rest ^ row))
}

/// The reduced echelon basis of the span, ascending. Equal spans have equal bases.
pub fn basis(vectors: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut rows: Vec<u64> = Vec::new();
    for vector in vectors {
        let new = reduce(&rows, vector);
        if new != 0 {
            rows.iter_mut().for_each(|row| *row = reduce(&[new], *row));
            rows.push(new);
        }
    }
    rows.sort_unstable();
    rows
}

/// A basis of the masks, over the bits of `domain`, that give every one of `vectors` even parity.
pub fn annihilator(vectors: &[u64], domain: u64) -> Vec<u64> {
    let rows = basis(vectors.iter().map(|vector| vector & domain));
    let pivot = |row: &u64| 1u64 << row.ilog2();
    let free = rows.iter().fold(domain, |free, row| free & !pivot(row));
    (0..u64::BITS)
        .map(|bit| 1 << bit)
        .filter(|bit| free & bit != 0)
        .map(|bit| {
            rows.iter().filter(|&row| row & bit != 0).fold(bit, |mask, row| mask | pivot(row))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn the_tables_give_each_masks_parity(masks in prop::collection::vec(any::<u64>(), 0..24), vector: u64) {
            let image = LinearMap::new(masks.clone()).apply(vector);
            for (bit, mask) in masks.iter().enumerate() {
                prop_assert_eq!(image >> bit & 1, u64::from((vector & mask).count_ones() % 2));
            }
        }

        #[test]
        fn the_annihilator_accepts_exactly_the_span(vectors in prop::collection::vec(0..256u64, 0..6)) {
            let (masks, rows) = (annihilator(&vectors, 255), basis(vectors.iter().copied()));
            let span = vectors.iter().fold(vec![0], |span, v| span.iter().flat_map(|&s| [s, s ^ v]).collect());
            for vector in 0..256 {
                prop_assert_eq!(apply(&masks, vector) == 0, span.contains(&vector));
                prop_assert_eq!(reduce(&rows, vector) == 0, span.contains(&vector));
            }
            prop_assert_eq!(basis(span), rows);
        }
    }
}
