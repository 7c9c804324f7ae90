//! Computes an instruction's result one lane at a time. A scalar is a single lane.

use super::integer::{saturate, signed, signed_range, unsigned_range};
use super::{Choice, Datum, float, half, integer};
use crate::ir::{Function, Imm, Inst, Lane, Op, Role, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, TrapCode, Type, Value};

/// Operations that move data between lanes do so within parts of this size.
const PART_BYTES: usize = 16;

/// The result of an instruction that depends on its operands alone.
pub(super) fn evaluate(
    func: &Function,
    value: Value,
    operands: &[Datum; 3],
    choice: Choice,
) -> Result<Datum, TrapCode> {
    let (inst, ty) = (func.inst(value), func.ty(value));
    let (lane, count) = (inst.shape.lane, inst.shape.lanes());
    let [a, ..] = operands;
    let is_set = |i| a.lane(lane, i) != 0;
    let scalar = match inst.op {
        Op::Extract => a.lane(lane, inst.imm as usize),
        Op::LowHalf => return Ok(Datum::from_bytes(ty, a.bytes())),
        Op::HighHalf => return Ok(Datum::from_bytes(ty, &a.bytes()[count / 2..])),
        Op::Pair => a.bits() | operands[1].bits() << 32,
        Op::High => a.bits() >> 32,
        Op::Advance => a.bits() + operands[1].bits(),
        Op::CountDown => a.bits().wrapping_sub(1),
        Op::SumLanes => (0..count).map(|i| a.lane(lane, i)).sum(),
        Op::PackedDistance => (0..4).map(|i| a.lane(Lane::I8, i).abs_diff(operands[1].lane(Lane::I8, i))).sum(),
        Op::PackedDot => pair(Op::Dot, lane, a.bits(), operands[1].bits(), choice) as u64,
        op if let Some(op) = op.unpacked() => (0..32).step_by(lane.bits() as usize).try_fold(0, |word, at| {
            let inputs = operands.each_ref().map(|operand| operand.bits() >> at & lane.ones());
            Ok(word | (integer::arithmetic(op, lane, inputs, choice)? & lane.ones()) << at)
        })?,
        Op::MaskAny => (0..count).any(is_set).into(),
        Op::MaskAll => (0..count).all(is_set).into(),
        Op::MaskToBits => (0..count).map(|i| u64::from(is_set(i)) << i).sum(),
        _ => {
            let mut lanes = [0; 64];
            for (i, bits) in lanes[..count].iter_mut().enumerate() {
                *bits = result_lane(func, inst, operands, i, choice)?;
                if matches!(ty, Type::Mask(..)) && *bits != 0 {
                    *bits = u64::MAX;
                }
            }
            if inst.shape.is_vector() {
                return Ok(Datum::from_lanes(ty, lane, lanes));
            }
            lanes[0]
        }
    };
    Ok(Datum::scalar(ty, scalar))
}

