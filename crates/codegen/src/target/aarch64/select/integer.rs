//! Arithmetic and logic on `i32` and `i64`.

use super::Selector;
use super::flags::Test;
use super::operands::{A, M, N, Second};
use crate::ir::{Inst, Lane, Op, Shape, TrapCode, Value};
use crate::machine::code::VReg;
use crate::target::aarch64::abi::{GENERAL, ZERO};
use crate::target::aarch64::encode::{bit_field, width};
use crate::target::aarch64::table::*;
use crate::target::arm::Cond;

fn is_sum(bits: u32) -> bool {
    bits & ADD == ADD
}

impl Selector<'_> {
    fn lane_of(&self, value: Value) -> Lane {
        Shape::of(self.func.ty(value)).lane
    }

    /// `value` as an extension that a sum can do: its source, and its bits.
    fn as_extension(&self, value: Value) -> Option<(Value, u32)> {
        let inst = self.local(value)?;
        let (signed, lane) = match inst.op {
            // Otherwise that is free, or part of a load.
            Op::UExtend if self.def(inst.args[0]).op != Op::Wrap => return None,
            Op::SExtend if self.def(inst.args[0]).op == Op::Load => return None,
            Op::SExtend | Op::UExtend => (inst.op == Op::SExtend, inst.source().lane),
            Op::And => {
                let mask = self.func.constant(inst.args[1])?;
                (false, [Lane::I8, Lane::I16, Lane::I32].into_iter().find(|lane| lane.ones() == mask)?)
            }
            _ => return None,
        };
        Some((inst.args[0], EXTENDED | (lane as u32) << 13 | if signed { SIGN_EXTENDS } else { 0 }))
    }

    /// `value` as the last operand of the instruction `bits`, with as much folded into it as can be. Emits nothing.
    pub(super) fn second(&self, bits: u32, value: Value) -> Second {
        let lane = self.lane_of(value);
        let folded = || {
            if let Some(constant) = self.func.constant(value) {
                return if is_sum(bits) { Second::number(constant) } else { Second::pattern(constant, lane) };
            }
            let extension = |value| self.as_extension(value).filter(|_| is_sum(bits) && self.has_one_use(value));
            if let Some((source, form)) = extension(value) {
                return Some(Second::shifted(source, form, 0));
            }
            let inst = self.local(value)?;
            let kind = match inst.op {
                Op::Shl => LSL,
                Op::UShr => LSR,
                Op::SShr => ASR,
                Op::Rotl | Op::Rotr if !is_sum(bits) => ROR,
                _ => return None,
            };
            let count = self.func.shift_count(&inst)?;
            Some(match extension(inst.args[0]) {
                Some((source, form)) if inst.op == Op::Shl && count <= 4 => Second::shifted(source, form, count),
                _ if inst.op == Op::Rotl => Second::shifted(inst.args[0], kind, (lane.bits() - count) % lane.bits()),
                _ => Second::shifted(inst.args[0], kind, count),
            })
        };
        folded().unwrap_or(Second::plain(value))
    }

    /// The negative of a constant, if a sum can take that as an immediate.
    pub(super) fn negated_number(&self, value: Value) -> Option<Second> {
        Second::number(self.func.constant(value)?.wrapping_neg() & self.lane_of(value).ones())
    }

    /// The operands of a commutative instruction, so that as much as can be is folded.
    pub(super) fn either_order(&self, bits: u32, a: Value, b: Value) -> (Value, Second) {
        let [first, second] = [a, b].map(|value| self.second(bits, value));
        let merit = |value, form: Second| (form.is_folded(), form.register.is_none() || self.has_one_use(value));
        if first.is_folded() && merit(a, first) > merit(b, second) { (b, first) } else { (a, second) }
    }

    /// `value` as the last operand of logic that inverts it, which has no immediate.
    fn inverted(&mut self, bits: u32, first: Value, value: Value) -> VReg {
        let second = Some(self.second(bits, value)).filter(|second| second.register.is_some());
        self.compute(bits | INVERTS, first, second.unwrap_or(Second::plain(value)))
    }

    pub(super) fn select_integer(&mut self, inst: &Inst) -> VReg {
        let (op, [a, b, _], lane) = (inst.op, inst.args, inst.shape.lane);
        if let Some(result) = self.select_bit_field(inst) {
            return result;
        }
        let x = width(lane);
        match op {
            Op::Add | Op::Sub => self.sum(inst),
            Op::And | Op::Or | Op::Xor => {
                let bits =
                    x | [(Op::And, AND), (Op::Or, ORR)].into_iter().find(|row| row.0 == op).map_or(EOR, |row| row.1);
                match [(a, b), (b, a)].into_iter().find_map(|(kept, not)| Some((kept, self.sole(not, Op::Not)?))) {
                    Some((kept, not)) if !self.def(kept).is_constant() => self.inverted(bits, kept, not.args[0]),
                    _ => {
                        let (first, second) = self.either_order(bits, a, b);
                        self.compute(bits, first, second)
                    }
                }
            }
            Op::AndNot => self.inverted(AND | x, a, b),
            Op::Not => self.compute_from(ORR | INVERTS | x, Second::plain(a)),
            Op::Neg if let Some(bit) = self.sole(a, Op::MaskUExtend) => {
                let cond = self.flags(bit.args[0]);
                self.spread_condition(CSINV, cond)
            }
            Op::Neg => self.compute_from(SUB | x, Second::plain(a)),
            Op::Mul => match self.func.constant(b).and_then(|factor| factor.checked_sub(1)) {
                Some(less) if less.is_power_of_two() => self.compute(ADD | x, a, Second::shifted(a, LSL, less.ilog2())),
                _ => self.multiply(inst, 0, None),
            },
            Op::SMulHigh | Op::UMulHigh if lane == Lane::I64 => {
                self.make(if op == Op::SMulHigh { SMULH } else { UMULH }, GENERAL, &[N.of(a), M.of(b)])
            }
            Op::SMulHigh | Op::UMulHigh => self.high_product(inst, 0),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.divide(inst),
            Op::MaskUExtend => self.get(a),
            _ => self.shift_or_count(inst),
        }
    }

    /// The upper half of a product of `i32`s, less its lowest `count` bits.
    pub(super) fn high_product(&mut self, product: &Inst, count: u32) -> VReg {
        let ([a, b, _], signed) = (product.args, product.op == Op::SMulHigh);
        let whole = self.make(if signed { SMADDL } else { UMADDL } | ZERO << 10, GENERAL, &[N.of(a), M.of(b)]);
        self.make(UBFM | bit_field(Lane::I64, 32 + count, 63), GENERAL, &[N.of(whole)])
    }

    fn sum(&mut self, inst: &Inst) -> VReg {
        let ([a, b, _], lane, subtracts) = (inst.args, inst.shape.lane, inst.op == Op::Sub);
        let bits = width(lane) | if subtracts { SUB } else { ADD };
        for (kept, term) in [(a, b), (b, a)].into_iter().take(if subtracts { 1 } else { 2 }) {
            if self.second(bits, kept).register.is_none() {
                continue;
            } else if let Some(product) = self.sole(term, Op::Mul) {
                return self.multiply(&product, if subtracts { SUBTRACTS_PRODUCT } else { 0 }, Some(kept));
            }
            let bit = self.sole(term, Op::UExtend).map_or(term, |extension| extension.args[0]);
            if let Some(bit) = self.sole(bit, Op::MaskUExtend).filter(|_| !subtracts) {
                return self.count_if(lane, kept, bit.args[0]);
            }
        }
        let (first, second) = if subtracts { (a, self.second(bits, b)) } else { self.either_order(bits, a, b) };
        let Some(constant) = self.func.constant(b).filter(|_| second.register.is_some()) else {
            return self.compute(bits, first, second);
        };
        if let Some(negated) = self.negated_number(b) {
            return self.compute(bits ^ SUBTRACTS, a, negated);
        }
        match Second::number(constant & !0xfff).zip(Second::number(constant & 0xfff)) {
            // A loop would keep the constant in a register.
            Some((high, low)) if constant >> 16 != 0 && !self.is_in_loop() => {
                let part = self.compute(bits, a, high);
                self.compute(bits, part, low)
            }
            _ => self.compute(bits, first, second),
        }
    }

    fn multiply(&mut self, product: &Inst, form: u32, addend: Option<Value>) -> VReg {
        let [a, b, _] = product.args;
        let narrow = |op, value| {
            let extension = self.local(value).filter(|inst| inst.op == op && inst.source().lane == Lane::I32);
            let is_small = self.func.constant(value).is_some_and(|bits| bits <= i32::MAX as u64);
            extension.map(|inst| inst.args[0]).or((is_small && product.shape == Shape::I64).then_some(value))
        };
        let long = |op, bits| Some((bits, narrow(op, a)?, narrow(op, b)?));
        let (bits, a, b) =
            long(Op::SExtend, SMADDL).or(long(Op::UExtend, UMADDL)).unwrap_or((MADD | width(product.shape.lane), a, b));
        match addend {
            Some(addend) => self.make(bits | form, GENERAL, &[N.of(a), M.of(b), A.of(addend)]),
            None => self.make(bits | form | ZERO << 10, GENERAL, &[N.of(a), M.of(b)]),
        }
    }

    /// The instructions do not trap. They give the least value for that divided by -1.
    fn divide(&mut self, inst: &Inst) -> VReg {
        let (op, [dividend, divisor, _], lane) = (inst.op, inst.args, inst.shape.lane);
        let x = width(lane);
        self.trap_if(Test::is_set(divisor, lane).inverse_if(true), TrapCode::DivisionByZero);
        if op == Op::SDiv {
            // Only the least value overflows when 1 is taken from it.
            self.compare(ADDS | x, divisor, Second::small(1));
            let bits = CCMP | x | COMPARES_IMMEDIATE | 1 << 16 | u32::from(Cond::EQUAL.0) << 12;
            self.set_flags(bits, false, None, &[N.of(dividend)]);
            self.trap_if(Test::Flags(Cond::OVERFLOW), TrapCode::IntegerOverflow);
        }
        let bits = if matches!(op, Op::SDiv | Op::SRem) { SDIV } else { UDIV };
        let quotient = self.make(bits | x, GENERAL, &[N.of(dividend), M.of(divisor)]);
        if matches!(op, Op::SDiv | Op::UDiv) {
            return quotient;
        }
        self.make(MADD | SUBTRACTS_PRODUCT | x, GENERAL, &[N.of(quotient), M.of(divisor), A.of(dividend)])
    }
}
