//! Which bits of a value can be set, judged from the few instructions that lead to it.

use super::{Function, Lane, Op, SHUFFLE_ZERO, Shape, Value};

/// How many instructions deep to look.
const DEPTH: u32 = 4;

impl Function {
    /// The bits that may be set in `value`, or in any of its lanes, when it is read in the integer shape `shape`.
    #[inline]
    pub(crate) fn possible_bits(&self, value: Value, shape: Shape) -> u64 {
        self.bits_within(value, shape, DEPTH)
    }

    fn bits_within(&self, value: Value, shape: Shape, depth: u32) -> u64 {
        let (inst, lane) = (self.inst(value), shape.lane);
        let all = lane.ones();
        let Some(depth) = depth.checked_sub(1) else { return self.constant(value).unwrap_or(all) };
        let operand = |position: usize| self.bits_within(inst.args[position], shape, depth);
        let count = || self.constant(inst.args[1]).map(|count| count as u32 % lane.bits());
        let up_to =
            |bound: Option<u64>| bound.map_or(all, |bound| all & !u64::MAX.unbounded_shl(64 - bound.leading_zeros()));
        match inst.op {
            Op::Const => inst.imm,
            Op::VectorConst => in_any_lane(lane, self.bytes(inst).iter().copied()),
            Op::And => operand(0) & operand(1),
            Op::AndNot => operand(0),
            Op::Or | Op::Xor => operand(0) | operand(1),
            Op::Select | Op::Blend | Op::BitSelect => operand(1) | operand(2),
            Op::Shuffle => {
                in_any_lane(lane, self.bytes(inst).iter().map(|&entry| if entry == SHUFFLE_ZERO { 0 } else { 0xff }))
            }
            Op::Load | Op::Extract if !shape.is_vector() => inst.shape.lane.ones(),
            Op::MaskToBits => u64::MAX >> (64 - inst.shape.lanes()),
            _ if inst.shape != shape => all,
            Op::MaskUExtend => 1,
            Op::Clz | Op::Ctz | Op::Popcnt => 2 * u64::from(lane.bits()) - 1,
            Op::UExtend | Op::UExtendHigh if shape.is_vector() => self.bits_within(inst.args[0], inst.source(), depth),
            Op::UExtend => self.bits_within(inst.args[0], Shape::I32, depth) & inst.source().lane.ones(),
            Op::Wrap => self.bits_within(inst.args[0], Shape::I64, depth) & all,
            Op::UShr => count().map_or(all, |count| operand(0) >> count),
            Op::Shl => count().map_or(all, |count| operand(0) << count & all),
            Op::Add => up_to(operand(0).checked_add(operand(1))),
            Op::Mul => up_to(operand(0).checked_mul(operand(1))),
            _ => all,
        }
    }
}

fn in_any_lane(lane: Lane, bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.enumerate().fold(0, |bits, (position, byte)| bits | u64::from(byte) << (8 * (position % lane.bytes())))
}
