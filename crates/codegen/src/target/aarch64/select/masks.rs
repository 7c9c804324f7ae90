//! Masks, held as vectors whose lanes are all ones or all zeros.

use super::Selector;
use super::flags::Test;
use super::operands::N;
use crate::ir::{self, FloatCond, IntCond, Lane, Op, Value};
use crate::machine::code::{Kind, Operand, VReg};
use crate::target::aarch64::abi::{FLOAT, VECTOR};
use crate::target::aarch64::encode::*;
use crate::target::aarch64::inst::Inst;
use crate::target::aarch64::table::*;
use crate::target::arm::Input;

/// A mask or its complement, whichever was cheaper to compute.
#[derive(Clone, Copy)]
struct Mask {
    lanes: VReg,
    inverted: bool,
}

impl Selector<'_> {
    /// An operation that gives a mask.
    pub(super) fn select_mask(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, _], lane) = (inst.args, inst.shape.lane);
        match inst.op {
            Op::ICmp | Op::FCmp => match self.compare_lanes(inst) {
                Mask { lanes, inverted: true } => self.unary(VNOT, lanes),
                Mask { lanes, .. } => lanes,
            },
            Op::MaskAnd | Op::MaskOr => {
                let (a, b) = (self.mask(a), self.mask(b));
                let [plain, with_inverse, dual] =
                    if inst.op == Op::MaskAnd { [VAND, VBIC, VORR] } else { [VORR, VORN, VAND] };
                match (a.inverted, b.inverted) {
                    (false, false) => self.binary(plain, a.lanes, b.lanes),
                    (false, true) => self.binary(with_inverse, a.lanes, b.lanes),
                    (true, false) => self.binary(with_inverse, b.lanes, a.lanes),
                    (true, true) => {
                        let inverse = self.binary(dual, a.lanes, b.lanes);
                        self.unary(VNOT, inverse)
                    }
                }
            }
            Op::MaskXor => self.binary(VEOR, a, b),
            Op::MaskNot => self.unary(VNOT, a),
            Op::MaskTruncate => {
                let one = self.constant_lanes(lane, |_| 1);
                self.lanewise(VCMTST, lane, a, one)
            }
            _ => {
                // Each lane gets the part of the integer that has its bit, and then tests that bit.
                let tested = if lane == Lane::I64 { Lane::I32 } else { lane };
                let mut spread =
                    self.unary(DUP_GENERAL | lane_at(if lane == Lane::I8 { Lane::I16 } else { tested }, 0), a);
                if lane == Lane::I8 {
                    let bytes = self.constant_lanes(lane, |index| index as u64 / 8);
                    spread = self.binary(VTBL, spread, bytes);
                }
                let own_bit = self.constant_lanes(tested, |index| 1 << (index * tested.bytes() / lane.bytes() % 8));
                self.lanewise(VCMTST, tested, spread, own_bit)
            }
        }
    }

    /// An operation that makes a vector or an integer of a mask.
    pub(super) fn select_mask_use(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, c], lane) = (inst.args, inst.shape.lane);
        match inst.op {
            Op::MaskSExtend => self.get(a),
            Op::MaskUExtend => self.unary(VSHR | UNSIGNED | right_by(lane, lane.bits() - 1), a),
            Op::Blend => {
                let Mask { lanes, inverted } = self.mask(a);
                if inverted { self.bit_select(lanes, c, b) } else { self.bit_select(lanes, b, c) }
            }
            _ => {
                let Mask { lanes, inverted } = self.mask(a);
                let own_bit = self.constant_lanes(lane, |index| 1 << (index % 8));
                let mut bits = self.binary(if inverted { VBIC } else { VAND }, own_bit, lanes);
                if lane == Lane::I8 {
                    // The upper half's bytes become the upper bytes of 16-bit lanes.
                    let zipped = self.constant_lanes(lane, |index| (index / 2 + index % 2 * 8) as u64);
                    bits = self.binary(VTBL, bits, zipped);
                }
                let add = [VADDV | size(Lane::I16), VADDV | size(Lane::I16), VADDV | size(Lane::I32), ADDP_SCALAR];
                let sum = self.make(add[lane as usize], FLOAT, &[N.of(bits)]);
                self.move_to_general(Lane::I32, sum)
            }
        }
    }

    pub(super) fn bit_select(&mut self, mask: impl Into<Input>, if_one: Value, if_zero: Value) -> VReg {
        if self.is_zero_vector(if_zero) {
            return self.binary(VAND, if_one, mask);
        } else if self.is_zero_vector(if_one) {
            return self.binary(VBIC, if_zero, mask);
        }
        self.select_between([mask.into(), if_one.into(), if_zero.into()])
    }

    pub(super) fn select_between(&mut self, inputs: [Input; 3]) -> VReg {
        let result = self.new_vreg(VECTOR);
        let [mask, if_one, if_zero] = inputs.map(|input| Operand::read(self.register(input)));
        self.emit(Inst::BitSelect, Kind::Plain, &[Operand::write(result), mask, if_one, if_zero]);
        result
    }

    fn mask(&mut self, value: Value) -> Mask {
        match self.local(value) {
            Some(not) if not.op == Op::MaskNot => Mask { lanes: self.get(not.args[0]), inverted: true },
            Some(inst)
                if inst.op == Op::ICmp
                    && let Some(mask) = self.signs_of_mask(&inst) =>
            {
                Mask { lanes: self.get(mask), inverted: false }
            }
            Some(inst) if matches!(inst.op, Op::ICmp | Op::FCmp) && self.has_one_use(value) => {
                self.compare_lanes(&inst)
            }
            _ => Mask { lanes: self.get(value), inverted: false },
        }
    }

    /// The operand of a test of signs, if its lanes are all ones or all zeros already.
    fn signs_of_mask(&self, compare: &ir::Inst) -> Option<Value> {
        let is_test = compare.shape.lane == Lane::I8
            && compare.int_cond() == IntCond::SLt
            && self.is_zero_vector(compare.args[1]);
        Some(compare.args[0]).filter(|&bytes| is_test && self.func.is_byte_mask(bytes))
    }

    fn compare_lanes(&mut self, compare: &ir::Inst) -> Mask {
        use IntCond::*;
        let ([a, b, _], lane) = (compare.args, compare.shape.lane);
        if compare.op == Op::FCmp {
            return Mask { lanes: self.compare_float_lanes(compare), inverted: compare.float_cond() == FloatCond::Ne };
        }
        let cond = compare.int_cond();
        if self.is_zero_vector(b) && !cond.is_unsigned() {
            if let Some(and) = self.sole(a, Op::And).filter(|_| matches!(cond, Eq | Ne)) {
                return Mask { lanes: self.lanewise(VCMTST, lane, and.args[0], and.args[1]), inverted: cond == Eq };
            }
            let lanes = match cond {
                Ne => self.lanewise(VCMTST, lane, a, a),
                _ => self.unary(
                    [VCMEQ_ZERO, 0, VCMLT_ZERO, VCMGE_ZERO, VCMGT_ZERO, VCMLE_ZERO][cond as usize] | size(lane),
                    a,
                ),
            };
            return Mask { lanes, inverted: false };
        }
        let (bits, a, b) = match cond {
            Eq | Ne => (VCMEQ, a, b),
            SGt | UGt => (VCMGT, a, b),
            SLt | ULt => (VCMGT, b, a),
            SGe | UGe => (VCMGE, a, b),
            SLe | ULe => (VCMGE, b, a),
        };
        Mask { lanes: self.lanewise(bits | unsigned_unless(!cond.is_unsigned()), lane, a, b), inverted: cond == Ne }
    }

    /// Gives "equal" for "not equal".
    fn compare_float_lanes(&mut self, compare: &ir::Inst) -> VReg {
        let ([a, b, _], double) = (compare.args, precision(compare.shape.lane));
        let (bits, with_zero, first, second) = match compare.float_cond() {
            FloatCond::Eq | FloatCond::Ne => (VFCMEQ, VFCMEQ_ZERO, a, b),
            FloatCond::Gt => (VFCMGT, VFCMGT_ZERO, a, b),
            FloatCond::Ge => (VFCMGE, VFCMGE_ZERO, a, b),
            FloatCond::Lt => (VFCMGT, VFCMLT_ZERO, b, a),
            FloatCond::Le => (VFCMGE, VFCMLE_ZERO, b, a),
        };
        if self.is_zero_vector(b) {
            self.unary(with_zero | double, a)
        } else {
            self.binary(bits | double, first, second)
        }
    }

    /// Whether any or all of a mask's lanes are true.
    pub(super) fn test_mask(&mut self, wants_all: bool, mask: Value) -> Test {
        let zero_test = self.local(mask).filter(|compare| {
            let is_equality = compare.op == Op::ICmp && matches!(compare.int_cond(), IntCond::Eq | IntCond::Ne);
            is_equality
                && self.is_zero_vector(compare.args[1])
                && (compare.shape.lane != Lane::I64 || (compare.int_cond() == IntCond::Eq) == wants_all)
        });
        // Each lane is true if it is not zero, unless `inverted`.
        let (Mask { lanes, inverted }, lane) = match zero_test {
            Some(compare) => (
                Mask { lanes: self.get(compare.args[0]), inverted: compare.int_cond() == IntCond::Eq },
                compare.shape.lane,
            ),
            None => (self.mask(mask), Lane::I8),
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
