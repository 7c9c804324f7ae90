//! Folds that rest on what is known of a value's range: they remove tests, extensions and clamps.

use smallvec::SmallVec;

use crate::ir::ranges::Range;
use crate::ir::{Builder, FloatCond, Inst, IntCond, Lane, Op, SHUFFLE_ZERO, Shape, Value};

impl Builder {
    /// Decides a scalar comparison with a constant, if the range of the other operand does.
    pub(super) fn fold_known_order(&mut self, compare: &Inst, right: u64) -> Option<Value> {
        let (cond, shape) = (compare.int_cond(), compare.shape);
        let signed = !cond.is_unsigned();
        let right = if signed { shape.lane.signed(right).into() } else { i128::from(right) };
        let (least_above, holds_above) = match cond {
            IntCond::Eq | IntCond::Ne => return None,
            IntCond::SLt | IntCond::ULt => (right, false),
            IntCond::SGe | IntCond::UGe => (right, true),
            IntCond::SLe | IntCond::ULe => (right + 1, false),
            IntCond::SGt | IntCond::UGt => (right + 1, true),
        };
        let Range { low, high } = self.func.range(compare.args[0], shape, signed);
        (low >= least_above || high < least_above).then(|| self.bool((low >= least_above) == holds_above))
    }

    /// A sign extension of what has its sign bits already, or has no sign.
    pub(super) fn fold_sign_extension(&mut self, inst: &mut Inst) -> Option<Value> {
        let (from, value) = (inst.source(), inst.args[0]);
        if self.def(value).op == Op::Load && self.def(value).shape == from {
            return None;
        }
        let range = self.func.range(value, if from.is_vector() { from } else { Shape::I32 }, true);
        match inst.shape {
            _ if !range.is_within(Range::of(from.lane, true)) => None,
            Shape::I32 => Some(value),
            _ if range.low < 0 => None,
            Shape::I64 => Some(self.convert(Op::UExtend, Shape::I64, Shape::I32, value)),
            _ => {
                inst.op = if inst.op == Op::SExtend { Op::UExtend } else { Op::UExtendHigh };
                None
            }
        }
    }

    /// A minimum or maximum with a constant that the other operand never passes.
    pub(super) fn fold_extremum(&mut self, inst: &Inst) -> Option<Value> {
        let Inst { op, shape, args: [a, b, _], .. } = *inst;
        self.func.vector_constant(b)?;
        let [range, limit] = [a, b].map(|value| self.func.range(value, shape, matches!(op, Op::SMin | Op::SMax)));
        let is_idle = if matches!(op, Op::SMin | Op::UMin) { range.high <= limit.low } else { range.low >= limit.high };
        is_idle.then_some(a)
    }

    /// Narrowing saturates, so its operands need no clamps, even if they are shuffled afterwards.
    pub(super) fn fold_narrow(&mut self, inst: &mut Inst) -> Option<Value> {
        let wide = inst.shape.with_lane(Lane::ALL[inst.shape.lane as usize + 1]);
        let kept = Range::of(inst.shape.lane, inst.op == Op::SNarrow);
        for position in 0..2 {
            let operand = self.def(inst.args[position]);
            inst.args[position] = if operand.op == Op::Shuffle && self.moves_whole_lanes(&operand, wide.lane) {
                let [a, b] = [0, 1].map(|side| self.func.unclamped(operand.args[side], wide, kept));
                if [a, b] == operand.operands() {
                    continue;
                } else {
                    self.push(Inst { args: [a, b, Value::NONE], ..operand })
                }
            } else {
                self.func.unclamped(inst.args[position], wide, kept)
            };
        }
        None
    }

    fn moves_whole_lanes(&self, shuffle: &Inst, lane: Lane) -> bool {
        self.func.bytes(shuffle).chunks(lane.bytes()).all(|entries| {
            let is_run = entries.iter().zip(0..).all(|(&entry, byte)| entry == entries[0].wrapping_add(byte));
            is_run && entries[0] < SHUFFLE_ZERO && usize::from(entries[0]) % lane.bytes() == 0
        })
    }

    /// Taking some lanes from a vector and the others from its negation is flipping their signs.
    pub(super) fn fold_partial_negation(&mut self, inst: &Inst) -> Option<Value> {
        for (plain, negated) in [(0, 1), (1, 0)] {
            let Inst { op, shape, args: [source, ..], .. } = self.def(inst.args[negated]);
            if op == Op::FNeg && source == inst.args[plain] && self.moves_whole_lanes(inst, shape.lane) {
                let sign = |(position, &entry): (usize, &u8)| {
                    u8::from(usize::from(entry) / shape.bytes() == negated && (position + 1) % shape.lane.bytes() == 0)
                        << 7
                };
                let signs: SmallVec<[u8; 64]> = self.func.bytes(inst).iter().enumerate().map(sign).collect();
                let moved = self.push(Inst { args: [source, source, Value::NONE], ..*inst });
                let signs = self.vector_constant(&signs);
                return Some(self.binary(Op::Xor, shape.as_int(), moved, signs));
            }
        }
        None
    }

    /// Compilers saturate a float to a narrow unsigned integer by selecting between limits and a wider conversion.
    /// That conversion has the lower limit already, and the upper one is a minimum of floats.
    pub(super) fn fold_saturating_cast(&mut self, select: &Inst, compare: &Inst) -> Option<Value> {
        let ([_, if_true, if_false], [float, bound, _]) = (select.args, compare.args);
        let (to, from) = (select.shape, compare.shape);
        let converts =
            |value: Value| self.func.as_op(value, Op::FloatToUSat, to).is_some_and(|cast| cast.args[0] == float);
        let limit = self.func.float_constant(bound, from).filter(|_| !to.is_vector())?;
        match compare.float_cond() {
            FloatCond::Ge if limit == 0.0 && self.func.constant(if_false) == Some(0) && converts(if_true) => {
                Some(if_true)
            }
            FloatCond::Gt if converts(if_false) => {
                self.func.constant(if_true).filter(|&greatest| greatest < 1 << 31 && greatest as f64 == limit)?;
                // The lanes of one vector share a conversion.
                if let Some(&Inst { args: [vector, ..], imm, .. }) = self.func.as_op(float, Op::Extract, Shape::F32X4)
                    && to == Shape::I32
                {
                    let limited = self.binary_imm(Op::FPseudoMin, Shape::F32X4, vector, self.def(bound).imm);
                    let converted = self.convert(Op::FloatToUSat, Shape::I32X4, Shape::F32X4, limited);
                    return Some(self.extract(Shape::I32X4, converted, imm as u8));
                }
                let limited = self.binary(Op::FPseudoMin, from, float, bound);
                Some(self.convert(Op::FloatToUSat, to, from, limited))
            }
            _ => None,
        }
    }
}
