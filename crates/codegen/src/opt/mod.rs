//! The optimiser, one pass a file. [`pipeline`](crate::pipeline) says in which order they run.

pub(crate) mod arrange;
pub(crate) mod bitmasks;
mod branches;
pub(crate) mod byte_products;
mod dead_code;
pub(crate) mod expansion;
pub(crate) mod halves;
pub(crate) mod invariants;
pub(crate) mod lane_conversions;
pub(crate) mod lane_stores;
pub(crate) mod lane_sums;
pub(crate) mod merge_blocks;
pub(crate) mod optional_operations;
pub(crate) mod prefetch;
pub(crate) mod redundant_loads;
mod redundant_params;
pub(crate) mod schedule;
pub(crate) mod selects;
pub(crate) mod shuffles;
mod substitution;
pub(crate) mod value_numbering;

use crate::ir::Function;

/// The passes that tidy up after others, with their buffers.
#[derive(Default)]
pub(crate) struct Cleaner {
    pub substitution: substitution::Substitution,
    branches: branches::Branches,
    dead_code: dead_code::DeadCode,
}

impl Cleaner {
    /// Ensures that every block is reachable.
    pub fn simplify_branches(&mut self, func: &mut Function) {
        self.branches.simplify(func);
    }

    pub fn remove_redundant_params(&mut self, func: &mut Function) {
        redundant_params::remove(func, &mut self.substitution);
    }

    pub fn remove_dead_code(&mut self, func: &mut Function) {
        self.dead_code.remove(func);
    }

    /// Removes redundant parameters and dead values, and leaves blocks and edges as they are.
    pub fn prune_values(&mut self, func: &mut Function) {
        self.remove_redundant_params(func);
        self.remove_dead_code(func);
    }
}
