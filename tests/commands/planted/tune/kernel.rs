//! Random kernel files, each with a plain evaluation of its indices. The stand-in's tests share this.

use rand::Rng;
use rand::seq::IndexedRandom;

/// What an index may name, after the sizes.
pub const INDICES: [&str; 10] = ["tx", "ty", "tz", "bx", "by", "bz", "step", "x", "y", "z"];

/// A number of elements, and a number of rows of `ld`.
pub type Amount = [i64; 2];

#[derive(Clone, Debug)]
pub struct Access {
    /// As the file says it: `load`, `l2`, `store` and so on.
    pub operation: String,
    pub array: usize,
    pub constant: Amount,
    /// One for each of [`INDICES`].
    pub factors: [Amount; 10],
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub block: [i64; 3],
    pub grid: [i64; 3],
    pub steps: i64,
    pub ld: i64,
    /// The bytes in an element of each array.
    pub arrays: Vec<i64>,
    pub accesses: Vec<Access>,
}

pub fn one_of<T: Copy>(random: &mut impl Rng, choices: &[T]) -> T {
    *choices.choose(random).unwrap()
}

impl Access {
    pub fn new(operation: &str, array: usize, terms: &[(&str, Amount)]) -> Self {
        let factor = |name| terms.iter().find(|term| term.0 == name).map_or([0; 2], |term| term.1);
        Self {
            operation: operation.to_owned(),
            array,
            constant: [0; 2],
            factors: INDICES.map(factor),
        }
    }

    pub fn is_store(&self) -> bool {
        self.operation.starts_with("store")
    }
}

impl Kernel {
    pub fn file(&self) -> String {
        let access = |access: &Access| {
            let terms = INDICES.iter().zip(access.factors).filter(|term| term.1 != [0; 2]);
            let terms = terms.map(|(name, amount)| match amount {
                [elements, 0] => format!(" + {name}*{elements}"),
                [0, rows] => format!(" - {}*ld*{name}", -rows),
                [elements, rows] => format!(" + ({elements}+ld*{rows})*{name}"),
            });
            let (Access { operation, array, constant: [elements, rows], .. }, terms) =
                (access, terms.collect::<String>());
            format!("  '{operation} a{array}[{elements} + {rows}*ld{terms}]',\n")
        };
        let Self { block, grid, steps, ld, .. } = self;
        let accesses: String = self.accesses.iter().map(access).collect();
        let arrays = self.arrays.iter().enumerate().map(|(nth, own)| format!("a{nth} = {own}\n"));
        format!(
            "block = {block:?}\ngrid = {grid:?}\nsteps = {steps}\nvary = 'ld'\naccesses = [\n{accesses}]\n\
             [sizes]\nld = {ld}\n[arrays]\n{}",
            arrays.collect::<String>()
        )
    }

    pub fn blocks(&self) -> i64 {
        self.grid.iter().product()
    }

    /// For each thread of a block in turn, the byte of its array that it accesses.
    pub fn offsets(&self, access: &Access, ld: i64, block: i64, step: i64) -> Vec<i64> {
        let [width, height, depth] = self.block;
        let [bx, by, bz] = [
            block % self.grid[0],
            block / self.grid[0] % self.grid[1],
            block / self.grid[0] / self.grid[1],
        ];
        let elements = |[elements, rows]: Amount| elements + rows * ld;
        let (constant, f) = (elements(access.constant), access.factors.map(elements));
        let of_block = constant + f[3] * bx + f[4] * by + f[5] * bz + f[6] * step;
        let mut offsets = Vec::with_capacity((width * height * depth) as usize);
        for tz in 0..depth {
            for ty in 0..height {
                let (y, z) = (by * height + ty, bz * depth + tz);
                let of_row = of_block + f[1] * ty + f[2] * tz + f[8] * y + f[9] * z;
                let index = |tx| of_row + f[0] * tx + f[7] * (bx * width + tx);
                offsets.extend((0..width).map(|tx| index(tx) * self.arrays[access.array]));
            }
        }
        offsets
    }
}
