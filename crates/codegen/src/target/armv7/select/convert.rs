//! Conversions between shapes, other than those of scalar integers.

use super::Selector;
use super::float::{precision, scalar};
use super::operands::{Output, Source};
use crate::ir::{Inst, Lane, Op, Shape};
use crate::machine::code::VReg;
use crate::target::armv7::abi::{DOUBLE, GENERAL, QUAD, SINGLE, class_of};
use crate::target::armv7::encode::*;
use crate::target::armv7::table::*;

impl Selector<'_> {
    /// Doubles the size of the lanes in a D register, and shifts them left.
    pub(super) fn lengthen(&mut self, lane: Lane, signed: bool, half: Source, count: u32) -> VReg {
        self.make(VSHLL | unsigned_unless(signed) | left_by(lane, count), QUAD, VD, &[half])
    }

    pub(super) fn select_conversion(&mut self, inst: &Inst) -> VReg {
        let (op, to, from, value) = (inst.op, inst.shape, inst.source(), inst.args[0]);
        let (vfp, neon) = match op {
            Op::Bitcast if to == Shape::I32 => return self.make(FROM_SINGLE, GENERAL, RD, &[SN.of(value)]),
            Op::Bitcast if to == Shape::F32 => return self.make(TO_SINGLE, SINGLE, SN, &[RD.of(value)]),
            Op::Bitcast => {
                let [low, high] = self.halves(value);
                return self.make(TO_DOUBLE, DOUBLE, VM, &[RD.of(low), RN.of(high)]);
            }
            Op::SExtend | Op::UExtend | Op::SExtendHigh | Op::UExtendHigh => {
                let signed = matches!(op, Op::SExtend | Op::SExtendHigh);
                let half = self.half_of(value, matches!(op, Op::SExtendHigh | Op::UExtendHigh).into(), Slot::M);
                let first = self.lengthen(from.lane, signed, half, 0);
                let later = Lane::ALL[from.lane as usize + 1..to.lane as usize].iter();
                return later.fold(first, |vector, &lane| self.lengthen(lane, signed, VM.of(vector), 0));
            }
            Op::SToFloat => (VFP_FROM_S32 | precision(to), VCVT_FROM_S32),
            Op::UToFloat => (VFP_FROM_U32 | precision(to), VCVT_FROM_U32),
            Op::FloatToSSat | Op::FloatToSRelaxed => (VFP_TO_S32 | precision(from), VCVT_TO_S32),
            Op::FloatToUSat => (VFP_TO_U32 | precision(from), VCVT_TO_U32),
            _ => (VFP_RESIZE | precision(from), 0),
        };
        match (to, from) {
            (Shape::I32, _) => {
                let word = self.make(vfp, SINGLE, SD, &[scalar(from, Slot::M).of(value)]);
                self.make(FROM_SINGLE, GENERAL, RD, &[SN.of(word)])
            }
            (_, Shape::I32) => {
                let word = self.make(TO_SINGLE, SINGLE, SN, &[RD.of(value)]);
                self.make(vfp, class_of(to.ty()), scalar(to, Slot::D), &[SM.of(word)])
            }
            (Shape::F32 | Shape::F64, _) => {
                self.make(vfp, class_of(to.ty()), scalar(to, Slot::D), &[scalar(from, Slot::M).of(value)])
            }
            (Shape::F64X2, _) => self.by_halves(|_, half| (vfp, [Field::Word(Slot::M, half).of(value)])),
            (_, Shape::F64X2) => {
                let zero = self.lane_constant(Lane::I64, |_| 0);
                self.words(vfp, 1, [Output::Over(zero.into(), QUAD, Field::Word(Slot::D, 0))], &[VM.of(value)])[0]
            }
            // A subnormal number truncates to zero anyway, and no integer is one.
            _ => self.quad(neon, value),
        }
    }
}
