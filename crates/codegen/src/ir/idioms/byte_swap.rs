//! Byte swaps, in whatever order their shifts, rotations and masks are written.

use crate::ir::{Function, Inst, Op, Value};

/// The depth of a 64-bit byte swap whose terms are joined one by one.
const MAX_SWAP_DEPTH: u32 = 10;

/// For each byte of an integer, the bit of the byte of the source that it is, or zero if it is zero.
type ByteOrigins = u64;

/// `source` with its bytes in reverse order, shifted right by `shift` bits.
#[derive(Clone, Copy)]
pub(crate) struct ByteSwap {
    pub source: Value,
    pub shift: u32,
    /// How often the instructions of the swap read `source`.
    pub reads: u8,
}

impl Function {
    /// What a scalar `or` does, if it reverses bytes. `is_inner` says whether a value may be a step of the swap.
    pub(crate) fn byte_swap(&self, or: &Inst, is_inner: impl Fn(Value) -> bool + Copy) -> Option<ByteSwap> {
        let mut swap = ByteSwap { source: Value::NONE, shift: 0, reads: 0 };
        let origins = self.move_bytes(or, &mut swap, is_inner, MAX_SWAP_DEPTH)?;
        let bits = or.shape.lane.bits();
        let reversed = 0x0102_0408_1020_4080 >> (64 - bits);
        swap.shift = [0, bits - 16].into_iter().find(|shift| origins == reversed >> shift)?;
        Some(swap)
    }

    fn move_bytes(
        &self,
        inst: &Inst,
        swap: &mut ByteSwap,
        is_inner: impl Fn(Value) -> bool + Copy,
        depth: u32,
    ) -> Option<ByteOrigins> {
        let (lane, depth) = (inst.shape.lane, depth.checked_sub(1)?);
        let whole_bytes = |bits: u64| (bits & 0x0101_0101_0101_0101).wrapping_mul(0xff) == bits;
        let mut operand = |position: usize| {
            let value = inst.args[position];
            let inner = self.inst(value);
            let is_step = matches!(inner.op, Op::Or | Op::And | Op::Shl | Op::UShr | Op::Rotl | Op::Rotr);
            if is_step && is_inner(value) {
                return self.move_bytes(inner, swap, is_inner, depth);
            } else if swap.source != Value::NONE && swap.source != value || swap.reads == 8 {
                return None;
            }
            (swap.source, swap.reads) = (value, swap.reads + 1);
            let present = if inner.op == Op::Load { inner.shape.lane } else { lane };
            Some(0x8040_2010_0804_0201 & present.ones())
        };
        let count = || self.shift_count(inst).filter(|count| count % 8 == 0 && *count != 0);
        let moved = match inst.op {
            Op::Or => operand(0)? | operand(1)?,
            Op::And => self.constant(inst.args[1]).filter(|&mask| whole_bytes(mask))? & operand(0)?,
            Op::Shl => count().and_then(|count| Some(operand(0)? << count))?,
            Op::UShr => count().and_then(|count| Some(operand(0)? >> count))?,
            _ => {
                let left = if inst.op == Op::Rotl { count()? } else { lane.bits() - count()? };
                let origins = operand(0)?;
                origins << left | origins >> (lane.bits() - left)
            }
        };
        Some(moved & lane.ones())
    }
}
