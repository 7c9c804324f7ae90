//! The optimiser: one pass a file, and here the list of them.

mod bitmasks;
mod branches;
mod dead_code;
mod invariants;
mod merge_blocks;
pub(crate) mod optional_operations;
mod redundant_loads;
mod redundant_params;
mod selects;
mod shuffles;
mod substitution;

use crate::Arch;
use crate::cfg::{Cfg, Predecessors};
use crate::ir::{Function, Op};
use crate::shuffle::Planner;

/// The buffers of all passes.
#[derive(Default)]
pub(crate) struct Optimiser {
    predecessors: Predecessors,
    substitution: substitution::Substitution,
    branches: branches::Branches,
    dead_code: dead_code::DeadCode,
    shuffles: shuffles::Shuffles,
    invariants: invariants::Invariants,
}

impl Optimiser {
    pub fn run(&mut self, func: &mut Function, cfg: &mut Cfg, planner: &mut Planner) {
        self.substitution.reset(func);
        self.branches.simplify(func);
        self.predecessors.compute(func);
        redundant_params::remove(func, &self.predecessors, &mut self.substitution);
        redundant_loads::remove(func, &self.predecessors, &mut self.substitution);
        self.substitution.apply(func);
        self.dead_code.remove(func, &self.predecessors);
        self.branches.simplify(func);
        self.predecessors.compute(func);
        if selects::form(func, &self.predecessors) {
            self.branches.simplify(func);
            self.prune_values(func);
        }
        merge_blocks::merge(func, &self.predecessors);
        if planner.target.arch() != Arch::X64 && bitmasks::defer(func, &mut self.predecessors) {
            self.predecessors.compute(func);
            merge_blocks::merge(func, &self.predecessors);
        }
        cfg.arrange(func);
        for direction in [Op::Store, Op::Load] {
            if self.shuffles.form_groups(func, cfg, planner, direction) {
                self.predecessors.compute(func);
                self.dead_code.remove(func, &self.predecessors);
            }
        }
        if self.shuffles.improve(func, cfg, planner, &mut self.substitution) {
            self.substitution.apply(func);
            self.predecessors.compute(func);
            self.dead_code.remove(func, &self.predecessors);
        }
        self.invariants.hoist(func, cfg);
    }

    /// Cleans up after a pass that has added blocks.
    pub fn rearrange(&mut self, func: &mut Function, cfg: &mut Cfg) {
        self.prune_values(func);
        merge_blocks::merge(func, &self.predecessors);
        cfg.arrange(func);
    }

    /// Ensures that every block is reachable.
    pub fn prune_blocks(&mut self, func: &mut Function) {
        self.branches.simplify(func);
    }

    /// Removes redundant parameters and dead values, and leaves blocks and edges as they are.
    pub fn prune_values(&mut self, func: &mut Function) {
        self.substitution.reset(func);
        self.predecessors.compute(func);
        redundant_params::remove(func, &self.predecessors, &mut self.substitution);
        self.substitution.apply(func);
        self.dead_code.remove(func, &self.predecessors);
    }
}
