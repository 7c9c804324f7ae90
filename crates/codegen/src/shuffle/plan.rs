//! What the planner gives a target to emit.

use smallvec::SmallVec;

use super::mask::{Mask, ZERO};
use super::moves::{Action, Cost};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// The shuffle's first or second input.
    Input(usize),
    Zero,
    /// The result of an earlier step.
    Step(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub action: Action,
    pub operands: SmallVec<[Source; 2]>,
    /// What the move must do to its operands. An immediate or a constant follows from it.
    pub map: Mask,
    /// The result, in terms of the shuffle's inputs.
    pub value: Mask,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub steps: SmallVec<[Step; 2]>,
    pub result: Source,
    pub cost: Cost,
}

impl Step {
    /// The lane of the operands that a lane of `bytes` bytes takes, unless it is zero or open.
    pub fn taken(&self, bytes: usize, lane: usize) -> Option<usize> {
        self.map.lane(bytes, lane).filter(|&source| source < ZERO).map(usize::from)
    }
}

impl Plan {
    /// How many operands of the steps are `source`.
    pub fn uses(&self, source: Source) -> usize {
        self.steps.iter().flat_map(|step| &step.operands).filter(|&&operand| operand == source).count()
    }
}
