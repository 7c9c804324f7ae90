//! Vectorising: does like scalar operations as one vector operation.
//!
//! A loop, or a run of straight code, gets a vector version behind a guard. The guard proves that no access is out of
//! bounds and that none depends on a store which is put off; so the vector version does all its loads first and its
//! stores last, and cannot trap. All that the guard turns away runs in the original.
//!
//! | Part | Job |
//! |---|---|
//! | [`body`] | Copies the code into one block without branches, and says what is known of each value and access |
//! | [`pack`] | Makes the vector code. It is run on a draft for its [`cost`], and again on the function if that pays |
//! | [`guard`] | The tests |
//! | [`loops`], [`straight`] | Choose among drafts, and join the result to the function |
//! | [`nest`] | Runs the iterations of an outer loop side by side. It tests as it goes, and so needs no guard |

mod body;
mod choice;
mod cost;
mod guard;
mod loops;
mod nest;
mod pack;
mod scalars;
mod straight;
mod tier;

use self::cost::Costs;
use crate::Target;
use crate::ir::{Builder, Function, Type};
use crate::remark::Remarks;

pub(crate) struct Vectoriser {
    costs: Costs,
    /// For the body in hand, for drafts, and for the function.
    source: Builder,
    draft: Builder,
    out: Builder,
}

impl Vectoriser {
    /// `None` for a target whose vector instructions are too few.
    pub fn new(target: Target) -> Option<Vectoriser> {
        let builder = || Builder::new(target.pointer_type());
        target.vectorises().then(|| Vectoriser {
            costs: Costs::new(target),
            source: builder(),
            draft: builder(),
            out: builder(),
        })
    }

    /// Needs the blocks to have been arranged. Returns whether it has changed anything, in which case there are dead code
    /// and unreachable blocks.
    pub fn run(&mut self, func: &mut Function, remarks: &mut Remarks) -> bool {
        if !has_plain_heap(func) {
            return false;
        }
        // The blocks and loops that were there stay as they are, so this goes on describing them.
        let cfg = func.cfg();
        let blocks = func.block_count();
        let vectorised = self.vectorise_loops(func, &cfg, remarks);
        // Such a loop is left with only the last few iterations.
        let is_remainder = |&block: &_| vectorised.binary_search(&cfg.blocks[block].in_loop).is_ok();
        let is_rare = |&block: &_| cfg.blocks[block].cold || cfg.blocks[block].is_rare;
        self.vectorise_runs(func, cfg.blocks.keys().filter(|block| !is_rare(block) && !is_remainder(block)));
        func.block_count() != blocks
    }
}

/// Whether all that is below the heap's size can be accessed, with 32-bit addresses.
fn has_plain_heap(func: &Function) -> bool {
    func.context_layout().heap().is_some_and(|heap| !heap.has_holes && heap.index == Type::I32)
}
