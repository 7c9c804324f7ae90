//! Masks, held as vectors whose lanes are all ones or all zeros.

use super::Selector;
use super::operands::{Flexible, Input, Output, Source};
use crate::ir::{self, IntCond, Lane, Op, Value};
use crate::machine::code::VReg;
use crate::target::armv7::Armv7;
use crate::target::armv7::abi::{DOUBLE, GENERAL, QUAD, SCRATCH};
use crate::target::armv7::encode::*;
use crate::target::armv7::inst::{Cond, Inst};
use crate::target::armv7::table::*;
use crate::target::neon::{Bits, Mask, Neon};

impl Neon for Armv7 {
    const BITS: Bits = Bits {
        and: VAND,
        and_not: VBIC,
        or: VORR,
        or_not: VORN,
        xor: VEOR,
        not: VMVN,
        test: VTST,
        compare: [VCEQ, VCGT, VCGE],
        unsigned: UNSIGNED,
        compare_with_zero: [VCEQ_ZERO, VCGT_ZERO, VCGE_ZERO, VCLT_ZERO, VCLE_ZERO],
        compare_floats: [VCEQ_F, VCGT_F, VCGE_F],
        compare_floats_with_zero: [VCEQ_ZERO, VCGT_ZERO, VCGE_ZERO, VCLT_ZERO, VCLE_ZERO],
    };
    const BIT_SELECT: Inst = Inst::BitSelect;

    fn on_vectors(selector: &mut Selector, bits: u32, lane: Lane, a: Input, b: Option<Input>) -> VReg {
        match b {
            Some(b) if lane.is_float() => selector.quads(bits, a, b),
            Some(b) => selector.lanewise(bits, lane, a, b),
            None => selector.quad(bits | size(lane) << 18 | if lane.is_float() { COMPARES_FLOATS } else { 0 }, a),
        }
    }

    fn compare_wide_lanes(selector: &mut Selector, cond: IntCond, a: Value, b: Value) -> Option<Mask> {
        Some(selector.compare_wide_lanes(cond, a, b))
    }
}

fn both_halves(vector: impl Into<Input> + Copy) -> [Source; 2] {
    [VN.of(vector), Field::Double(Slot::M, 1).of(vector)]
}

impl Selector<'_> {
    /// An operation that gives a mask.
    pub(super) fn select_mask(&mut self, inst: &ir::Inst) -> VReg {
        let (a, lane) = (inst.args[0], inst.shape.lane);
        match inst.op {
            _ if let Some(result) = self.mask_logic(inst) => result,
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

    /// The ones in a `mask_to_bits`. Each true lane is -1.
    pub(super) fn count_true_lanes(&mut self, bits: &ir::Inst) -> VReg {
        let add = if bits.shape.lane == Lane::I64 { VADD } else { VPADD } | size(bits.shape.lane) << 20;
        let mut sum = self.make(add, DOUBLE, VD, &both_halves(bits.args[0]));
        for _ in 1..bits.shape.lanes().ilog2() {
            sum = self.make(add, DOUBLE, VD, &[VN.of(sum), VM.of(sum)]);
        }
        let negated = self.make(FROM_LANE | core_lane(Lane::I8, 0), GENERAL, RD, &[VN.of(sum)]);
        self.compute(RSB, negated, Flexible::byte(0))
    }

    /// An operation that makes a vector or an integer of a mask.
    pub(super) fn select_mask_use(&mut self, inst: &ir::Inst) -> VReg {
        let (a, lane) = (inst.args[0], inst.shape.lane);
        match inst.op {
            _ if let Some(result) = self.mask_logic(inst) => result,
            Op::MaskUExtend => self.quad(VSHR | UNSIGNED | right_by(lane, lane.bits() - 1), a),
            _ => {
                let bits = self.weighted_lanes(lane, a);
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

    pub(super) fn spread_signs(&mut self, lane: Lane, vector: impl Into<Input>) -> VReg {
        self.quad(VSHR | right_by(lane, lane.bits() - 1), vector)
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
