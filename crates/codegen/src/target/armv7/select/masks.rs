//! Masks, held as vectors whose lanes are all ones or all zeros.

use super::Selector;
use super::operands::{Flexible, Input, Output, Source};
use crate::ir::{self, FloatCond, IntCond, Lane, Op, Value};
use crate::machine::code::{Kind, Operand, VReg};
use crate::target::armv7::abi::{DOUBLE, GENERAL, QUAD, SCRATCH};
use crate::target::armv7::encode::*;
use crate::target::armv7::inst::{Cond, Inst};
use crate::target::armv7::table::*;

/// A mask or its complement, whichever was cheaper to compute.
#[derive(Clone, Copy)]
struct Mask {
    lanes: VReg,
    inverted: bool,
}

fn both_halves(vector: impl Into<Input> + Copy) -> [Source; 2] {
    [VN.of(vector), Field::Double(Slot::M, 1).of(vector)]
}

impl Selector<'_> {
    /// An operation that gives a mask.
    pub(super) fn select_mask(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, _], lane) = (inst.args, inst.shape.lane);
        match inst.op {
            Op::ICmp | Op::FCmp => match self.compare_lanes(inst, false) {
                Mask { lanes, inverted: true } => self.quad(VMVN, lanes),
                Mask { lanes, .. } => lanes,
            },
            Op::MaskAnd | Op::MaskOr => {
                let (a, b) = (self.mask(a, false), self.mask(b, false));
                let [plain, with_inverse, dual] =
                    if inst.op == Op::MaskAnd { [VAND, VBIC, VORR] } else { [VORR, VORN, VAND] };
                match (a.inverted, b.inverted) {
                    (false, false) => self.quads(plain, a.lanes, b.lanes),
                    (false, true) => self.quads(with_inverse, a.lanes, b.lanes),
                    (true, false) => self.quads(with_inverse, b.lanes, a.lanes),
                    (true, true) => {
                        let inverse = self.quads(dual, a.lanes, b.lanes);
                        self.quad(VMVN, inverse)
                    }
                }
            }
            Op::MaskXor => self.quads(VEOR, a, b),
            Op::MaskNot => self.quad(VMVN, a),
            Op::MaskTruncate => {
                let signs = self.quad(VSHL | left_by(lane, lane.bits() - 1), a);
                self.spread_signs(lane, signs)
            }
            _ => {
                // Each lane gets the part of the integer that has its bit, and then tests that bit.
                let tested = if lane == Lane::I64 { Lane::I32 } else { lane };
                let mut spread = self.duplicate(tested, a);
                if lane == Lane::I8 {
                    let upper = self.copy(MOV, Flexible::shifted(a, LSR, 8));
                    let bits = VDUP_CORE & !DUPLICATES_TO_QUAD | DUPLICATES_BYTES;
                    spread = self.change(bits, QUAD, Field::Double(Slot::N, 1).of(spread), &[RD.of(upper)]);
                }
                let own_bit = self.lane_constant(tested, |index| 1 << (index * tested.bytes() / lane.bytes() % 8));
                self.lanewise(VTST, tested, spread, own_bit)
            }
        }
    }

    /// An operation that makes a vector or an integer of a mask.
    pub(super) fn select_mask_use(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, c], lane) = (inst.args, inst.shape.lane);
        match inst.op {
            Op::MaskSExtend => self.get(a),
            Op::MaskUExtend => self.quad(VSHR | UNSIGNED | right_by(lane, lane.bits() - 1), a),
            Op::Blend => {
                let Mask { lanes, inverted } = self.mask(a, false);
                if inverted { self.bit_select(lanes, c, b) } else { self.bit_select(lanes, b, c) }
            }
            _ => {
                let Mask { lanes, inverted } = self.mask(a, false);
                let own_bit = self.lane_constant(lane, |index| 1 << (index % 8));
                let bits = self.quads(if inverted { VBIC } else { VAND }, own_bit, lanes);
                // Bytes are summed within each half, so that they end as the two bytes of the result.
                let add = VPADD | size(lane).min(2) << 20;
                let mut sums = self.make(if lane.bytes() < 4 { add } else { VORR }, DOUBLE, VD, &both_halves(bits));
                for _ in 0..[2, 2, 1, 0][lane as usize] {
                    sums = self.make(add, DOUBLE, VD, &[VN.of(sums), VM.of(sums)]);
                }
                self.make(FROM_LANE | LANE_UNSIGNED | core_lane(Lane::I16, 0), GENERAL, RD, &[VN.of(sums)])
            }
        }
    }

    pub(super) fn bit_select(&mut self, mask: impl Into<Input>, if_one: Value, if_zero: Value) -> VReg {
        if self.is_zero(if_zero) {
            return self.quads(VAND, if_one, mask);
        } else if self.is_zero(if_one) {
            return self.quads(VBIC, if_zero, mask);
        }
        self.select_bits([mask.into(), if_one.into(), if_zero.into()])
    }

    /// The second input's bits where the first has ones, else the third's.
    pub(super) fn select_bits(&mut self, inputs: [Input; 3]) -> VReg {
        let result = self.new_vreg(QUAD);
        let [mask, if_one, if_zero] = inputs.map(|input| Operand::read(self.register(input)));
        self.emit(Inst::BitSelect, Kind::Plain, &[Operand::write(result), mask, if_one, if_zero]);
        result
    }

    pub(super) fn spread_signs(&mut self, lane: Lane, vector: impl Into<Input>) -> VReg {
        self.quad(VSHR | right_by(lane, lane.bits() - 1), vector)
    }

    /// Where both cost the same, gives the complement just if `wants_inverse`.
    fn mask(&mut self, value: Value, wants_inverse: bool) -> Mask {
        if let Some(compare) = self.sole(value, Op::ICmp).or(self.sole(value, Op::FCmp)) {
            return self.compare_lanes(&compare, wants_inverse);
        }
        match self.local(value).filter(|inst| inst.op == Op::MaskNot) {
            Some(not) => Mask { lanes: self.get(not.args[0]), inverted: true },
            None => Mask { lanes: self.get(value), inverted: false },
        }
    }

    fn compare_lanes(&mut self, compare: &ir::Inst, wants_inverse: bool) -> Mask {
        let ([a, b, _], lane) = (compare.args, compare.shape.lane);
        if compare.op == Op::FCmp {
            return Mask { lanes: self.compare_float_lanes(compare), inverted: compare.float_cond() == FloatCond::Ne };
        }
        let cond = if wants_inverse { compare.int_cond().inverse() } else { compare.int_cond() };
        let Mask { lanes, inverted } = if lane == Lane::I64 {
            self.compare_wide_lanes(cond, a, b)
        } else {
            self.compare_narrow_lanes(cond, lane, a, b)
        };
        Mask { lanes, inverted: inverted != wants_inverse }
    }

    fn compare_narrow_lanes(&mut self, cond: IntCond, lane: Lane, a: Value, b: Value) -> Mask {
        use IntCond::*;
        if self.is_zero(b) && !cond.is_unsigned() {
            if let Some(and) = self.sole(a, Op::And).filter(|_| matches!(cond, Eq | Ne)) {
                return Mask { lanes: self.lanewise(VTST, lane, and.args[0], and.args[1]), inverted: cond == Eq };
            }
            let lanes = match cond {
                Ne => self.lanewise(VTST, lane, a, a),
                _ => self.quad(
                    [VCEQ_ZERO, 0, VCLT_ZERO, VCGE_ZERO, VCGT_ZERO, VCLE_ZERO][cond as usize] | size(lane) << 18,
                    a,
                ),
            };
            return Mask { lanes, inverted: false };
        }
        let (bits, a, b) = match cond {
            Eq | Ne => (VCEQ, a, b),
            SGt | UGt => (VCGT, a, b),
            SLt | ULt => (VCGT, b, a),
            SGe | UGe => (VCGE, a, b),
            SLe | ULe => (VCGE, b, a),
        };
        Mask { lanes: self.lanewise(bits | unsigned_unless(!cond.is_unsigned()), lane, a, b), inverted: cond == Ne }
    }

    /// No instruction compares 64-bit lanes. A saturating difference has the true one's sign.
    fn compare_wide_lanes(&mut self, cond: IntCond, a: Value, b: Value) -> Mask {
        let lanes = if matches!(cond, IntCond::Eq | IntCond::Ne) {
            let words = self.lanewise(VCEQ, Lane::I32, a, b);
            let exchanged = self.quad(VREV64 | size(Lane::I32) << 18, words);
            self.quads(VAND, words, exchanged)
        } else {
            let (less, greater) = if matches!(cond, IntCond::SLt | IntCond::SGe) { (a, b) } else { (b, a) };
            let signs =
                if self.is_zero(greater) { self.get(less) } else { self.lanewise(VQSUB, Lane::I64, less, greater) };
            self.spread_signs(Lane::I64, signs)
        };
        Mask { lanes, inverted: matches!(cond, IntCond::Ne | IntCond::SGe | IntCond::SLe) }
    }

    /// Gives "equal" for "not equal". Where flushing would matter, expansion has added an exact comparison.
    fn compare_float_lanes(&mut self, compare: &ir::Inst) -> VReg {
        let [a, b, _] = compare.args;
        let (bits, with_zero, first, second) = match compare.float_cond() {
            FloatCond::Eq | FloatCond::Ne => (VCEQ_F, VCEQ_ZERO, a, b),
            FloatCond::Gt => (VCGT_F, VCGT_ZERO, a, b),
            FloatCond::Ge => (VCGE_F, VCGE_ZERO, a, b),
            FloatCond::Lt => (VCGT_F, VCLT_ZERO, b, a),
            FloatCond::Le => (VCGE_F, VCLE_ZERO, b, a),
        };
        if self.is_zero(b) {
            self.quad(with_zero | COMPARES_FLOATS | size(Lane::F32) << 18, a)
        } else {
            self.quads(bits, first, second)
        }
    }

    /// Sets the flags for whether any or all of a mask's lanes are true.
    pub(super) fn test_mask(&mut self, test: &ir::Inst) -> Cond {
        let wants_all = test.op == Op::MaskAll;
        let zero_test = self.local(test.args[0]).filter(|compare| {
            let wanted = if wants_all { IntCond::Eq } else { IntCond::Ne };
            compare.op == Op::ICmp && compare.int_cond() == wanted && self.is_zero(compare.args[1])
        });
        let Mask { lanes, inverted } = match zero_test {
            Some(compare) => Mask { lanes: self.get(compare.args[0]), inverted: wants_all },
            None => self.mask(test.args[0], wants_all),
        };
        let seeks_ones = inverted == wants_all;
        let half = self.make(if seeks_ones { VORR } else { VAND }, DOUBLE, VD, &both_halves(lanes));
        let [low, high] = self.words(FROM_DOUBLE, 0, [RD, RN].map(|field| Output::New(GENERAL, field)), &[VM.of(half)]);
        if seeks_ones {
            self.test(ORR | SETS_FLAGS | SCRATCH << 12, low, Flexible::plain(high));
        } else {
            let both = self.compute(AND, low, Flexible::plain(high));
            self.test(CMN, both, Flexible::byte(1));
        }
        Cond::EQUAL.inverse_if(!wants_all)
    }
}
