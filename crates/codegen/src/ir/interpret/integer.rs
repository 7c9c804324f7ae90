//! What the integer operations do to one lane. Numbers are 128 bits wide, so that nothing overflows before the caller
//! keeps the low bits.

use std::ops::RangeInclusive;

use super::Choice;
use crate::ir::{IntCond, Lane, Op, TrapCode};

pub(super) fn signed(lane: Lane, bits: u64) -> i128 {
    let modulus = 1 << lane.bits();
    let number = i128::from(bits) & (modulus - 1);
    if number < modulus / 2 { number } else { number - modulus }
}

pub(super) fn signed_range(lane: Lane) -> RangeInclusive<i128> {
    -(1 << (lane.bits() - 1))..=(1 << (lane.bits() - 1)) - 1
}

pub(super) fn unsigned_range(lane: Lane) -> RangeInclusive<i128> {
    0..=(1 << lane.bits()) - 1
}

pub(super) fn saturate(number: i128, range: RangeInclusive<i128>) -> i128 {
    number.clamp(*range.start(), *range.end())
}

pub(super) fn compare(cond: IntCond, lane: Lane, a: u64, b: u64) -> bool {
    let (sa, sb) = (signed(lane, a), signed(lane, b));
    match cond {
        IntCond::Eq => a == b,
        IntCond::Ne => a != b,
        IntCond::SLt => sa < sb,
        IntCond::SLe => sa <= sb,
        IntCond::SGt => sa > sb,
        IntCond::SGe => sa >= sb,
        IntCond::ULt => a < b,
        IntCond::ULe => a <= b,
        IntCond::UGt => a > b,
        IntCond::UGe => a >= b,
    }
}

pub(super) fn arithmetic(op: Op, lane: Lane, [a, b, c]: [u64; 3], choice: Choice) -> Result<u64, TrapCode> {
    let bits = lane.bits();
    let (ua, ub, uc) = (i128::from(a), i128::from(b), i128::from(c));
    let (sa, sb) = (signed(lane, a), signed(lane, b));
    let count = (b % u64::from(bits)) as u32;
    let is_clear = |bit: &u32| a >> bit & 1 == 0;
    let number = match op {
        Op::Add => ua + ub,
        Op::Sub => ua - ub,
        Op::Mul => sa * sb,
        Op::SMulHigh => (sa * sb) >> bits,
        Op::UMulHigh => ((u128::from(a) * u128::from(b)) >> bits) as i128,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem if b == 0 => return Err(TrapCode::DivisionByZero),
        Op::SDiv if !signed_range(lane).contains(&(sa / sb)) => return Err(TrapCode::IntegerOverflow),
        Op::SDiv => sa / sb,
        Op::UDiv => ua / ub,
        Op::SRem => sa % sb,
        Op::URem => ua % ub,
        Op::Neg => -sa,
        Op::Abs => sa.abs(),
        Op::SMin => sa.min(sb),
        Op::UMin => ua.min(ub),
        Op::SMax => sa.max(sb),
        Op::UMax => ua.max(ub),
        Op::SAddSat => saturate(sa + sb, signed_range(lane)),
        Op::UAddSat => saturate(ua + ub, unsigned_range(lane)),
        Op::SSubSat => saturate(sa - sb, signed_range(lane)),
        Op::USubSat => saturate(ua - ub, unsigned_range(lane)),
        Op::UAverage => (ua + ub + 1) / 2,
        Op::Q15MulRelaxed if choice == Choice::Relaxed => (sa * sb + 0x4000) >> 15,
        Op::Q15Mul | Op::Q15MulRelaxed => saturate((sa * sb + 0x4000) >> 15, signed_range(lane)),
        Op::And => ua & ub,
        Op::Or => ua | ub,
        Op::Xor => ua ^ ub,
        Op::AndNot => ua & !ub,
        Op::Not => !ua,
        Op::BitSelect => ua & ub | !ua & uc,
        Op::Shl => ua << count,
        Op::SShr => sa >> count,
        Op::UShr => ua >> count,
        Op::Rotl => ua << count | ua >> (bits - count),
        Op::Rotr => ua >> count | ua << (bits - count),
        Op::Clz => (0..bits).rev().take_while(is_clear).count() as i128,
        Op::Ctz => (0..bits).take_while(is_clear).count() as i128,
        Op::Popcnt => a.count_ones().into(),
        _ => unreachable!("{op:?} is not integer arithmetic"),
    };
    Ok(number as u64)
}
