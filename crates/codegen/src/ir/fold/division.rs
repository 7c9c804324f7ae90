//! Division and remainder by a constant, as a multiplication (Granlund and Montgomery, 1994).

use crate::ir::{Builder, Inst, Op, Shape, Value};

/// The least `(multiplier, shift)` such that `n * multiplier >> (bits + shift)` is `n / divisor` for every `n` of
/// `precision` bits. The multiplier has at most `bits + 1` bits. `divisor` is below `2^(bits - 1)`.
fn reciprocal(divisor: u64, bits: u32, precision: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let mut shift = 0;
    loop {
        let scale = 1u128 << (bits + shift);
        let multiplier = scale.div_ceil(divisor);
        if multiplier * divisor - scale <= scale >> precision {
            return (multiplier, shift);
        }
        shift += 1;
    }
}

impl Builder {
    pub(super) fn fold_division(&mut self, inst: &mut Inst) -> Option<Value> {
        let Inst { shape, args: [dividend, divisor, _], .. } = *inst;
        if matches!(inst.op, Op::SDiv | Op::SRem)
            && [divisor, dividend].iter().all(|&x| self.func.is_non_negative(x, shape))
        {
            inst.op = if inst.op == Op::SDiv { Op::UDiv } else { Op::URem };
        }
        let op = inst.op;
        let bits = self.func.constant(divisor)?;
        let signed = shape.lane.signed(bits);
        if op == Op::URem && bits.is_power_of_two() {
            return Some(self.binary_imm(Op::And, shape, dividend, bits - 1));
        }
        let quotient = match op {
            Op::UDiv if bits.is_power_of_two() => self.binary_imm(Op::UShr, shape, dividend, bits.ilog2().into()),
            Op::UDiv | Op::URem if signed > 0 => self.unsigned_quotient(shape, dividend, bits),
            Op::SDiv | Op::SRem if signed > 0 => self.signed_quotient(shape, dividend, bits),
            Op::SDiv | Op::SRem if signed < -1 && !bits.is_power_of_two() => {
                let quotient = self.signed_quotient(shape, dividend, signed.unsigned_abs());
                self.unary(Op::Neg, shape, quotient)
            }
            _ => return None,
        };
        if matches!(op, Op::SDiv | Op::UDiv) {
            return Some(quotient);
        }
        let product = self.binary(Op::Mul, shape, quotient, divisor);
        Some(self.binary(Op::Sub, shape, dividend, product))
    }

    fn unsigned_quotient(&mut self, shape: Shape, dividend: Value, divisor: u64) -> Value {
        let bits = shape.lane.bits();
        let precision = 64 - self.func.possible_bits(dividend, shape).leading_zeros();
        let (multiplier, shift) = reciprocal(divisor, bits, precision);
        let high = self.binary_imm(Op::UMulHigh, shape, dividend, multiplier as u64);
        if multiplier >> bits == 0 {
            return self.binary_imm(Op::UShr, shape, high, shift.into());
        }
        // The multiplier's top bit adds the dividend once more; halving first keeps the sum in range.
        let rest = self.binary(Op::Sub, shape, dividend, high);
        let half = self.binary_imm(Op::UShr, shape, rest, 1);
        let sum = self.binary(Op::Add, shape, half, high);
        self.binary_imm(Op::UShr, shape, sum, (shift - 1).into())
    }

    fn signed_quotient(&mut self, shape: Shape, dividend: Value, divisor: u64) -> Value {
        if divisor == 1 {
            return dividend;
        }
        let bits = shape.lane.bits();
        let sign = self.binary_imm(Op::SShr, shape, dividend, (bits - 1).into());
        if divisor.is_power_of_two() {
            let bias = self.binary_imm(Op::UShr, shape, sign, (bits - divisor.ilog2()).into());
            let biased = self.binary(Op::Add, shape, dividend, bias);
            return self.binary_imm(Op::SShr, shape, biased, divisor.ilog2().into());
        }
        let (multiplier, shift) = reciprocal(divisor, bits, bits - 1);
        let mut high = self.binary_imm(Op::SMulHigh, shape, dividend, multiplier as u64);
        if multiplier >> (bits - 1) != 0 {
            // The multiplier was read as negative.
            high = self.binary(Op::Add, shape, high, dividend);
        }
        let floor = self.binary_imm(Op::SShr, shape, high, shift.into());
        self.binary(Op::Sub, shape, floor, sign)
    }
}
