//! Rough prices, in tenths of a 128-bit instruction.

use crate::Target;
use crate::ir::{Function, Inst, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Width};

pub(super) const INSTRUCTION: u32 = 10;
/// What a core gets through in one cycle.
pub(super) const CYCLE: u32 = 3 * INSTRUCTION;

pub(super) struct Costs {
    /// How many 128-bit vectors fit in the widest that is used.
    pub parts: usize,
    /// The smallest lanes that one instruction takes from anywhere in one vector, and in two.
    permutes: [usize; 2],
}

/// In cycles.
pub(super) fn latency(inst: &Inst) -> u32 {
    if inst.shape.lane.is_float() || matches!(inst.op, Op::Mul | Op::SMulHigh | Op::UMulHigh | Op::Dot | Op::Q15Mul) {
        3
    } else {
        1
    }
}

/// Whether the mask moves whole lanes of this size, apart from zeros.
fn moves_lanes(mask: &[u8], bytes: usize) -> bool {
    mask.chunks(bytes).all(|lane| {
        let mut starts =
            (0..).zip(lane).filter(|(_, entry)| **entry < SHUFFLE_ZERO).map(|(byte, entry)| entry.wrapping_sub(byte));
        let first = starts.next().unwrap_or(0);
        usize::from(first) % bytes == 0 && starts.all(|start| start == first)
    })
}

impl Costs {
    pub fn new(target: Target) -> Costs {
        Costs { parts: target.widths().1.bytes() / 16, permutes: target.permuted_lanes() }
    }

    /// In instructions.
    pub fn shuffle(&self, mask: &[u8]) -> u32 {
        let len = mask.len();
        let named = || {
            mask.iter().map(|&entry| usize::from(entry)).enumerate().filter(|(_, entry)| *entry < SHUFFLE_ZERO.into())
        };
        let has_two = named().any(|(_, entry)| entry >= len);
        if named().any(|(byte, entry)| entry % len / 16 != byte / 16) {
            let is_one = moves_lanes(mask, self.permutes[usize::from(has_two)]);
            let by_rotations = (len as u32 / 16 * 3 - 1) << u32::from(has_two);
            return if is_one { 1 + u32::from(mask.contains(&SHUFFLE_ZERO)) } else { by_rotations };
        }
        let alternates = |bytes: usize| {
            named().all(|(byte, entry)| byte / bytes % 2 == (entry / len) ^ usize::from(usize::from(mask[0]) >= len))
        };
        let is_regular =
            || [1, 2, 4, 8].into_iter().any(alternates) && !mask.contains(&SHUFFLE_ZERO) && mask[0] != SHUFFLE_ANY;
        if !has_two || is_regular() { 1 } else { 2 }
    }

    pub fn of(&self, func: &Function, inst: &Inst) -> u32 {
        let instructions = match inst.op {
            Op::Shuffle => self.shuffle(func.bytes(inst)),
            Op::LowHalf | Op::MaskSExtend => 0,
            Op::Load | Op::Store => 1,
            Op::Extract | Op::Insert | Op::MaskToBits => return 3 * INSTRUCTION / 2,
            // Scalars have units of their own.
            _ if !inst.shape.is_vector() => return INSTRUCTION / 2,
            Op::FDiv | Op::FSqrt => 6,
            Op::FMin | Op::FMax | Op::FloatToSSat | Op::FloatToUSat => 4,
            _ => 1,
        };
        // Cores have fewer units of 512 bits, or do them in two halves.
        let is_slower = inst.shape.width == Some(Width::V512) && !matches!(inst.op, Op::Concat | Op::HighHalf);
        instructions * if is_slower { 3 * INSTRUCTION / 2 } else { INSTRUCTION }
    }
}
