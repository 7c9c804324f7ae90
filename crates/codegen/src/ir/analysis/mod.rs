//! Facts about a whole function, computed when a pass asks and kept until an edit outdates them.
//!
//! A pass gets a snapshot, which it may go on reading while it edits. The snapshot then describes the function as it
//! was, and the next request computes a new one. Once no pass holds the old one, its buffers are used again.
//!
//! | Request | Outdated by a change to |
//! |---|---|
//! | [`Function::predecessors`], [`Function::dominators`], [`Function::loop_nest`] | blocks or edges |
//! | `Function::cfg` | those, or which blocks call |
//! | [`Function::uses`], [`Function::definitions`] | anything |
//!
//! What an access may alias follows from its instruction alone, so [`alias`] stores nothing. Nor does
//! [`induction`], which finds the induction variables of one loop when a pass asks.

mod alias;
pub(crate) mod cfg;
mod dominators;
mod induction;
mod loop_nest;
mod predecessors;
mod uses;

use std::fmt;
use std::sync::Arc;

pub use self::alias::Footprint;
pub(crate) use self::alias::HeapAddress;
use self::cfg::Cfg;
pub use self::dominators::Dominators;
pub(crate) use self::induction::{Count, Induction, Inductions, Linear, stride_of_param};
pub use self::loop_nest::LoopNest;
pub use self::predecessors::Predecessors;
pub use self::uses::{Definitions, Uses};
use super::Function;

/// How far an edit reaches. Each kind includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// Instructions, parameters or arguments.
    Values,
    /// A call has come into a block, or left one.
    Calls,
    /// Blocks, their order, terminators or edges.
    ControlFlow,
}

#[derive(Default)]
struct Cached<A> {
    /// The number of changes that had been made when it was computed, of the kind that outdates it.
    revision: u64,
    result: Option<Arc<A>>,
}

/// What a function has had computed.
#[derive(Default)]
pub(super) struct Analyses {
    /// How many changes have reached as far as each [`Change`].
    revisions: [u64; 3],
    /// The revision that the verifier last accepted.
    verified: Option<u64>,
    /// Part of a block's body is out of the function while a cursor is in it.
    pub has_cursor: bool,
    predecessors: Cached<Predecessors>,
    dominators: Cached<Dominators>,
    loop_nest: Cached<LoopNest>,
    cfg: Cached<Cfg>,
    uses: Cached<Uses>,
    definitions: Cached<Definitions>,
}

impl Analyses {
    #[inline]
    pub fn outdate(&mut self, change: Change) {
        for reached in [Change::Values, Change::Calls, Change::ControlFlow] {
            self.revisions[reached as usize] += u64::from(change >= reached);
        }
    }
}

/// A copy of a function computes its own.
impl Clone for Analyses {
    fn clone(&self) -> Analyses {
        Analyses::default()
    }
}

impl fmt::Debug for Analyses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Analyses").finish_non_exhaustive()
    }
}

impl Function {
    /// The edges that lead to each block.
    pub fn predecessors(&mut self) -> Arc<Predecessors> {
        self.request(|all| &mut all.predecessors, Change::ControlFlow, Predecessors::compute)
    }

    /// The dominator tree.
    pub fn dominators(&mut self) -> Arc<Dominators> {
        self.request(|all| &mut all.dominators, Change::ControlFlow, Dominators::compute)
    }

    /// The natural loops and the cold blocks. Needs every block to be reachable.
    pub fn loop_nest(&mut self) -> Arc<LoopNest> {
        let predecessors = self.predecessors();
        self.request(|all| &mut all.loop_nest, Change::ControlFlow, |nest, func| nest.compute(func, &predecessors))
    }

    /// Loops as runs of blocks, and how often each part runs. Needs the blocks to have been arranged.
    pub(crate) fn cfg(&mut self) -> Arc<Cfg> {
        let (predecessors, nest) = (self.predecessors(), self.loop_nest());
        self.request(|all| &mut all.cfg, Change::Calls, |cfg, func| cfg.compute(func, &predecessors, &nest))
    }

    /// How often each value is used.
    pub fn uses(&mut self) -> Arc<Uses> {
        self.request(|all| &mut all.uses, Change::Values, Uses::compute)
    }

    /// The block that defines each value.
    pub fn definitions(&mut self) -> Arc<Definitions> {
        self.request(|all| &mut all.definitions, Change::Values, Definitions::compute)
    }

    /// Whether nothing has changed since [`Self::note_verified`].
    pub(crate) fn is_verified(&self) -> bool {
        self.analyses.verified == Some(self.analyses.revisions[Change::Values as usize])
    }

    pub(crate) fn note_verified(&mut self) {
        self.analyses.verified = Some(self.analyses.revisions[Change::Values as usize]);
    }

    fn request<A: Default>(
        &mut self,
        cache: fn(&mut Analyses) -> &mut Cached<A>,
        outdated_by: Change,
        compute: impl FnOnce(&mut A, &Function),
    ) -> Arc<A> {
        assert!(!self.analyses.has_cursor, "an analysis must be asked for before a cursor enters a block");
        let revision = self.analyses.revisions[outdated_by as usize];
        let cached = cache(&mut self.analyses);
        if let Some(result) = cached.result.as_ref().filter(|_| cached.revision == revision) {
            return Arc::clone(result);
        }
        let mut result = cached.result.take().filter(|old| Arc::strong_count(old) == 1).unwrap_or_default();
        compute(Arc::get_mut(&mut result).expect("no pass holds it"), self);
        *cache(&mut self.analyses) = Cached { revision, result: Some(Arc::clone(&result)) };
        result
    }
}