/// Lane `i` of the result, with any bits above it. A truth value is 0 or 1.
fn result_lane(func: &Function, inst: &Inst, operands: &[Datum; 3], i: usize, choice: Choice) -> Result<u64, TrapCode> {
    let Inst { op, shape, .. } = *inst;
    let (info, lane) = (op.info(), shape.lane);
    let inputs = [0, 1, 2].map(|n| match info.operands.get(n) {
        Some(Role::Val) => operands[n].lane(lane, i),
        Some(Role::Test) => (operands[n].lane(lane, i) != 0).into(),
        _ => operands[n].bits(),
    });
    let [a, b, c] = inputs;
    Ok(match op {
        Op::ICmp => integer::compare(inst.int_cond(), lane, a, b).into(),
        Op::FCmp => float::compare(inst.float_cond(), lane, a, b).into(),
        Op::Select | Op::Blend => [c, b][a as usize],
        Op::LaneSelectRelaxed => {
            let top_bit = a >> (lane.bits() - 1);
            let mask = if choice == Choice::Relaxed { top_bit * lane.ones() } else { a };
            b & mask | c & !mask
        }
        Op::MaskAnd => a & b,
        Op::MaskOr => a | b,
        Op::MaskXor => a ^ b,
        Op::MaskNot => 1 - a,
        Op::MaskSExtend => a * u64::MAX,
        Op::MaskUExtend | Op::Splat => a,
        Op::MaskTruncate => a & 1,
        Op::MaskFromBits => a >> i & 1,
        Op::Insert if i as u64 == inst.imm => b,
        Op::Insert => a,
        Op::Concat => operands[2 * i / shape.bytes()].lane(lane, i % (shape.bytes() / 2)),
        Op::SAddPairs | Op::UAddPairs | Op::Dot | Op::DotRelaxed => pair(op, lane, a, b, choice) as u64,
        Op::SNarrow | Op::UNarrow => narrow(op, lane, operands, i) as u64,
        Op::Shuffle => match func.bytes(inst)[i] {
            SHUFFLE_ANY if choice == Choice::Relaxed => u64::MAX,
            SHUFFLE_ANY | SHUFFLE_ZERO => 0,
            entry => operands[usize::from(entry) / shape.bytes()].lane(lane, usize::from(entry) % shape.bytes()),
        },
        Op::Swizzle | Op::SwizzleRelaxed => {
            let limit = if op == Op::SwizzleRelaxed && choice == Choice::Relaxed { 128 } else { 16 };
            if b < limit { operands[0].lane(lane, i - i % PART_BYTES + b as usize % PART_BYTES) } else { 0 }
        }
        _ if info.imm == Imm::Source => convert(op, shape, inst.source(), &operands[0], i, choice)?,
        _ if op.is_half_arithmetic() => half::arithmetic(op, inputs, choice),
        _ if lane.is_float() => float::arithmetic(op, lane, inputs, choice),
        _ => integer::arithmetic(op, lane, inputs, choice)?,
    })
}

fn convert(op: Op, to: Shape, from: Shape, source: &Datum, i: usize, choice: Choice) -> Result<u64, TrapCode> {
    let index = if matches!(op, Op::SExtendHigh | Op::UExtendHigh) { from.lanes() / 2 + i } else { i };
    if index >= from.lanes() {
        return Ok(0);
    }
    float::convert(op, to.lane, from.lane, source.lane(from.lane, index), choice)
}

/// The operations that combine the two halves of a lane.
fn pair(op: Op, lane: Lane, a: u64, b: u64, choice: Choice) -> i128 {
    let half = if lane == Lane::I16 { Lane::I8 } else { Lane::I16 };
    let unsigned_halves = |bits: u64| [bits % (1 << half.bits()), bits >> half.bits()].map(i128::from);
    let signed_halves = |bits: u64| [bits, bits >> half.bits()].map(|bits| signed(half, bits));
    let dot = |[a0, a1]: [i128; 2], [b0, b1]: [i128; 2]| a0 * b0 + a1 * b1;
    match op {
        Op::SAddPairs => signed_halves(a).iter().sum(),
        Op::UAddPairs => unsigned_halves(a).iter().sum(),
        Op::DotRelaxed => {
            let weights = if choice == Choice::Relaxed { unsigned_halves(b) } else { signed_halves(b) };
            saturate(dot(signed_halves(a), weights), signed_range(lane))
        }
        _ => dot(signed_halves(a), signed_halves(b)),
    }
}

/// Each part of the result holds that part of the first operand, then that of the second.
fn narrow(op: Op, lane: Lane, operands: &[Datum; 3], i: usize) -> i128 {
    let wide = if lane == Lane::I8 { Lane::I16 } else { Lane::I32 };
    let per_part = PART_BYTES / wide.bytes();
    let (part, operand, within) = (i / (2 * per_part), i / per_part % 2, i % per_part);
    let number = signed(wide, operands[operand].lane(wide, part * per_part + within));
    saturate(number, if op == Op::SNarrow { signed_range(lane) } else { unsigned_range(lane) })
}
