//! Scalar multiplication and division. One instruction gives both halves of a product, or a quotient and its
//! remainder: the later of two such operations asks the earlier for its result.

use super::{Selector, size_of};
use crate::ir::{self, Op, Shape, Value};
use crate::machine::code::{Kind, Operand, Role, VReg};
use crate::target::x64::abi::{GENERAL, RAX, RDX};
use crate::target::x64::features::Feature;
use crate::target::x64::inst::Inst;
use crate::target::x64::table::Opcode::*;

impl Selector<'_> {
    /// The by-product of a nearby `op` on the same operands, unless a later instruction counts on this one's.
    fn shared_with(&mut self, inst: &ir::Inst, op: Op) -> Option<VReg> {
        let [a, b, _] = inst.args;
        if self.has_one_use(a) || self.wanted_by_product().is_some() {
            return None;
        }
        let commutes = op.info().effect == ir::Effect::Commutes;
        let is_twin =
            |other: &ir::Inst| other.op == op && (other.operands() == [a, b] || commutes && other.operands() == [b, a]);
        let earlier = self.nearby(is_twin)?;
        Some(self.by_product(earlier))
    }

    pub(super) fn multiply(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, _], size) = (inst.args, size_of(inst.shape));
        if size == 8 {
            if let Some(low) = self.shared_with(inst, Op::UMulHigh) {
                return low;
            } else if let Some(high) = self.wanted_by_product() {
                let low = self.new_vreg(GENERAL);
                self.multiply_wide(false, a, b, [low, high]);
                return low;
            }
        }
        match self.immediate(b, size) {
            Some(factor @ (3 | 5 | 9)) => self.add_scaled(size, a, factor.ilog2() as u8),
            Some(factor) => self.unary_imm(ImulImm, size, a, factor),
            None => self.binary(Imul, size, a, b),
        }
    }

    /// The upper half of a product, which for an `i32` is then shifted right by `shift`.
    pub(super) fn multiply_high(&mut self, inst: &ir::Inst, shift: i32) -> VReg {
        let ([a, b, _], signed) = (inst.args, inst.op == Op::SMulHigh);
        if inst.shape == Shape::I32 {
            let [a, b] = [a, b].map(|factor| match self.immediate(factor, 4) {
                Some(imm) if signed => self.int_constant(i64::from(imm) as u64),
                None if signed => self.unary(Movsx32, 8, factor),
                _ => self.get(factor),
            });
            let product = self.binary(Imul, 8, a, b);
            return self.modify(ShrImm, 8, product, 32 + shift);
        }
        if !signed && let Some(high) = self.shared_with(inst, Op::Mul) {
            return high;
        }
        let halves = [self.wanted_by_product().unwrap_or_else(|| self.new_vreg(GENERAL)), self.new_vreg(GENERAL)];
        self.multiply_wide(signed, a, b, halves);
        halves[1]
    }

    fn multiply_wide(&mut self, signed: bool, a: Value, b: Value, halves: [VReg; 2]) {
        // The constant, if there is one, is loaded straight into the fixed register.
        let (free, fixed) = (Operand::read(self.get(a)).or_memory(8), Operand::read(self.get(b)));
        let [low, high] = halves.map(Operand::write);
        let (opcode, operands) = if !signed && self.has(Feature::Bmi2) {
            (Mulx, [high, low, free, fixed.in_register(RDX)])
        } else {
            let operands = [free, fixed.in_register(RAX), low.in_register(RAX), high.in_register(RDX)];
            (if signed { ImulWide } else { MulWide }, operands)
        };
        self.emit(Inst::Line { opcode, size: 8, imm: 0, address: None }, Kind::Plain, &operands);
    }

    pub(super) fn divide(&mut self, inst: &ir::Inst) -> VReg {
        let (signed, remainder) = (matches!(inst.op, Op::SDiv | Op::SRem), matches!(inst.op, Op::SRem | Op::URem));
        // A signed division can trap where its remainder has not.
        let twin = match inst.op {
            Op::UDiv => Some(Op::URem),
            Op::URem => Some(Op::UDiv),
            Op::SRem => Some(Op::SDiv),
            _ => None,
        };
        if let Some(result) = twin.and_then(|op| self.shared_with(inst, op)) {
            return result;
        }
        let (result, other) =
            (self.new_vreg(GENERAL), self.wanted_by_product().unwrap_or_else(|| self.new_vreg(GENERAL)));
        let (quotient, rest) = if remainder { (other, result) } else { (result, other) };
        let [dividend, divisor, _] = inst.args;
        let operands = [
            Operand::write(quotient).in_register(RAX),
            Operand::new(Role::EarlyDef, rest).in_register(RDX),
            Operand::read(self.get(dividend)).in_register(RAX),
            Operand::read(self.get(divisor)),
        ];
        let may_be_zero = self.func.range(divisor, inst.shape, false).low == 0;
        let divide = Inst::Divide { size: size_of(inst.shape), signed, traps_on_overflow: !remainder, may_be_zero };
        self.emit(divide, Kind::Plain, &operands);
        result
    }

    /// `a - a / b * b`, which is how LLVM writes a remainder beside its quotient.
    pub(super) fn remainder_of_division(&mut self, sub: &ir::Inst) -> Option<VReg> {
        let [x, y, _] = self.sole(sub.args[1], Op::Mul)?.args;
        let divides = |&(quotient, divisor): &(Value, Value)| {
            let is_it =
                |inst: ir::Inst| matches!(inst.op, Op::SDiv | Op::UDiv) && inst.operands() == [sub.args[0], divisor];
            self.local(quotient).is_some_and(is_it)
        };
        let (quotient, _) = [(x, y), (y, x)].into_iter().find(divides)?;
        Some(self.by_product(quotient))
    }
}
