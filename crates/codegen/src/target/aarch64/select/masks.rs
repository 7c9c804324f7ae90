//! Masks, held as vectors whose lanes are all ones or all zeros.

use super::Selector;
use super::flags::Test;
use super::operands::N;
use crate::ir::{self, IntCond, Lane, Op, Value};
use crate::machine::code::VReg;
use crate::target::aarch64::Aarch64;
use crate::target::aarch64::abi::FLOAT;
use crate::target::aarch64::encode::*;
use crate::target::aarch64::inst::Inst;
use crate::target::aarch64::table::*;
use crate::target::arm::Input;
use crate::target::neon::{Bits, Mask, Neon};

impl Neon for Aarch64 {
    const BITS: Bits = Bits {
        and: VAND,
        and_not: VBIC,
        or: VORR,
        or_not: VORN,
        xor: VEOR,
        not: VNOT,
        test: VCMTST,
        compare: [VCMEQ, VCMGT, VCMGE],
        unsigned: UNSIGNED,
        compare_with_zero: [VCMEQ_ZERO, VCMGT_ZERO, VCMGE_ZERO, VCMLT_ZERO, VCMLE_ZERO],
        compare_floats: [VFCMEQ, VFCMGT, VFCMGE],
        compare_floats_with_zero: [VFCMEQ_ZERO, VFCMGT_ZERO, VFCMGE_ZERO, VFCMLT_ZERO, VFCMLE_ZERO],
    };
    const BIT_SELECT: Inst = Inst::BitSelect;

    fn on_vectors(selector: &mut Selector, bits: u32, lane: Lane, a: Input, b: Option<Input>) -> VReg {
        let bits = bits | if lane.is_float() { precision(lane) } else { size(lane) };
        match b {
            Some(b) => selector.binary(bits, a, b),
            None => selector.unary(bits, a),
        }
    }
}

impl Selector<'_> {
    /// An operation that gives a mask.
    pub(super) fn select_mask(&mut self, inst: &ir::Inst) -> VReg {
        let (a, lane) = (inst.args[0], inst.shape.lane);
        match inst.op {
            _ if let Some(result) = self.mask_logic(inst) => result,
            Op::MaskTruncate => {
                let one = self.lane_constant(lane, |_| 1);
                self.lanewise(VCMTST, lane, a, one)
            }
            _ => {
                // Each lane gets the part of the integer that has its bit, and then tests that bit.
                let tested = if lane == Lane::I64 { Lane::I32 } else { lane };
                let mut spread =
                    self.unary(DUP_GENERAL | lane_at(if lane == Lane::I8 { Lane::I16 } else { tested }, 0), a);
                if lane == Lane::I8 {
                    let bytes = self.lane_constant(lane, |index| index as u64 / 8);
                    spread = self.binary(VTBL, spread, bytes);
                }
                let own_bit = self.lane_constant(tested, |index| 1 << (index * tested.bytes() / lane.bytes() % 8));
                self.lanewise(VCMTST, tested, spread, own_bit)
            }
        }
    }

    /// An operation that makes a vector or an integer of a mask.
    pub(super) fn select_mask_use(&mut self, inst: &ir::Inst) -> VReg {
        let (a, lane) = (inst.args[0], inst.shape.lane);
        match inst.op {
            _ if let Some(result) = self.mask_logic(inst) => result,
            Op::MaskUExtend => self.unary(VSHR | UNSIGNED | right_by(lane, lane.bits() - 1), a),
            _ => {
                let mut bits = self.weighted_lanes(lane, a);
                if lane == Lane::I8 {
                    // The upper half's bytes become the upper bytes of 16-bit lanes.
                    let zipped = self.lane_constant(lane, |index| (index / 2 + index % 2 * 8) as u64);
                    bits = self.binary(VTBL, bits, zipped);
                }
                let add = [VADDV | size(Lane::I16), VADDV | size(Lane::I16), VADDV | size(Lane::I32), ADDP_SCALAR];
                let sum = self.make(add[lane as usize], FLOAT, &[N.of(bits)]);
                self.move_to_general(Lane::I32, sum)
            }
        }
    }

    /// How many bits `mask_to_bits` would set.
    pub(super) fn count_true_lanes(&mut self, bits: &ir::Inst) -> VReg {
        let lane = bits.shape.lane;
        let ones = self.unary(VSHR | UNSIGNED | right_by(lane, lane.bits() - 1), bits.args[0]);
        let sum = self.make(VADDV | size(lane).min(size(Lane::I32)), FLOAT, &[N.of(ones)]);
        self.move_to_general(Lane::I32, sum)
    }

    /// Whether any or all of a mask's lanes are true.
    pub(super) fn test_mask(&mut self, wants_all: bool, mask: Value) -> Test {
        let zero_test = self.local(mask).filter(|compare| {
            let is_equality = compare.op == Op::ICmp && matches!(compare.int_cond(), IntCond::Eq | IntCond::Ne);
            is_equality
                && self.is_zero(compare.args[1])
                && (compare.shape.lane != Lane::I64 || (compare.int_cond() == IntCond::Eq) == wants_all)
        });
        // Each lane is true if it is not zero, unless `inverted`.
        let (Mask { lanes, inverted }, lane) = match zero_test {
            Some(compare) => (
                Mask { lanes: self.get(compare.args[0]), inverted: compare.int_cond() == IntCond::Eq },
                compare.shape.lane,
            ),
            None => (self.mask(mask, wants_all), Lane::I8),
        };
        let test = if inverted == wants_all {
            let half = self.lanewise(VMAXP | UNSIGNED, Lane::I32, lanes, lanes);
            Test::is_set(self.move_to_general(Lane::I64, half), Lane::I64)
        } else {
            let least = self.make(VMINV | UNSIGNED | size(lane), FLOAT, &[N.of(lanes)]);
            Test::is_set(self.move_to_general(Lane::I32, least), Lane::I32)
        };
        test.inverse_if(inverted)
    }
}
