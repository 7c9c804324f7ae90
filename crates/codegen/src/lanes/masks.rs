//! Masks. A lowered mask is a vector whose lanes have the truth in their top bits.

use super::bytes::{Byte, Scalars, Vector};
use super::rewrite::Rewriter;
use super::words::{self, signs};
use crate::ir::{Inst, IntCond, Lane, Op, Shape, Value};

impl Rewriter<'_> {
    pub(super) fn compare(&mut self, cond: IntCond, lane: Lane, a: &Vector, b: &Vector) -> Vector {
        if cond == IntCond::SLt && *b == [Byte::ZERO; 16] {
            return *a;
        }
        if words::costs(Op::ICmp).is_some_and(|costs| self.prefers_words(&[a, b], lane, costs)) {
            return self.map(self.word, [a, b], |this, [a, b]| this.compare_words(cond, lane, a, b));
        }
        let is_signed = !cond.is_unsigned() && !matches!(cond, IntCond::Eq | IntCond::Ne);
        let compare = |(a, b)| {
            let [a, b] = [a, b].map(|bytes| if is_signed { self.signed(bytes) } else { self.unsigned(bytes) });
            let test = self.builder.icmp(cond, self.shape_of(a), a, b);
            self.ones_if(test, lane)
        };
        let lanes: Scalars = a.chunks(lane.bytes()).zip(b.chunks(lane.bytes())).map(compare).collect();
        self.join(lane, &lanes)
    }

    /// All ones in the lanes that are true.
    pub(super) fn extend_mask(&mut self, lane: Lane, mask: &Vector) -> Vector {
        let last_bit = self.builder.i32(lane.bits() as i32 - 1);
        self.shift(Op::SShr, lane, mask, last_bit)
    }

    pub(super) fn mask_from_bits(&mut self, lane: Lane, bits: Value) -> Vector {
        let bits = self.resize(bits, lane);
        let raise = |index| {
            let lowered = self.with(Op::UShr, bits, index as u64);
            self.with(Op::Shl, lowered, u64::from(lane.bits() - 1))
        };
        let lanes: Scalars = (0..16 / lane.bytes()).map(raise).collect();
        self.join(lane, &lanes)
    }

    /// The result of `mask_any`, `mask_all` or `mask_to_bits`.
    pub(super) fn summarise(&mut self, inst: &Inst) -> Value {
        let (lane, test) = (inst.shape.lane, *self.source.inst(inst.args[0]));
        if (inst.op, test.op) == (Op::MaskAny, Op::ICmp) && test.int_cond() == IntCond::Ne {
            let [a, b] = [test.args[0], test.args[1]].map(|operand| self.vector(operand));
            let grain = self.grain(&[&a, &b]);
            let differences = self.map(grain, [&a, &b], |this, [a, b]| this.binary(Op::Xor, a, b));
            return self.test_pieces(Op::Or, &differences, grain, grain.ones());
        }
        let mask = self.vector(inst.args[0]);
        let piece = if self.prefers_words(&[&mask], lane, (3, 2)) { self.word } else { lane };
        let tops = signs(lane) & piece.ones();
        match inst.op {
            Op::MaskAny => self.test_pieces(Op::Or, &mask, piece, tops),
            Op::MaskAll => self.test_pieces(Op::And, &mask, piece, tops),
            _ => {
                // One product moves the top bit of each lane to its place at the top of the piece.
                let count = piece.bits() / lane.bits();
                let factor = (0..count).map(|step| 1 << (step * (lane.bits() - 1))).sum();
                let pieces = self.split(&mask, piece);
                let collect = |(value, index): (Value, u32)| {
                    let bits = match self.as_bool(value).filter(|_| count == 1) {
                        Some(test) => self.builder.unary(Op::MaskUExtend, Shape::I32, test),
                        None => {
                            let tops = self.with(Op::And, value, tops);
                            let product = self.with(Op::Mul, tops, factor);
                            let bits = self.with(Op::UShr, product, (piece.bits() - count).into());
                            self.resize(bits, Lane::I32)
                        }
                    };
                    self.with(Op::Shl, bits, (index * count).into())
                };
                let groups: Scalars = pieces.into_iter().zip(0..).map(collect).collect();
                self.reduce(Op::Or, &groups)
            }
        }
    }

    /// Whether any (for `or`) or all (for `and`) of the `wanted` bits of the pieces are set.
    fn test_pieces(&mut self, op: Op, vector: &Vector, piece: Lane, wanted: u64) -> Value {
        let pieces = self.split(vector, piece);
        let joined = self.reduce(op, &pieces);
        if let Some(test) = self.as_bool(joined) {
            return test;
        }
        let bits = self.with(Op::And, joined, wanted);
        let (cond, against) = if op == Op::Or { (IntCond::Ne, 0) } else { (IntCond::Eq, wanted) };
        self.builder.icmp_imm(cond, self.shape_of(bits), bits, against)
    }
}
