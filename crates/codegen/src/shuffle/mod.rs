//! The shuffle planner. A target lists its [`Move`]s, and one search finds the cheapest few that make a mask.
//! `docs/shuffles.md` has the whole picture.

mod explain;
pub(crate) mod horizontal;
mod leaves;
pub(crate) mod mask;
mod moves;
pub(crate) mod patterns;
mod plan;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub(crate) use self::explain::explain_instruction;
pub use self::explain::explain_shuffle;
pub(crate) use self::mask::Mask;
pub(crate) use self::moves::{Action, Cost, How, INSTRUCTION, Move, PICK_ZERO};
pub(crate) use self::plan::{Plan, Source, Step};
use self::search::Repertoire;
use crate::Target;

/// A constant is loaded where it is needed, except that a loop keeps it in a register while it has one to spare.
const CONSTANT_COST: Cost = INSTRUCTION;
pub(crate) const CONSTANT_COST_IN_LOOP: Cost = 3;
/// Without a plan, lanes are moved one by one.
const COST_WITHOUT_PLAN: Cost = 32 * INSTRUCTION;

/// Plans shuffles for one target, and remembers the plans. A plan does not depend on what was asked before.
pub(crate) struct Planner {
    pub target: Target,
    /// By the vector's size and whether it is in a loop. Each is built when it is first needed.
    repertoires: FxHashMap<(u8, bool), Repertoire>,
    plans: FxHashMap<(Mask, u8, bool), Option<Arc<Plan>>>,
}

impl Planner {
    pub fn new(target: Target) -> Planner {
        Planner { target, repertoires: FxHashMap::default(), plans: FxHashMap::default() }
    }

    /// The plan that does `mask` in each 128-bit part of vectors of `size` bytes. There always is one if the target
    /// has a table look-up.
    pub fn plan(&mut self, mask: &Mask, size: u8, in_loop: bool) -> Option<Arc<Plan>> {
        let plan = self.plans.entry((*mask, size, in_loop)).or_insert_with(|| {
            let repertoire = self.repertoires.entry((size, in_loop)).or_insert_with(|| {
                let moves = (self.target.arch().info().shuffle_moves)(self.target, size);
                Repertoire::new(moves, if in_loop { CONSTANT_COST_IN_LOOP } else { CONSTANT_COST })
            });
            repertoire.plan(mask).map(Arc::new)
        });
        plan.clone()
    }

    pub fn cost(&mut self, mask: &Mask, size: u8, in_loop: bool) -> Cost {
        self.plan(mask, size, in_loop).map_or(COST_WITHOUT_PLAN, |plan| plan.cost)
    }
}
