//! Where each byte of a value comes from, for the instructions that only move bytes.
//!
//! Producers spell a partial or interleaved load in many ways: lane loads, extensions, shuffles, or scalar loads with
//! shifts and inserts. Described like this they are all one thing.

use super::body::Body;
use crate::ir::{Function, Lane, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Byte {
    Zero,
    Any,
    /// A position in a stream that the guard checks.
    Memory(u16, i32),
    Of(Value, u8),
}

/// A scalar's bytes are followed by zeros.
pub(super) type Bytes = [Byte; 16];

fn own_bytes(func: &Function, value: Value) -> Bytes {
    let size = Shape::of(func.ty(value)).bytes();
    let is_zero = |byte: usize| match (func.constant(value), func.vector_constant(value)) {
        (Some(bits), _) => bits.to_le_bytes()[byte] == 0,
        (_, bytes) => bytes.is_some_and(|bytes| bytes[byte] == 0),
    };
    std::array::from_fn(|byte| if byte >= size || is_zero(byte) { Byte::Zero } else { Byte::Of(value, byte as u8) })
}

/// Whether no byte needs a scalar register.
pub(super) fn is_in_vectors(func: &Function, bytes: &Bytes) -> bool {
    bytes.iter().all(|byte| !matches!(*byte, Byte::Of(value, _) if !Shape::of(func.ty(value)).is_vector()))
}

/// An operand's bytes. A shuffle is not looked through: two cheap ones may make a costly one.
pub(super) fn operand_bytes(func: &Function, body: &Body, value: Value) -> Bytes {
    let inst = func.inst(value);
    let is_scalar = !Shape::of(func.ty(value)).is_vector();
    let is_open = |bytes: &&Bytes| {
        is_scalar || matches!(inst.op, Op::Load | Op::Insert | Op::Splat) && is_in_vectors(func, bytes)
    };
    body.bytes.get(&value).filter(is_open).copied().unwrap_or_else(|| own_bytes(func, value))
}

/// The lanes of `from` in `source`, from the byte `first` on, each at the byte `at` of a lane of `to`.
pub(super) fn spread(source: &Bytes, first: usize, from: Lane, to: Lane, at: usize, filler: Byte) -> Bytes {
    std::array::from_fn(|byte| match (byte % to.bytes()).checked_sub(at) {
        Some(within) if within < from.bytes() => source[first + byte / to.bytes() * from.bytes() + within],
        _ => filler,
    })
}

pub(super) fn describe(func: &Function, body: &Body, value: Value) -> Option<Bytes> {
    let inst = func.inst(value);
    let (shape, size) = (inst.shape, inst.shape.lane.bytes());
    let operand = |position: usize| operand_bytes(func, body, inst.args[position]);
    let scalar = |byte: &dyn Fn(usize) -> Byte| std::array::from_fn(|at| if at < size { byte(at) } else { Byte::Zero });
    let whole_bytes =
        || func.constant(inst.args[1]).map(|count| count as usize % (8 * size)).filter(|count| count % 8 == 0);
    Some(match (inst.op, shape.is_vector()) {
        (Op::Load, _) => {
            let access = body.access(value).filter(|access| body.streams.list[access.stream].step.is_some())?;
            let byte = |byte: i32| Byte::Memory(access.stream as u16, access.position + byte);
            std::array::from_fn(|at| if (at as i32) < access.bytes { byte(at as i32) } else { Byte::Zero })
        }
        (Op::Splat, _) => {
            let element = operand(0);
            std::array::from_fn(|byte| element[byte % size])
        }
        (Op::Insert, _) => {
            let mut bytes = operand(0);
            bytes[inst.imm as usize * size..][..size].copy_from_slice(&operand(1)[..size]);
            bytes
        }
        (Op::Extract, _) => scalar(&|byte| operand(0)[inst.imm as usize * size + byte]),
        (Op::Shuffle, _) => {
            let operands = [operand(0), operand(1)];
            std::array::from_fn(|byte| match func.bytes(inst)[byte] {
                SHUFFLE_ZERO => Byte::Zero,
                SHUFFLE_ANY => Byte::Any,
                entry => operands.as_flattened()[usize::from(entry)],
            })
        }
        (Op::UExtend, true) => spread(&operand(0), 0, inst.source().lane, shape.lane, 0, Byte::Zero),
        (Op::UExtendHigh, _) => spread(&operand(0), 8, inst.source().lane, shape.lane, 0, Byte::Zero),
        (Op::UExtend | Op::Wrap | Op::Bitcast, false) => {
            let (source, kept) = (operand(0), inst.source().bytes());
            scalar(&|byte| if byte < kept { source[byte] } else { Byte::Zero })
        }
        (Op::Shl, false) => {
            let (source, count) = (operand(0), whole_bytes()? / 8);
            scalar(&|byte| byte.checked_sub(count).map_or(Byte::Zero, |from| source[from]))
        }
        (Op::UShr, false) => {
            let (source, count) = (operand(0), whole_bytes()? / 8);
            scalar(&|byte| source[byte + count])
        }
        (Op::And, false) => {
            let (source, kept) = (operand(0), func.constant(inst.args[1])?.to_le_bytes());
            kept.iter().all(|byte| matches!(byte, 0 | 0xff)).then_some(())?;
            scalar(&|byte| if kept[byte] == 0 { Byte::Zero } else { source[byte] })
        }
        (Op::Or, false) => {
            let (a, b) = (operand(0), operand(1));
            a.iter().zip(&b).all(|(a, b)| *a == Byte::Zero || *b == Byte::Zero).then_some(())?;
            scalar(&|byte| if a[byte] == Byte::Zero { b[byte] } else { a[byte] })
        }
        _ => return None,
    })
}
