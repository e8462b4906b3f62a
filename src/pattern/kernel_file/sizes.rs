//! From a kernel file's expressions to its workload.

use std::collections::BTreeMap;

use super::expression::{Expression, Linear};
use super::file::{Access, INDICES, KernelFile, Stated};
use crate::cache::Target;
use crate::error::{Error, Result};
use crate::limits;
use crate::pattern::{AXES, BLOCK, Operation, STEP, Strided, THREAD, Variant, Workload};

/// The value of each size.
type Values<'a> = BTreeMap<&'a str, i64>;

impl KernelFile {
    /// The same with another value of one size. Those that are worked out from it follow.
    pub fn with(mut self, name: &str, value: i64) -> Result<Self> {
        let Some(size) = self.sizes.get_mut(&name.to_ascii_lowercase()) else {
            return Err(self.unknown(name));
        };
        size.value = Expression::Number(value);
        Ok(self)
    }

    pub fn size(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.values()?.get(name).copied())
    }

    /// The error for a name that no size has.
    pub fn unknown(&self, name: &str) -> Error {
        let known = Vec::from_iter(self.sizes.keys().map(String::as_str)).join(", ");
        let has = if known.is_empty() { "none" } else { &known };
        Error::input(format!(
            "unknown size `{}`; add it under [sizes], which has {has:.200}",
            name.escape_debug()
        ))
    }

    /// Sizes may name each other in any order.
    fn values(&self) -> Result<Values<'_>> {
        let mut values = Values::new();
        let mut open = Vec::from_iter(&self.sizes);
        if let Some((_, size)) = open.get(limits::KERNEL_SIZES) {
            return Err(size.blame(Error::input(format!(
                "there are more sizes than the limit of {}; leave out those that nothing uses",
                limits::KERNEL_SIZES
            ))));
        }
        while let Some(&(_, first)) = open.first() {
            let waits = |name: &&str| self.sizes.contains_key(*name) && !values.contains_key(name);
            let ready = open.iter().position(|(_, size)| !size.value.names().iter().any(waits));
            let (name, size) = open.remove(ready.ok_or_else(|| {
                first.blame(Error::input(
                    "it rests on sizes that are worked out from each other; give one of them a number",
                ))
            })?);
            let value = self.constant(&size.value, &values).map_err(|error| size.blame(error))?;
            values.insert(name, value);
        }
        Ok(values)
    }

    fn look_up(&self, name: &str, values: &Values) -> Result<Linear> {
        match values.get(name) {
            Some(&value) => Ok(Linear::of(value)),
            None if INDICES.contains(&name) => Err(Error::input(format!(
                "`{name}` is an index, which only an access may use; use numbers and sizes here"
            ))),
            None => Err(self.unknown(name)),
        }
    }

    fn constant(&self, expression: &Expression, values: &Values) -> Result<i64> {
        Ok(expression.evaluate(&|name| self.look_up(name, values))?.constant)
    }

    fn counts(&self, values: &Values) -> Result<[u32; AXES]> {
        let mut counts = [1; AXES];
        let shape = [(&self.block, THREAD.start), (&self.grid, BLOCK.start)];
        for (stated, first) in shape.into_iter().chain(self.steps.iter().map(|own| (own, STEP))) {
            for (axis, expression) in (first..).zip(&stated.value) {
                let count = self.constant(expression, values).and_then(|count| {
                    let most = limits::AXES[axis];
                    u32::try_from(count).ok().filter(|own| (1..=most).contains(own)).ok_or_else(
                        || {
                            Error::input(format!(
                                "`{}` would take {count} values; give 1 to the limit of {most}",
                                INDICES[axis]
                            ))
                        },
                    )
                });
                counts[axis] = count.map_err(|error| stated.blame(error))?;
            }
        }
        Ok(counts)
    }

    fn strided(
        &self,
        access: &Access,
        values: &Values,
        counts: &[u32; AXES],
        target: &'static Target,
    ) -> Result<Strided> {
        let look_up = |name: &str| {
            let mut index = Linear::default();
            match INDICES.iter().position(|own| *own == name) {
                None => return self.look_up(name, values),
                Some(axis @ ..AXES) => index.factors[axis] = 1,
                Some(sum) => {
                    let axis = sum - AXES;
                    index.factors[axis] = 1;
                    index.factors[BLOCK.start + axis] = counts[axis].into();
                }
            }
            Ok(index)
        };
        let offset = access.index.evaluate(&look_up)?.times(access.bytes as i64)?;
        let operation = access.operation.on(target)?;
        if operation.protects() {
            return Err(Error::input(format!(
                "`{operation}` would leave protected lines in L2 for other programs to trip over; use other bits"
            )));
        }
        let strides =
            std::array::from_fn(|own| if counts[own] > 1 { offset.factors[own] } else { 0 });
        let strided = Strided { operation, bytes: access.bytes, origin: offset.constant, strides };
        let reach = strided.reach(counts);
        match reach.end.max(-reach.start) {
            bytes if bytes > limits::BUFFER.into() => Err(Error::input(format!(
                "it reaches {bytes} B from index 0, over the limit of {} GiB of memory; make the sizes smaller",
                limits::BUFFER >> 30
            ))),
            _ => Ok(strided),
        }
    }

    /// Each origin counts from index 0 of its own array, until a layout places them.
    pub fn workload(&self, target: &'static Target) -> Result<Workload> {
        let values = self.values()?;
        let counts = self.counts(&values)?;
        let strided = |own: &Stated<Access>| {
            self.strided(&own.value, &values, &counts, target).map_err(|error| own.blame(error))
        };
        let accesses = self.accesses.iter().map(strided).collect::<Result<_>>()?;
        let workload = Workload { counts, accesses };
        let threads = workload.threads().saturating_mul(workload.blocks());
        let repeating = self.steps.as_ref().filter(|_| workload.steps() > 1).unwrap_or(&self.grid);
        for (stated, count, what, most) in [
            (&self.block, workload.threads(), "threads in a block", limits::BLOCK_THREADS),
            (&self.grid, threads, "threads in all", limits::GRID_THREADS),
            (repeating, workload.work(), "accesses in a launch", limits::KERNEL_WORK),
        ] {
            if count > most {
                return Err(stated.blame(Error::input(format!(
                    "that makes {count} {what}, over the limit of {most}; make it smaller"
                ))));
            }
        }
        Ok(workload)
    }

    /// `workload` with the bits of `variant` on each access that says `load`.
    pub fn with_bits(&self, mut workload: Workload, variant: Variant) -> Workload {
        for (own, stated) in workload.accesses.iter_mut().zip(&self.accesses) {
            if stated.value.takes_bits {
                own.operation = Operation::load(variant);
            }
        }
        workload
    }

    /// Leads `error` by the line that gives the count of `axis`.
    pub fn blame_count(&self, axis: usize, error: Error) -> Error {
        match &self.steps {
            Some(steps) if axis == STEP => steps.blame(error),
            _ if THREAD.contains(&axis) => self.block.blame(error),
            _ => self.grid.blame(error),
        }
    }
}
