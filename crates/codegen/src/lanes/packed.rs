//! Recipes for a machine that has instructions for all the narrow lanes of a word.

use super::bytes::{Byte, Vector, repeater};
use super::rewrite::Rewriter;
use crate::ir::{Inst, Lane, Op, Shape, Value};

/// The instructions that an operation takes for a word and for a lane.
fn costs(op: Op) -> Option<(usize, usize)> {
    Some(match op {
        Op::Add | Op::Sub | Op::Neg | Op::Dot | Op::SAddPairs => (1, 1),
        Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => (1, 3),
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => (2, 4),
        _ => return None,
    })
}

impl Rewriter<'_> {
    /// The result, if packed operations are the cheapest way to it.
    pub(super) fn packed(&mut self, op: Op, lane: Lane, [a, b]: [&Vector; 2]) -> Option<Vector> {
        let costs = costs(op).filter(|_| self.options.packs)?;
        let source = match (op, lane) {
            (Op::Dot | Op::SAddPairs, Lane::I32) => Lane::I16,
            (Op::SAddPairs, _) => return None,
            _ => lane,
        };
        let pays = self.prefers_words(&[a, b], source, costs);
        pays.then(|| self.map(Lane::I32, [a, b], |this, [a, b]| this.on_packed(op, lane, a, b)))
    }

    /// The result, if `sum` adds up the four unsigned bytes of each word.
    pub(super) fn packed_byte_sums(&mut self, sum: &Inst) -> Option<Vector> {
        let is_of_pairs = self.options.packs && (sum.op, sum.shape) == (Op::UAddPairs, Shape::I32X4);
        let bytes = is_of_pairs.then(|| self.source.as_op(sum.args[0], Op::UAddPairs, Shape::I16X8)).flatten()?.args[0];
        let [a, b] = match self.source.distance(bytes, Shape::I8X16) {
            Some(ends) => ends.map(|end| self.vector(end)),
            None => [self.vector(bytes), [Byte::ZERO; 16]],
        };
        Some(self.map(Lane::I32, [&a, &b], |this, [a, b]| this.builder.binary(Op::PackedDistance, Shape::I32, a, b)))
    }

    fn on_packed(&mut self, op: Op, lane: Lane, a: Value, b: Value) -> Value {
        match op {
            Op::Neg => {
                let zero = self.like(a, 0);
                self.on_packed(Op::Sub, lane, zero, a)
            }
            Op::SAddPairs => {
                let ones = self.like(a, repeater(Lane::I16));
                self.on_packed(Op::Dot, lane, a, ones)
            }
            Op::UMin | Op::UMax => {
                let excess = self.on_packed(Op::USubSat, lane, a, b);
                let (op, from) = if op == Op::UMin { (Op::Sub, a) } else { (Op::Add, b) };
                self.on_packed(op, lane, from, excess)
            }
            _ => {
                let &(_, packed) = Op::PACKED.iter().find(|row| row.0 == op).expect("it has costs");
                self.builder.binary(packed, Shape::scalar(lane), a, b)
            }
        }
    }
}
