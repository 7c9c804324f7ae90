//! Whether a loop's last iteration can be wide too: its exit must need nothing but what the next would start with.

use super::body::Body;
use super::exits::Exits;
use super::recurrences::Recurrence;
use crate::cfg::{Cfg, Loop};
use crate::ir::{Edge, Effect, Escapes, Exit, Function, Induction, Op, Value};

/// How many operations may lie between such a value and what the exit needs.
const MAX_DEPTH: u32 = 4;

/// An exit that the last of the counts decides, when an iteration has done all its work.
pub struct Ending {
    edge: Edge,
    pub condition: Value,
    pub leaves_if: bool,
    /// The loop's values that follow from its next parameters: each with the position of one, and how far it is behind.
    pub known: Vec<(Value, usize, i32)>,
    /// All its parameters and instructions, sorted.
    own: Vec<Value>,
}

impl Ending {
    pub fn find(func: &Function, cfg: &Cfg, id: Loop, body: &Body, exits: &Exits) -> Option<Ending> {
        let data = cfg.loops[id];
        let branch = Some(func.inst(func.terminator(data.last)))
            .filter(|end| end.op == Op::Branch && exits.searches.is_empty())?;
        let (way, edge) =
            func.edges(data.last).enumerate().find(|&(_, edge)| !data.contains(func.edge_target(edge)))?;
        let mut known = Vec::new();
        for (position, (param, kind)) in body.flow.params.iter().zip(&body.recurrences.kinds).enumerate() {
            known.push((param.next, position, 0));
            if let Recurrence::Induction(Induction { step, is_wrap_around: false }) = *kind {
                known.push((param.value, position, step));
            }
        }
        let mut own: Vec<Value> = func.params(data.header).iter().chain(&body.flow.insts).copied().collect();
        own.sort_unstable();
        Some(Ending { edge, condition: branch.args[0], leaves_if: way == 0, known, own })
    }

    pub fn is_own(&self, value: Value) -> bool {
        self.own.binary_search(&value).is_ok()
    }

    /// `None` if what follows the loop needs more of it.
    pub fn exit(&self, func: &Function, cfg: &Cfg, id: Loop, escapes: &Escapes) -> Option<Exit> {
        let exit = escapes.through(cfg, id, self.edge)?;
        exit.args(func)
            .into_iter()
            .chain([self.condition])
            .all(|value| self.can_compute(func, value, MAX_DEPTH))
            .then_some(exit)
    }

    fn can_compute(&self, func: &Function, value: Value, depth: u32) -> bool {
        let inst = func.inst(value);
        let is_pure = matches!(inst.op.info().effect, Effect::Pure | Effect::Commutes);
        !self.is_own(value)
            || self.known.iter().any(|known| known.0 == value)
            || is_pure && depth > 0 && inst.operands().iter().all(|&operand| self.can_compute(func, operand, depth - 1))
    }
}
