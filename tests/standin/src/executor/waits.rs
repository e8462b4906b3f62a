//! Operations in flight, and what a wait proves about them ("Data Dependency Resolution").

use std::collections::VecDeque;

use crate::fault::{Fault, Result, Rule};
use crate::isa::{Counts, Instruction, Registers, register_name};
use crate::target::{Counters, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Or an atomic that returns a value.
    VectorLoad,
    /// Or an atomic that returns none.
    VectorStore,
    Invalidation,
    Lds,
    ScalarMemory,
}

#[derive(Clone, Copy)]
struct Pending {
    kind: Kind,
    results: Registers,
    held_sources: Registers,
    completed: u64,
}

/// Each queue has its oldest operation in front.
#[derive(Default)]
pub(super) struct InFlight {
    vm: VecDeque<Pending>,
    vs: VecDeque<Pending>,
    lds: VecDeque<Pending>,
    scalar: VecDeque<Pending>,
    /// Unions over the queues, as every instruction asks for them.
    results: Registers,
    held_sources: Registers,
}

impl InFlight {
    pub fn issue(
        &mut self,
        kind: Kind,
        instruction: &Instruction,
        completed: u64,
        target: &Target,
    ) {
        let held =
            if target.holds_scalar_sources { Registers::SCALAR } else { Registers::default() };
        let pending = Pending {
            kind,
            results: instruction.writes,
            held_sources: instruction.reads.shared_with(held),
            completed,
        };
        self.results = self.results.with(pending.results);
        self.held_sources = self.held_sources.with(pending.held_sources);
        let counters = &target.counters;
        if kind == Kind::Invalidation && counters.invalidation_is_unclear {
            self.vs.push_back(pending);
        }
        let queue = match kind {
            Kind::VectorStore if counters.stores != counters.loads => &mut self.vs,
            Kind::VectorLoad | Kind::VectorStore | Kind::Invalidation => &mut self.vm,
            Kind::Lds => &mut self.lds,
            Kind::ScalarMemory => &mut self.scalar,
        };
        queue.push_back(pending);
    }

    /// Retires what the wait proves complete, and returns the clock at which all of that is.
    pub fn wait(&mut self, counts: Counts) -> u64 {
        // Scalar results return in any order, so only a count of zero says anything about them.
        let scalar_count = counts.scalar.filter(|&left| left == 0);
        let mut completed = 0;
        for (queue, left) in [
            (&mut self.vm, counts.loads),
            (&mut self.vs, counts.stores),
            (&mut self.lds, counts.lds),
            (&mut self.scalar, scalar_count),
        ] {
            while left.is_some_and(|left| queue.len() > left) {
                completed =
                    queue.pop_front().map_or(completed, |pending| completed.max(pending.completed));
            }
        }
        (self.results, self.held_sources) =
            self.all().fold(Default::default(), |(results, held), pending| {
                (pending.results.with(results), pending.held_sources.with(held))
            });
        completed
    }

    fn all(&self) -> impl Iterator<Item = &Pending> {
        self.vm.iter().chain(&self.vs).chain(&self.lds).chain(&self.scalar)
    }

    pub fn has_vector_load(&self) -> bool {
        self.vm.iter().any(|pending| pending.kind == Kind::VectorLoad)
    }

    /// A store, atomic or invalidation that may be incomplete, and the counter that covers it.
    pub fn unfinished_write(&self, counters: &Counters) -> Option<(&'static str, &'static str)> {
        [(&self.vm, counters.loads), (&self.vs, counters.stores)].into_iter().find_map(
            |(queue, counter)| {
                queue.iter().find_map(|pending| match pending.kind {
                    Kind::VectorStore => Some(("a store or atomic", counter)),
                    Kind::Invalidation => Some(("an invalidation", counter)),
                    _ => None,
                })
            },
        )
    }

    pub fn has_lds_access(&self) -> bool {
        !self.lds.is_empty()
    }

    pub fn check(&self, instruction: &Instruction, counters: &Counters) -> Result<()> {
        if let Some(register) =
            instruction.reads.with(instruction.writes).shared_with(self.results).lowest()
        {
            let only = Registers::only(register);
            let awaits = |queue: &VecDeque<Pending>| {
                queue.iter().any(|pending| pending.results.shared_with(only) == only)
            };
            let counter = match (awaits(&self.vm), awaits(&self.lds)) {
                (true, _) => counters.loads,
                (_, true) => counters.lds,
                _ => counters.scalar,
            };
            let action =
                if instruction.reads.shared_with(only) == only { "read" } else { "overwritten" };
            let detail = format!(
                "{} is {action} before a wait on {counter} covers it",
                register_name(register)
            );
            return Err(Fault::new(Rule::MissingWait, detail));
        }
        if let Some(register) = instruction.writes.shared_with(self.held_sources).lowest() {
            let detail = format!(
                "{} is rewritten while a memory operation may still read it",
                register_name(register)
            );
            return Err(Fault::new(Rule::Hazard, detail));
        }
        Ok(())
    }
}
