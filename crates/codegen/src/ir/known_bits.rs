//! Which bits of a value can be set, judged from the few instructions that lead to it.
//!
//! A vector's bits are tracked for all its 64-bit words together, so what is known survives a change of lane shape.

use super::{Function, Inst, Lane, Op, SHUFFLE_ZERO, Shape, Value};

/// How many instructions deep to look. The producer has already used most of what can be known of scalars.
pub(super) const fn depth_for(shape: Shape) -> u32 {
    if shape.is_vector() { 7 } else { 4 }
}

/// A word with `bits` in each of its lanes.
fn spread(shape: Shape, bits: u64) -> u64 {
    if shape.is_vector() { bits * (u64::MAX / shape.lane.ones()) } else { bits }
}

/// Every bit that a number up to `bound` may have.
fn up_to(bound: u64) -> u64 {
    u64::MAX.unbounded_shr(bound.leading_zeros())
}

fn in_any_word(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.enumerate().fold(0, |bits, (position, byte)| bits | u64::from(byte) << (8 * (position % 8)))
}

impl Function {
    /// The bits that may be set in `value`, or in any of its lanes, when it is read in the integer shape `shape`.
    #[inline]
    pub(crate) fn possible_bits(&self, value: Value, shape: Shape) -> u64 {
        self.lane_bits(value, shape, depth_for(shape))
    }

    #[inline]
    pub(super) fn lane_bits(&self, value: Value, shape: Shape, depth: u32) -> u64 {
        let mut bits = self.word_bits(value, depth);
        if shape.is_vector() {
            [32, 16, 8].into_iter().filter(|&half| half >= shape.lane.bits()).for_each(|half| bits |= bits >> half);
        }
        bits & shape.lane.ones()
    }

    /// The count of a shift, if it is a constant.
    #[inline]
    pub(crate) fn shift_count(&self, shift: &Inst) -> Option<u32> {
        self.constant(shift.args[1]).map(|count| count as u32 % shift.shape.lane.bits())
    }

    /// The upper half of the result means nothing for an `i32`.
    fn word_bits(&self, value: Value, depth: u32) -> u64 {
        let inst = self.inst(value);
        let (shape, ones) = (inst.shape, inst.shape.lane.ones());
        let operand = |position: usize| self.word_bits(inst.args[position], depth - 1);
        let either = |first: usize| match operand(first) {
            u64::MAX => u64::MAX,
            bits => bits | operand(first + 1),
        };
        match inst.op {
            Op::Const => inst.imm,
            Op::VectorConst => {
                self.bytes(inst).as_chunks().0.iter().fold(0, |bits, &word| bits | u64::from_le_bytes(word))
            }
            Op::Load if shape.bytes() < 4 => ones,
            Op::MaskToBits => u64::MAX >> (64 - shape.lanes()),
            Op::MaskUExtend => spread(shape, 1),
            Op::Param | Op::CallResult | Op::Load => u64::MAX,
            _ if depth == 0 => u64::MAX,
            Op::And => operand(0) & operand(1),
            Op::AndNot => operand(0),
            Op::Or | Op::Xor | Op::Concat => either(0),
            Op::Select | Op::Blend | Op::BitSelect => either(1),
            Op::Shuffle => {
                let sources = [0, 1].map(|side| (side == 0 || inst.args[0] != inst.args[1]).then(|| operand(side)));
                in_any_word(self.bytes(inst).iter().map(
                    |&entry| match sources.get(usize::from(entry) / shape.bytes()) {
                        _ if entry == SHUFFLE_ZERO => 0,
                        Some(word) if entry < SHUFFLE_ZERO => {
                            word.or(sources[0]).map_or(0xff, |word| (word >> (8 * (entry % 8))) as u8)
                        }
                        _ => 0xff,
                    },
                ))
            }
            Op::Swizzle | Op::SwizzleRelaxed => spread(shape, self.lane_bits(inst.args[0], shape, depth - 1)),
            Op::Extract => self.lane_bits(inst.args[0], shape, depth - 1),
            Op::Splat => spread(shape, operand(0) & ones),
            Op::UExtend | Op::UExtendHigh => spread(shape, self.lane_bits(inst.args[0], inst.source(), depth - 1)),
            Op::Wrap | Op::LowHalf | Op::HighHalf => operand(0),
            Op::UShr | Op::Shl => match (inst.op, self.shift_count(inst)) {
                (Op::UShr, Some(count)) => operand(0) >> count & spread(shape, ones >> count),
                (_, Some(count)) => operand(0) << count & spread(shape, ones << count & ones),
                (Op::UShr, None) => spread(shape, up_to(self.lane_bits(inst.args[0], shape, depth - 1))),
                (_, None) => u64::MAX,
            },
            _ => match self.range_of_result(inst, depth - 1).map(|range| range.unsigned(shape.lane).high as u64) {
                Some(high) if high <= ones / 2 => spread(shape, up_to(high)),
                _ => u64::MAX,
            },
        }
    }

    /// Whether each byte of the vector `value` is all ones or all zeros.
    pub(crate) fn is_byte_mask(&self, value: Value) -> bool {
        self.uniform_lane(value, 4).is_some()
    }

    /// The widest lanes of the vector `value` that are known to be all ones or all zeros.
    fn uniform_lane(&self, value: Value, depth: u32) -> Option<Lane> {
        let inst = self.inst(value);
        let operand = |position: usize| self.uniform_lane(inst.args[position], depth.checked_sub(1)?);
        let both = || Some(Lane::ALL[(operand(0)? as usize).min(operand(1)? as usize)]);
        let lane = inst.shape.lane;
        match inst.op {
            Op::MaskSExtend => Some(lane),
            Op::SShr => (self.shift_count(inst)? == lane.bits() - 1).then_some(lane),
            Op::VectorConst => self.bytes(inst).iter().all(|byte| matches!(byte, 0 | 0xff)).then_some(Lane::I8),
            Op::Not => operand(0),
            Op::And | Op::AndNot | Op::Or | Op::Xor => both(),
            Op::Shuffle if self.bytes(inst).iter().all(|&entry| entry <= SHUFFLE_ZERO) => both().and(Some(Lane::I8)),
            Op::SNarrow => (both()?.bytes() > lane.bytes()).then_some(lane),
            Op::SExtend | Op::SExtendHigh => (operand(0)?.bytes() >= inst.source().lane.bytes()).then_some(lane),
            _ => None,
        }
    }
}
