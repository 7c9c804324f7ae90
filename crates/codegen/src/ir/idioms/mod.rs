//! Recognises what wasm spells in several operations and machines do in one. Folds and targets share these.

mod byte_swap;
mod lanes;
mod products;

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

pub(crate) use self::byte_swap::ByteSwap;
pub(crate) use self::lanes::{Narrow, Weights};
pub(crate) use self::products::NarrowedProduct;
use super::{Function, Inst, Op, Shape, Value};

/// The most terms that a sum is taken apart into.
const MAX_TERMS: usize = 8;

pub(crate) type Terms = SmallVec<[Value; MAX_TERMS]>;

impl Function {
    /// The instruction of `value`, if it is an `op` of this shape. Bitwise operations have every shape.
    #[inline]
    pub(crate) fn as_op(&self, value: Value, op: Op, shape: Shape) -> Option<&Inst> {
        let inst = self.inst(value);
        (inst.op == op && (inst.shape == shape || matches!(op, Op::And | Op::Or | Op::Xor))).then_some(inst)
    }

    /// The first operand of `value`, if it is that shifted by `count`.
    #[inline]
    pub(crate) fn shifted(&self, value: Value, op: Op, shape: Shape, count: u32) -> Option<Value> {
        self.as_op(value, op, shape).filter(|shift| self.shift_count(shift) == Some(count)).map(|shift| shift.args[0])
    }

    /// The first operand of `value`, if it is an `op` whose second has `bits` in every lane.
    #[inline]
    pub(crate) fn with_constant(&self, value: Value, op: Op, shape: Shape, bits: u64) -> Option<Value> {
        let [a, b, _] = self.as_op(value, op, shape)?.args;
        (self.uniform_constant(b, shape) == Some(bits)).then_some(a)
    }

    /// The operands of a small tree of one associative operation.
    pub(crate) fn terms(&self, root: &Inst) -> Terms {
        let mut terms: Terms = smallvec![root.args[0], root.args[1]];
        let mut position = 0;
        while position < terms.len() && terms.len() < MAX_TERMS {
            match self.as_op(terms[position], root.op, root.shape) {
                Some(inner) => {
                    terms[position] = inner.args[0];
                    terms.push(inner.args[1]);
                }
                None => position += 1,
            }
        }
        terms
    }

    /// `a` and `b`, if `add` is `a + b + 1` in any order.
    pub(crate) fn rounded_sum(&self, add: &Inst) -> Option<[Value; 2]> {
        let mut terms = self.terms(add);
        terms.remove(terms.iter().position(|&term| self.uniform_constant(term, add.shape) == Some(1))?);
        terms[..].try_into().ok()
    }

    /// The runs of a switch's cases that take one edge, with that edge's position. All later indices take the default.
    pub(crate) fn case_runs(&self, switch: &Inst) -> impl Iterator<Item = (Range<u32>, u32)> + Clone {
        let cases = self.cases(switch);
        let listed = cases.iter().rposition(|case| Some(case) != cases.last()).map_or(0, |last| last + 1);
        cases[..listed].chunk_by(u32::eq).scan(0, |end, run| {
            *end += run.len() as u32;
            Some((*end - run.len() as u32..*end, run[0]))
        })
    }
}
