//! Where it makes no difference that 32-bit NEON reads and gives zero in place of a subnormal `f32`.

use crate::ir::{Function, Inst, Op, Shape, Value};

/// The least normal number is two to this power.
const LEAST_NORMAL: i32 = -126;
/// A subnormal number is less than a quarter of the last place of any number with this exponent or more.
const ABSORBS_SUBNORMALS: i32 = LEAST_NORMAL + 26;
const DEPTH: u32 = 4;

impl Function {
    /// The least that `of` gives for a lane, if `value` is a constant. It is given the exponent and the significand.
    fn least_of_lanes(&self, value: Value, of: fn(i32, u32) -> i32) -> Option<i32> {
        let lanes = self.vector_constant(value)?.as_chunks().0.iter().map(|&lane| u32::from_le_bytes(lane));
        lanes.map(|bits| of((bits >> 23 & 0xff) as i32 - 127, bits & 0x7f_ffff)).min()
    }

    /// An exponent such that each finite lane is a multiple of two to that power. Rounding keeps a multiple one.
    fn grain(&self, value: Value, depth: u32) -> Option<i32> {
        let (inst, depth) = (self.inst(value), depth.checked_sub(1)?);
        let operand = |position: usize| self.grain(inst.args[position], depth);
        match inst.op {
            Op::VectorConst => self.least_of_lanes(value, |exponent, fraction| match (exponent, fraction) {
                (-127, 0) => 0,
                _ => exponent - 23 + (fraction | 1 << 23).trailing_zeros() as i32,
            }),
            _ if inst.shape != Shape::F32X4 => None,
            Op::SToFloat | Op::UToFloat | Op::FCeil | Op::FFloor | Op::FTrunc | Op::FNearest => Some(0),
            Op::FNeg | Op::FAbs => operand(0),
            Op::FAdd | Op::FSub | Op::FMin | Op::FMax | Op::FPseudoMin | Op::FPseudoMax => {
                Some(operand(0)?.min(operand(1)?))
            }
            Op::FMul => Some(operand(0)? + operand(1)?),
            _ => None,
        }
    }

    pub(crate) fn is_never_subnormal(&self, value: Value) -> bool {
        self.grain(value, DEPTH).is_some_and(|grain| grain >= LEAST_NORMAL)
    }

    /// Whether flushing leaves the result of this `f32x4` operation as it is.
    pub(crate) fn is_immune_to_flushing(&self, inst: &Inst) -> bool {
        let [a, b, _] = inst.args;
        let is_large = |value| self.least_of_lanes(value, |exponent, _| exponent) >= Some(ABSORBS_SUBNORMALS);
        let are_normal = || inst.operands().iter().all(|&operand| self.is_never_subnormal(operand));
        match inst.op {
            Op::FAdd | Op::FSub | Op::FCmp => is_large(a) || is_large(b) || are_normal(),
            Op::FMul => {
                let grains = self.grain(a, DEPTH).zip(self.grain(b, DEPTH));
                are_normal() && grains.is_some_and(|(a, b)| a + b >= LEAST_NORMAL)
            }
            Op::FMin | Op::FMax | Op::FCeil | Op::FFloor => are_normal(),
            Op::FTrunc | Op::FNearest | Op::FNeg | Op::FAbs => true,
            _ => false,
        }
    }
}
