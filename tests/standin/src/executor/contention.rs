//! How the vector accesses of one workgroup hold each other up, if that is planted.
//!
//! They must be told in the order of their issue. Other workgroups have other clocks, and so no part in it.

#[derive(Default)]
pub(super) struct Contention {
    /// When each bank of L2 can take its next request. It grows as banks are asked.
    banks_free: Vec<u64>,
    /// When the latest load returns on each of the two compute units that a workgroup may span.
    last_returns: [u64; 2],
}

impl Contention {
    /// The cycles for which a request that is `issued` waits at `bank`, which it then keeps for `busy`.
    pub fn wait_at_bank(&mut self, bank: usize, issued: u64, busy: u64) -> u64 {
        self.banks_free.resize(self.banks_free.len().max(bank + 1), 0);
        let served = self.banks_free[bank].max(issued);
        self.banks_free[bank] = served + busy;
        served - issued
    }

    /// When a load whose data is `ready` returns, if it may pass no earlier load of its compute unit.
    pub fn return_in_order(&mut self, unit: usize, ready: u64) -> u64 {
        let last = &mut self.last_returns[unit % 2];
        *last = ready.max(*last);
        *last
    }
}
