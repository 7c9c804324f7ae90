//! Comparisons and logic on masks, which are vectors whose lanes are all ones or all zeros.

use super::Neon;
use crate::ir::{FloatCond, Inst, IntCond, Lane, Op, Value};
use crate::machine::code::VReg;
use crate::machine::select::Selector;

/// A mask or its complement, whichever was cheaper to compute.
#[derive(Clone, Copy)]
pub(crate) struct Mask {
    pub lanes: VReg,
    pub inverted: bool,
}

/// Positions in the lists of [`super::Bits`].
const EQUAL: usize = 0;
const GREATER: usize = 1;
const GREATER_OR_EQUAL: usize = 2;
const LESS: usize = 3;
const LESS_OR_EQUAL: usize = 4;

impl<M: Neon> Selector<'_, M> {
    /// Selects `inst` if it compares lanes, or is logic on masks, a blend or a mask's sign extension.
    pub fn mask_logic(&mut self, inst: &Inst) -> Option<VReg> {
        let [a, b, c] = inst.args;
        Some(match inst.op {
            Op::ICmp | Op::FCmp => match self.compare_lanes(inst, false) {
                Mask { lanes, inverted: true } => self.complement(lanes),
                Mask { lanes, .. } => lanes,
            },
            Op::MaskAnd | Op::MaskOr => {
                let (a, b) = (self.mask(a, false), self.mask(b, false));
                let [plain, with_inverse, dual] = match inst.op {
                    Op::MaskAnd => [M::BITS.and, M::BITS.and_not, M::BITS.or],
                    _ => [M::BITS.or, M::BITS.or_not, M::BITS.and],
                };
                match (a.inverted, b.inverted) {
                    (false, false) => self.on_bits(plain, a.lanes, b.lanes),
                    (false, true) => self.on_bits(with_inverse, a.lanes, b.lanes),
                    (true, false) => self.on_bits(with_inverse, b.lanes, a.lanes),
                    (true, true) => {
                        let inverse = self.on_bits(dual, a.lanes, b.lanes);
                        self.complement(inverse)
                    }
                }
            }
            Op::MaskXor => self.on_bits(M::BITS.xor, a, b),
            Op::MaskNot => self.complement(a),
            Op::MaskSExtend => self.get(a),
            Op::Blend => {
                let Mask { lanes, inverted } = self.mask(a, false);
                if inverted { self.bit_select(lanes, c, b) } else { self.bit_select(lanes, b, c) }
            }
            _ => return None,
        })
    }

    /// Gives each true lane its own bit, counting anew after eight.
    pub fn weighted_lanes(&mut self, lane: Lane, mask: Value) -> VReg {
        let Mask { lanes, inverted } = self.mask(mask, false);
        let own_bit = self.lane_constant(lane, |index| 1 << (index % 8));
        self.on_bits(if inverted { M::BITS.and_not } else { M::BITS.and }, own_bit, lanes)
    }

    /// Where both cost the same, gives the complement just if `wants_inverse`.
    pub fn mask(&mut self, value: Value, wants_inverse: bool) -> Mask {
        if let Some(compare) = self.sole(value, Op::ICmp).or(self.sole(value, Op::FCmp)) {
            return self.compare_lanes(&compare, wants_inverse);
        }
        match self.local(value).filter(|inst| inst.op == Op::MaskNot) {
            Some(not) => Mask { lanes: self.get(not.args[0]), inverted: true },
            None => Mask { lanes: self.get(value), inverted: false },
        }
    }

    fn compare_lanes(&mut self, compare: &Inst, wants_inverse: bool) -> Mask {
        let ([a, b, _], lane) = (compare.args, compare.shape.lane);
        if compare.op == Op::FCmp {
            return self.compare_float_lanes(compare.float_cond(), lane, a, b);
        } else if lane == Lane::I8 && compare.int_cond() == IntCond::SLt && self.is_zero(b) && self.func.is_byte_mask(a)
        {
            return Mask { lanes: self.get(a), inverted: false };
        }
        let cond = if wants_inverse { compare.int_cond().inverse() } else { compare.int_cond() };
        let wide = (lane == Lane::I64).then(|| M::compare_wide_lanes(self, cond, a, b)).flatten();
        let Mask { lanes, inverted } = wide.unwrap_or_else(|| self.compare_integer_lanes(cond, lane, a, b));
        Mask { lanes, inverted: inverted != wants_inverse }
    }

    fn compare_integer_lanes(&mut self, cond: IntCond, lane: Lane, a: Value, b: Value) -> Mask {
        use IntCond::*;
        let relation = match cond {
            Eq | Ne => EQUAL,
            SGt | UGt => GREATER,
            SGe | UGe => GREATER_OR_EQUAL,
            SLt | ULt => LESS,
            SLe | ULe => LESS_OR_EQUAL,
        };
        let and = self.sole(a, Op::And).map(|and| [and.args[0], and.args[1]]);
        if relation == EQUAL
            && self.is_zero(b)
            && let Some([a, b]) = and.or((cond == Ne).then_some([a, a]))
        {
            return Mask {
                lanes: M::on_vectors(self, M::BITS.test, lane, a.into(), Some(b.into())),
                inverted: cond == Eq,
            };
        }
        let lanes = match cond.is_unsigned() {
            true => self.relate(relation, M::BITS.compare.map(|bits| bits | M::BITS.unsigned), None, lane, [a, b]),
            false => self.relate(relation, M::BITS.compare, Some(M::BITS.compare_with_zero), lane, [a, b]),
        };
        Mask { lanes, inverted: cond == Ne }
    }

    /// Where ARMv7's flushing would matter, expansion has added an exact comparison.
    fn compare_float_lanes(&mut self, cond: FloatCond, lane: Lane, a: Value, b: Value) -> Mask {
        let relation = match cond {
            FloatCond::Eq | FloatCond::Ne => EQUAL,
            FloatCond::Gt => GREATER,
            FloatCond::Ge => GREATER_OR_EQUAL,
            FloatCond::Lt => LESS,
            FloatCond::Le => LESS_OR_EQUAL,
        };
        let lanes = self.relate(relation, M::BITS.compare_floats, Some(M::BITS.compare_floats_with_zero), lane, [a, b]);
        Mask { lanes, inverted: cond == FloatCond::Ne }
    }

    fn relate(
        &mut self,
        relation: usize,
        of_two: [u32; 3],
        of_one: Option<[u32; 5]>,
        lane: Lane,
        [a, b]: [Value; 2],
    ) -> VReg {
        match of_one.filter(|_| self.is_zero(b)) {
            Some(of_one) => M::on_vectors(self, of_one[relation], lane, a.into(), None),
            None if relation < LESS => M::on_vectors(self, of_two[relation], lane, a.into(), Some(b.into())),
            None => M::on_vectors(self, of_two[relation - LESS + GREATER], lane, b.into(), Some(a.into())),
        }
    }
}
