//! Rough prices, in tenths of a scalar addition, and what the target's vectors can do.

use crate::Target;
use crate::ir::{Block, Function, Lane, Op, Region, Shape, Value, Width};
use crate::widen::ShuffleCosts;

pub const INSTRUCTION: u32 = 10;
/// What vector code may cost at most, in hundredths of the scalar code that it stands for.
pub const MAX_SHARE: u32 = 70;
/// A branch on data, with its share of wrong guesses.
pub const DATA_BRANCH: u32 = 4 * INSTRUCTION;

pub struct Costs {
    /// Of the widest vector that is used.
    pub max_bytes: usize,
    /// Whether vectors compute floats exactly, and as fast as integers.
    pub has_floats: bool,
    /// Whether `dot` is faster than a product of 32-bit lanes.
    pub prefers_dot: bool,
    /// Whether one instruction adds up four products of bytes.
    pub has_byte_products: bool,
    /// Whether a swizzle is one fast instruction.
    pub has_swizzles: bool,
    /// For the accesses that a guard covers.
    pub region: Region,
    shuffles: ShuffleCosts,
}

impl Costs {
    pub fn new(target: Target) -> Costs {
        let unit = target.vector_unit();
        Costs {
            max_bytes: target.widths().1.bytes(),
            has_floats: unit.has_exact_floats,
            prefers_dot: !unit.has_long_products,
            has_byte_products: target.has_byte_products(),
            has_swizzles: !target.is_bare(),
            region: if target.is_bare() { Region::InBounds } else { Region::Heap },
            shuffles: ShuffleCosts::new(target),
        }
    }

    pub fn of_block(&self, func: &Function, block: Block) -> u32 {
        func.instructions(block).map(|value| self.of(func, value)).sum()
    }

    pub fn of(&self, func: &Function, value: Value) -> u32 {
        let inst = func.inst(value);
        let is_of_load = || matches!(func.inst(inst.args[0]).op, Op::Load | Op::Insert);
        let Some(width) = inst.shape.width else {
            return match inst.op {
                Op::Jump | Op::Wrap | Op::Rarely => 0,
                Op::SExtend | Op::UExtend if is_of_load() => 0,
                Op::ICmp | Op::Branch => INSTRUCTION / 2,
                Op::Store | Op::Select => 3 * INSTRUCTION / 2,
                Op::FDiv | Op::FSqrt | Op::FloatToS | Op::FloatToU => 8 * INSTRUCTION,
                Op::Mul | Op::SToFloat | Op::UToFloat | Op::FloatToSSat | Op::FloatToUSat => 2 * INSTRUCTION,
                _ if inst.shape.lane.is_float() => 3 * INSTRUCTION / 2,
                _ => INSTRUCTION,
            };
        };
        // Cores have fewer vector units than scalar ones, fewer still at 512 bits, and one that crosses 128-bit parts.
        let operation = if width == Width::V512 { 2 * INSTRUCTION } else { 4 * INSTRUCTION / 3 };
        let lane_move = if width == Width::V128 { 2 * INSTRUCTION } else { 3 * INSTRUCTION };
        match (inst.op, inst.shape) {
            (Op::LowHalf | Op::MaskSExtend, _) => 0,
            (Op::Concat, _) if func.inst(inst.args[1]).is_constant() => INSTRUCTION / 2,
            // These become part of the load.
            (Op::SExtend | Op::UExtend, _) if is_of_load() => INSTRUCTION / 2,
            (Op::Insert, _) if func.inst(inst.args[1]).op == Op::Load && func.inst(inst.args[0]).is_constant() => 0,
            (Op::Insert, _) if func.inst(inst.args[1]).op == Op::Load => 3 * INSTRUCTION / 2,
            (Op::Shuffle, _) => self.shuffles.shuffle_instructions(func.bytes(inst)) * lane_move + INSTRUCTION / 2,
            (Op::Concat | Op::HighHalf | Op::Splat | Op::SExtend | Op::UExtend, _) => lane_move,
            (Op::Insert | Op::Extract | Op::MaskAny, _) => 3 * INSTRUCTION,
            (Op::FDiv | Op::FSqrt, _) => width.bytes() as u32 * INSTRUCTION / 2,
            (Op::FMin | Op::FMax | Op::FloatToSSat | Op::FloatToUSat, _) => 4 * operation,
            (Op::Mul, Shape { lane: Lane::I64, .. }) => 3 * operation,
            (Op::Mul, Shape { lane: Lane::I32, .. }) | (Op::Store | Op::Blend | Op::BitSelect, _) => 2 * operation,
            _ => operation,
        }
    }
}
