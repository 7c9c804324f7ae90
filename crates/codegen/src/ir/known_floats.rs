//! What a float or its lanes can be, judged from the instruction that makes it.

use super::{Function, Lane, Op, Shape, Value};

#[derive(Clone, Copy, Default)]
pub(crate) struct FloatFacts {
    pub may_be_nan: bool,
    /// It may be a NaN that is not quiet.
    pub may_signal: bool,
    pub may_be_negative: bool,
    pub may_be_zero: bool,
    pub may_be_negative_zero: bool,
}

fn number(lane: Lane, bits: u64) -> f64 {
    if lane == Lane::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

impl Function {
    pub(crate) fn float_facts(&self, value: Value, shape: Shape) -> FloatFacts {
        use Op::*;
        let inst = self.inst(value);
        let any = FloatFacts {
            may_be_nan: true,
            may_signal: true,
            may_be_negative: true,
            may_be_zero: true,
            may_be_negative_zero: true,
        };
        match (inst.op, self.float_constant(value, shape)) {
            (_, Some(number)) if !number.is_nan() => FloatFacts {
                may_be_negative: number < 0.0,
                may_be_zero: number == 0.0,
                may_be_negative_zero: number == 0.0 && number.is_sign_negative(),
                ..FloatFacts::default()
            },
            _ if inst.shape != shape => any,
            (SToFloat | UToFloat, _) => {
                FloatFacts { may_be_negative: inst.op == SToFloat, may_be_zero: true, ..FloatFacts::default() }
            }
            (FAdd | FSub | FMul | FDiv | FMulAdd | FNegMulAdd | FMin | FMax | FSqrt | FConvert, _) => {
                FloatFacts { may_signal: false, ..any }
            }
            (FCeil | FFloor | FTrunc | FNearest, _) => FloatFacts { may_signal: false, ..any },
            _ => any,
        }
    }

    /// The number that a float constant has in every lane.
    pub(crate) fn float_constant(&self, value: Value, shape: Shape) -> Option<f64> {
        Some(number(shape.lane, self.uniform_constant(value, shape)?))
    }

    /// A number that no lane of the float `value` exceeds. A lane may still be a NaN.
    pub(crate) fn float_ceiling(&self, mut value: Value, shape: Shape) -> Option<f64> {
        let mut floor = f64::NEG_INFINITY;
        for _ in 0..2 {
            let inst = Some(self.inst(value)).filter(|inst| inst.shape == shape)?;
            if !matches!(inst.op, Op::FMin | Op::FPseudoMin | Op::FMax | Op::FPseudoMax) {
                break;
            }
            let [a, b, _] = inst.args;
            let bound = |limit: Value| self.float_constant(limit, shape).filter(|limit| !limit.is_nan());
            let (other, bound) = bound(b).map(|bound| (a, bound)).or_else(|| Some((b, bound(a)?)))?;
            if matches!(inst.op, Op::FMin | Op::FPseudoMin) {
                return Some(bound.max(floor));
            }
            (value, floor) = (other, bound);
        }
        None
    }
}
