//! Rough prices, in tenths of a 128-bit instruction.

use rustc_hash::FxHashMap;

use super::draft::PART_BYTES;
use crate::Target;
use crate::ir::{Function, Inst, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Value, Width};
use crate::widen::analysis::body::Body;

pub const INSTRUCTION: u32 = 10;
/// What a core gets through in one cycle.
const CYCLE: u32 = 3 * INSTRUCTION;

pub struct Costs {
    /// How many 128-bit vectors fit in the widest that is used.
    pub max_parts: usize,
    /// The bytes of the smallest lanes that one instruction takes from anywhere in one vector, and in two.
    permuted_lanes: [usize; 2],
}

/// A byte that a shuffle takes from an operand.
#[derive(Clone, Copy)]
struct Move {
    is_from_second: bool,
    /// Its index in the operand, and in the result.
    from: usize,
    to: usize,
}

fn moves(mask: &[u8]) -> impl Iterator<Item = Move> {
    mask.iter().enumerate().filter(|&(_, &entry)| entry < SHUFFLE_ZERO).map(|(to, &entry)| {
        let is_from_second = usize::from(entry) >= mask.len();
        let operand_start = if is_from_second { mask.len() } else { 0 };
        Move { is_from_second, from: usize::from(entry) - operand_start, to }
    })
}

/// Whether the mask moves whole lanes of this size, apart from zeros.
fn moves_lanes(mask: &[u8], lane_bytes: usize) -> bool {
    mask.chunks(lane_bytes).all(|lane| {
        // Where the source lane starts, according to each of the bytes.
        let taken = (0..).zip(lane).filter(|&(_, &entry)| entry < SHUFFLE_ZERO);
        let mut starts = taken.map(|(within, entry)| entry.wrapping_sub(within));
        let first = starts.next().unwrap_or(0);
        usize::from(first).is_multiple_of(lane_bytes) && starts.all(|start| start == first)
    })
}

/// Whether lanes of some size come from the two operands in turn, as in an interleaving or a regular blend.
fn alternates(mask: &[u8]) -> bool {
    if mask[0] == SHUFFLE_ANY || mask.contains(&SHUFFLE_ZERO) {
        return false;
    }
    let starts_with_second = usize::from(mask[0]) >= mask.len();
    [1, 2, 4, 8].into_iter().any(|lane_bytes| {
        moves(mask).all(|byte| {
            let lane = byte.to / lane_bytes;
            let is_from_starting_operand = byte.is_from_second == starts_with_second;
            is_from_starting_operand == lane.is_multiple_of(2)
        })
    })
}

impl Costs {
    pub fn new(target: Target) -> Costs {
        Costs { max_parts: target.widths().1.bytes() / PART_BYTES, permuted_lanes: target.permuted_lanes() }
    }

    pub fn shuffle_instructions(&self, mask: &[u8]) -> u32 {
        let has_two_operands = moves(mask).any(|byte| byte.is_from_second);
        let crosses_parts = moves(mask).any(|byte| byte.from / PART_BYTES != byte.to / PART_BYTES);
        if !crosses_parts {
            return if !has_two_operands || alternates(mask) { 1 } else { 2 };
        }
        let operands = 1 + u32::from(has_two_operands);
        if moves_lanes(mask, self.permuted_lanes[usize::from(has_two_operands)]) {
            let zeroing = u32::from(mask.contains(&SHUFFLE_ZERO));
            return 1 + zeroing;
        }
        // For each rotation of an operand's parts: the rotation, a shuffle within parts, and a merge.
        let rotations = (mask.len() / PART_BYTES) as u32;
        operands * (3 * rotations - 1)
    }

    /// `mask` is read only for a shuffle.
    pub fn of<'a>(&self, op: Op, shape: Shape, mask: impl FnOnce() -> &'a [u8]) -> u32 {
        let instructions = match op {
            Op::Shuffle => self.shuffle_instructions(mask()),
            Op::LowHalf | Op::MaskSExtend => 0,
            Op::Load | Op::Store => 1,
            Op::Extract | Op::Insert | Op::MaskToBits => return 3 * INSTRUCTION / 2,
            // Scalars have units of their own.
            _ if !shape.is_vector() => return INSTRUCTION / 2,
            Op::FDiv | Op::FSqrt => 6,
            Op::FMin | Op::FMax | Op::FloatToSSat | Op::FloatToUSat => 4,
            _ => 1,
        };
        // Cores have fewer units of 512 bits, or do them in two halves.
        let is_slower = shape.width == Some(Width::V512) && !matches!(op, Op::Concat | Op::HighHalf);
        instructions * if is_slower { 3 * INSTRUCTION / 2 } else { INSTRUCTION }
    }

    /// The price of one of the function's own instructions.
    pub fn of_value(&self, func: &Function, value: Value) -> u32 {
        let inst = func.inst(value);
        let is_part_of_load = inst.op == Op::Splat && func.inst(inst.args[0]).op == Op::Load;
        if is_part_of_load { 0 } else { self.of(inst.op, inst.shape, || func.bytes(inst)) }
    }
}

fn latency(inst: &Inst) -> u32 {
    CYCLE
        * match inst.op {
            Op::FAdd | Op::FSub => 2,
            Op::Mul | Op::SMulHigh | Op::UMulHigh | Op::Dot | Op::Q15Mul => 3,
            _ if inst.shape.lane.is_float() => 3,
            _ => 1,
        }
}

/// How long each iteration waits for the one before it. No widening takes an iteration below this.
pub fn serial_latency(func: &Function, body: &Body) -> u32 {
    let serial_params = || body.recurrences.serial_params(&body.flow);
    let mut ready_at: FxHashMap<Value, u32> = serial_params().map(|param| (param.value, 0)).collect();
    for &value in &body.flow.insts {
        let inst = func.inst(value);
        if let Some(&start) = inst.operands().iter().filter_map(|operand| ready_at.get(operand)).max() {
            ready_at.insert(value, start + latency(inst));
        }
    }
    serial_params().filter_map(|param| ready_at.get(&param.next)).copied().max().unwrap_or(0)
}
