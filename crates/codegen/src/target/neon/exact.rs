//! Exact `f32x4` comparisons and extremes, from integer operations and NEON's comparisons, which flush subnormals.
//!
//! What is built here is right whether or not its float comparisons flush.

use crate::ir::{Builder, FloatCond, IntCond, Op, Shape, Value};

const WORDS: Shape = Shape::I32X4;
const SIGN: u32 = 1 << 31;
const QUIET_NAN: u64 = 0x7fc0_0000;

/// Signed integers in the order of the floats, with one for both zeros.
fn ranks(builder: &mut Builder, floats: Value) -> Value {
    if let Some(bits) = builder.func().uniform_constant(floats, WORDS).map(|bits| bits as u32) {
        return builder.constant(WORDS, if bits < SIGN { bits } else { SIGN.wrapping_sub(bits) }.into());
    }
    let (is_negative, sign) = (builder.icmp_imm(IntCond::SLt, WORDS, floats, 0), builder.constant(WORDS, SIGN.into()));
    let negated = builder.binary(Op::Sub, WORDS, sign, floats);
    builder.ternary(Op::Blend, WORDS, is_negative, negated, floats)
}

/// Flushing can make two numbers equal but not change their order, so a weak comparison only rules out the NaNs.
pub(crate) fn compare(builder: &mut Builder, cond: FloatCond, a: Value, b: Value) -> Value {
    let (weak, strict) = match cond {
        FloatCond::Eq | FloatCond::Ne => (FloatCond::Eq, IntCond::Eq),
        FloatCond::Lt => (FloatCond::Le, IntCond::SLt),
        FloatCond::Le => (FloatCond::Le, IntCond::SLe),
        FloatCond::Gt => (FloatCond::Ge, IntCond::SGt),
        FloatCond::Ge => (FloatCond::Ge, IntCond::SGe),
    };
    let may_hold = builder.fcmp(weak, Shape::F32X4, a, b);
    let (a, b) = (ranks(builder, a), ranks(builder, b));
    let in_order = builder.icmp(strict, WORDS, a, b);
    let holds = builder.binary(Op::MaskAnd, WORDS, may_hold, in_order);
    if cond == FloatCond::Ne { builder.unary(Op::MaskNot, WORDS, holds) } else { holds }
}

/// `fmin` or `fmax`. The bits of floats are in the order of signed integers, unless both are negative.
pub(crate) fn extreme(builder: &mut Builder, op: Op, a: Value, b: Value) -> Value {
    let [least, greatest] = [Op::SMin, Op::SMax].map(|op| builder.binary(op, WORDS, a, b));
    let is_reversed = builder.icmp_imm(IntCond::SLt, WORDS, greatest, 0);
    let (reversed, plain) = if op == Op::FMin { (greatest, least) } else { (least, greatest) };
    let number = builder.ternary(Op::Blend, WORDS, is_reversed, reversed, plain);
    let [first, second] = [a, b].map(|floats| builder.fcmp(FloatCond::Eq, Shape::F32X4, floats, floats));
    let (are_numbers, nan) = (builder.binary(Op::MaskAnd, WORDS, first, second), builder.constant(WORDS, QUIET_NAN));
    builder.ternary(Op::Blend, WORDS, are_numbers, number, nan)
}
