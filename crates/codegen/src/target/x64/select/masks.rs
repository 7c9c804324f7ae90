//! Masks, held as vectors whose lanes are all ones or all zeros.

use super::vector::direct;
use super::{Selector, size_of};
use crate::ir::{Inst, IntCond, Lane, Op, Shape, Value};
use crate::machine::code::VReg;
use crate::target::x64::features::Feature;
use crate::target::x64::inst::Cond;
use crate::target::x64::table::Opcode::{self, *};

pub(super) const EQUAL: [Opcode; 4] = [Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq];
pub(super) const GREATER: [Opcode; 4] = [Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq];

/// A mask or its complement, whichever was cheaper to compute.
#[derive(Clone, Copy)]
struct Mask {
    lanes: VReg,
    inverted: bool,
}

/// A bit for each lane.
fn every_lane(shape: Shape) -> i32 {
    (u32::MAX >> (32 - shape.lanes())) as i32
}

impl Selector<'_> {
    pub(super) fn select_mask(&mut self, inst: &Inst) -> VReg {
        let ([a, b, _], shape, size) = (inst.args, inst.shape, size_of(inst.shape));
        match inst.op {
            // As many steps as a complement, and no constant.
            Op::ICmp if matches!(inst.int_cond(), IntCond::SLe | IntCond::SGe) && shape.lane == Lane::I16 => {
                let a = self.get(a);
                let extreme = self.binary(if inst.int_cond() == IntCond::SLe { Pminsw } else { Pmaxsw }, size, a, b);
                self.binary(Pcmpeqw, size, extreme, a)
            }
            Op::ICmp => match self.compare_lanes(inst) {
                Mask { lanes, inverted: true } => self.complement(size, lanes),
                Mask { lanes, .. } => lanes,
            },
            Op::FCmp => self.float_mask(inst),
            Op::Blend => self.select_blend(inst),
            Op::MaskAnd => match (self.mask(a), self.mask(b)) {
                (a, b) if a.inverted && b.inverted => {
                    let either = self.binary(Por, size, a.lanes, b.lanes);
                    self.complement(size, either)
                }
                (a, b) if a.inverted => self.binary(Pandn, size, a.lanes, b.lanes),
                (a, b) => self.binary(if b.inverted { Pandn } else { Pand }, size, b.lanes, a.lanes),
            },
            Op::MaskOr => self.binary(Por, size, a, b),
            Op::MaskXor => self.binary(Pxor, size, a, b),
            Op::MaskNot => self.complement(size, a),
            Op::MaskSExtend => self.get(a),
            Op::MaskUExtend => {
                let Mask { lanes, inverted } = self.mask(a);
                self.with_bits(if inverted { Pandn } else { Pand }, shape, lanes, 1)
            }
            Op::MaskTruncate => {
                let low_bits = self.with_bits(Pand, shape, a, 1);
                self.negate(shape, low_bits)
            }
            Op::MaskToBits => {
                let Mask { lanes, inverted } = self.signs(a, shape.lane == Lane::I16);
                let bits = self.gather_signs(shape, lanes);
                if inverted { self.modify(XorImm, 4, bits, every_lane(shape)) } else { bits }
            }
            _ => {
                // Each lane gets the byte of the integer that has its bit, and then tests that bit.
                let (bytes, mut bits) = (shape.lane.bytes(), self.unary(Movd, 16, a));
                if size > 16 {
                    bits = self.unary(Broadcastss, size, bits);
                }
                let spread = self.whole_constant(size, |byte| (byte / bytes / 8) as u8);
                let own_bit = self.whole_constant(size, |byte| 1 << (byte / bytes % 8));
                let spread = self.binary(Pshufb, size, bits, spread);
                let tested = self.binary(Pand, size, spread, own_bit);
                self.binary(Pcmpeqb, size, tested, own_bit)
            }
        }
    }

    fn mask(&mut self, value: Value) -> Mask {
        if let Some(compare) = self.sole(value, Op::ICmp) {
            return self.compare_lanes(&compare);
        }
        match self.local(value).filter(|inst| inst.op == Op::MaskNot) {
            Some(not) => Mask { lanes: self.get(not.args[0]), inverted: true },
            None => Mask { lanes: self.get(value), inverted: false },
        }
    }

    /// A vector whose lanes have the mask in their top bits. A 16-bit lane has it in both bytes, unless `word_signs`.
    fn signs(&mut self, value: Value, word_signs: bool) -> Mask {
        match self.local(value) {
            Some(compare @ Inst { op: Op::ICmp, shape, args: [lanes, bound, _], .. })
                if word_signs || shape.lane != Lane::I16 =>
            {
                match (compare.int_cond(), self.func.uniform_constant(bound, shape).map(|bits| shape.lane.signed(bits)))
                {
                    (IntCond::SLt, Some(0)) => Mask { lanes: self.get(lanes), inverted: false },
                    (IntCond::SGe, Some(0)) | (IntCond::SGt, Some(-1)) => {
                        Mask { lanes: self.get(lanes), inverted: true }
                    }
                    _ => self.mask(value),
                }
            }
            _ => self.mask(value),
        }
    }

    fn gather_signs(&mut self, shape: Shape, lanes: VReg) -> VReg {
        let size = size_of(shape);
        match shape.lane {
            Lane::I8 => self.unary(Pmovmskb, size, lanes),
            Lane::I16 => {
                let zero = self.zero(size);
                let high = if size > 16 { self.high_half(size, lanes) } else { zero };
                let bytes = self.binary(Packsswb, 16, lanes, high);
                self.unary(Pmovmskb, 16, bytes)
            }
            Lane::I32 => self.unary(Movmskps, size, lanes),
            _ => self.unary(Movmskpd, size, lanes),
        }
    }

    /// The CPU has only "equal" and signed "greater". Unsigned orders are an equality with the minimum or maximum.
    fn compare_lanes(&mut self, compare: &Inst) -> Mask {
        let ([a, b, _], cond) = (compare.args, compare.int_cond());
        let (lane, size) = (compare.shape.lane, size_of(compare.shape));
        let inverted = matches!(cond, IntCond::Ne | IntCond::SLe | IntCond::SGe | IntCond::ULt | IntCond::UGt);
        let lanes = match cond {
            IntCond::Eq | IntCond::Ne => self.binary(EQUAL[lane as usize], size, a, b),
            IntCond::SGt | IntCond::SLe => self.binary(GREATER[lane as usize], size, a, b),
            IntCond::SLt | IntCond::SGe => self.binary(GREATER[lane as usize], size, b, a),
            _ => {
                let op = if matches!(cond, IntCond::ULe | IntCond::UGt) { Op::UMin } else { Op::UMax };
                let (opcode, a) = (direct(op, lane).expect("64-bit lanes have no unsigned order"), self.get(a));
                let extreme = self.binary(opcode, size, a, b);
                self.binary(EQUAL[lane as usize], size, extreme, a)
            }
        };
        Mask { lanes, inverted }
    }

    fn select_blend(&mut self, blend: &Inst) -> VReg {
        let ([test, if_true, if_false], shape) = (blend.args, blend.shape);
        if self.is_zero(if_true) || self.is_zero(if_false) {
            let Mask { lanes, inverted } = self.mask(test);
            let (kept, where_clear) = if self.is_zero(if_false) { (if_true, inverted) } else { (if_false, !inverted) };
            return self.binary(if where_clear { Pandn } else { Pand }, size_of(shape), lanes, kept);
        }
        if let Some(compare) = self.sole(test, Op::FCmp) {
            return self.select_by_float(&compare, if_true, if_false);
        }
        // A variable blend takes three steps on some CPUs, and cannot name all registers.
        if self.has(Feature::Avx512) {
            let Mask { lanes, inverted } = self.mask(test);
            let (if_set, if_clear) = if inverted { (if_false, if_true) } else { (if_true, if_false) };
            return self.choose_bits(shape, lanes, if_set, if_clear);
        }
        if self.lacks(Pblendvb) {
            let Mask { lanes, inverted } = self.mask(test);
            return if inverted { self.mix(lanes, if_false, if_true) } else { self.mix(lanes, if_true, if_false) };
        }
        match self.signs(test, false) {
            Mask { lanes, inverted: true } => self.blend(shape, lanes, if_false, if_true),
            Mask { lanes, .. } => self.blend(shape, lanes, if_true, if_false),
        }
    }

    /// Sets the flags for whether any or all of a mask's lanes are true.
    pub(super) fn test_mask(&mut self, test: &Inst) -> Cond {
        let (shape, size, wants_all) = (test.shape, size_of(test.shape), test.op == Op::MaskAll);
        if self.wants_predicate(test.args[0], shape) {
            return self.test_predicate(test.args[0], wants_all);
        }
        let zero_test = self.local(test.args[0]).filter(|compare| {
            let wanted = if wants_all { IntCond::Eq } else { IntCond::Ne };
            compare.op == Op::ICmp && compare.int_cond() == wanted && self.is_zero(compare.args[1])
        });
        if let Some(Inst { args: [vector, ..], .. }) = zero_test {
            let [a, b, _] = self.sole(vector, Op::And).map_or([vector; 3], |and| and.args);
            self.with_register(Ptest, size, a, b, 0);
            return Cond::EQUAL.inverse_if(!wants_all);
        }
        let Mask { lanes, inverted } = self.signs(test.args[0], false);
        let shape = if shape.lane == Lane::I16 { shape.with_lane(Lane::I8) } else { shape };
        let bits = self.gather_signs(shape, lanes);
        if wants_all == inverted {
            self.test_zero(4, bits.into());
        } else {
            self.line(CmpImm, 4, every_lane(shape), &[], bits.into());
        }
        Cond::EQUAL.inverse_if(!wants_all)
    }
}
