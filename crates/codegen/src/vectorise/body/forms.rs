//! Sees a body's values as a vector unit would compute them.

use smallvec::{SmallVec, smallvec};

use super::{Body, Kind};
use crate::ir::{Inst, IntCond, Lane, Op, Shape, Value};

/// A part of a sum.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Value,
    pub is_negated: bool,
}

impl Body<'_> {
    /// The instruction of `value`, or the minimum, maximum or absolute value that it spells. A load has the immediate 1
    /// if it takes in a sign extension, and else 0.
    pub(super) fn form(&self, value: Value) -> Inst {
        let (func, inst) = (self.func(), *self.func().inst(value));
        let found = match inst.op {
            Op::Load => Some(Inst { imm: 0, ..inst }),
            Op::SExtend if inst.shape == Shape::I32 => {
                func.as_op(inst.args[0], Op::Load, inst.source()).map(|&load| Inst { imm: 1, ..load })
            }
            Op::Select if inst.shape == Shape::I32 => self.as_extremum(&inst),
            Op::Sub | Op::Xor if inst.shape == Shape::I32 => self.as_absolute(&inst),
            _ => None,
        };
        found.unwrap_or(inst)
    }

    fn as_extremum(&self, select: &Inst) -> Option<Inst> {
        let (func, [test, if_true, if_false]) = (self.func(), select.args);
        let compare = func.as_op(test, Op::ICmp, Shape::I32)?;
        let ([a, b, _], cond) = (compare.args, compare.int_cond());
        let (cond, other) = match () {
            () if a == if_true => (cond, if_false),
            () if a == if_false => (cond.inverse(), if_true),
            () => return None,
        };
        // It gives `a` if `a cond b`, and else `other`.
        let is_negation = func.as_op(other, Op::Neg, Shape::I32).is_some_and(|negation| negation.args[0] == a);
        let bound = func.constant(b).map(|bits| Lane::I32.signed(bits));
        if is_negation && matches!((cond, bound), (IntCond::SGt, Some(-1 | 0)) | (IntCond::SGe, Some(0 | 1))) {
            return Some(Inst::new(Op::Abs, Shape::I32, &[a], 0));
        }
        let op = match cond {
            IntCond::SLt | IntCond::SLe => Op::SMin,
            IntCond::SGt | IntCond::SGe => Op::SMax,
            IntCond::ULt | IntCond::ULe => Op::UMin,
            IntCond::UGt | IntCond::UGe => Op::UMax,
            IntCond::Eq | IntCond::Ne => return None,
        };
        (other == b).then(|| Inst::new(op, Shape::I32, &[a, b], 0))
    }

    /// `(x ^ sign) - sign` or `(x + sign) ^ sign`.
    fn as_absolute(&self, outer: &Inst) -> Option<Inst> {
        let (func, [inner, sign, _]) = (self.func(), outer.args);
        let inner = func.as_op(inner, if outer.op == Op::Sub { Op::Xor } else { Op::Add }, Shape::I32)?;
        let x = [[0, 1], [1, 0]].into_iter().find(|&[_, at]| inner.args[at] == sign).map(|[at, _]| inner.args[at])?;
        let shift = func.as_op(sign, Op::SShr, Shape::I32).filter(|shift| shift.args[0] == x)?;
        let left = self.facts[x].range;
        let count = func.shift_count(shift)?;
        (left.low >> count >= -1 && left.high >> count <= 0).then(|| Inst::new(Op::Abs, Shape::I32, &[x], 0))
    }

    pub fn is_sum(&self, value: Value) -> bool {
        self.facts[value].kind == Kind::Varying && matches!(self.facts[value].form.op, Op::Add | Op::Sub | Op::Neg)
    }

    /// Takes `root` apart, through the sums that nothing else needs.
    pub fn terms(&self, root: Value) -> SmallVec<[Term; 8]> {
        let mut pending: SmallVec<[Term; 8]> = smallvec![Term { value: root, is_negated: false }];
        let mut terms = SmallVec::new();
        while let Some(term @ Term { value, is_negated }) = pending.pop() {
            let Inst { op, args: [a, b, _], .. } = self.facts[value].form;
            if !self.is_sum(value) || value != root && self.facts[value].uses > 1 {
                terms.push(term);
                continue;
            }
            if op != Op::Neg {
                pending.push(Term { value: b, is_negated: is_negated != (op == Op::Sub) });
            }
            pending.push(Term { value: a, is_negated: is_negated != (op == Op::Neg) });
        }
        terms
    }

    /// How well two values would share a vector: zero if not at all.
    pub fn likeness(&self, a: Value, b: Value) -> u32 {
        let (first, second) = (&self.facts[a], &self.facts[b]);
        let levels = first.outline.iter().zip(&second.outline).take_while(|(a, b)| a == b).count() as u32;
        let are_neighbours = first.form.op == Op::Load && first.place.stream == second.place.stream;
        levels + u32::from(a == b || levels > 0 && are_neighbours)
    }
}
