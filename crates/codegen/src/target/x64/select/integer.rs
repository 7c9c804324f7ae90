//! Scalar integer operations. An `i32` in a register always has its upper half zero.

use super::address::Address;
use super::{Selector, size_of};
use crate::ir::{self, Lane, Op, Shape, Value};
use crate::machine::code::{Kind, Operand, Role, VReg};
use crate::target::x64::abi::{GENERAL, RCX};
use crate::target::x64::features::Feature;
use crate::target::x64::inst::{Cond, Inst, Origin};
use crate::target::x64::table::Opcode::{self, *};

impl Selector<'_> {
    pub(super) fn select_integer(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, _], shape, size) = (inst.args, inst.shape, size_of(inst.shape));
        let bits = shape.lane.bits();
        if matches!(inst.op, Op::Add | Op::Sub)
            && let Some(result) = self.with_carry(inst)
        {
            return result;
        }
        match inst.op {
            Op::Add
                if self.can_fold(a, Add, size) && self.immediate(b, size).is_none() || self.can_fold(b, Add, size) =>
            {
                self.binary(Add, size, a, b)
            }
            Op::Add if self.def(a).op == Op::Context && self.immediate(b, size).is_some() => {
                self.unary(Lea, size, Address::at(Origin::Context, VReg::NONE, self.def(b).imm as i32))
            }
            Op::Add => {
                let address = self.sum_address(Origin::Zero, self.sum(inst), size);
                self.unary(Lea, size, address)
            }
            Op::Sub => self.remainder_of_division(inst).unwrap_or_else(|| self.binary(Sub, size, a, b)),
            Op::Mul => self.multiply(inst),
            Op::SMulHigh | Op::UMulHigh => self.multiply_high(inst, 0),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.divide(inst),
            Op::Neg => self.modify(Neg, size, a, 0),
            Op::Not => self.modify(Not, size, a, 0),
            Op::And | Op::Or | Op::Xor | Op::AndNot => self.select_bits(inst),
            Op::Shl | Op::SShr | Op::UShr | Op::Rotl | Op::Rotr => match self.func.constant(b) {
                Some(count) => self.shift_by_constant(inst.op, size, a, (count as u32 % bits) as i32),
                None => self.shift(inst.op, size, a, b),
            },
            Op::Popcnt => self.unary(Popcnt, size, a),
            Op::Clz if self.has(Feature::Lzcnt) => self.unary(Lzcnt, size, a),
            Op::Ctz if self.has(Feature::Bmi1) => self.unary(Tzcnt, size, a),
            Op::Clz => {
                let position = self.scan(Bsr, shape, a, 2 * bits - 1);
                self.modify(XorImm, 4, position, bits as i32 - 1)
            }
            Op::Ctz => self.scan(Bsf, shape, a, bits),
            Op::MaskUExtend => self.get(a),
            Op::Wrap if self.evident_bound(a) <= u32::MAX.into() => self.get(a),
            Op::Wrap => self.low_word(a),
            Op::UExtend if inst.source() == Shape::I32 => self.get(a),
            Op::UExtend => self.unary(if inst.source().lane == Lane::I8 { Movzx8 } else { Movzx16 }, 4, a),
            Op::SExtend => {
                let opcode = [Movsx8, Movsx16, Movsx32][inst.source().bytes().ilog2() as usize];
                self.unary(opcode, size, self.low_half(a))
            }
            op => unreachable!("{op:?} is not a scalar integer operation"),
        }
    }

    pub(super) fn logic(&mut self, [with_register, with_immediate]: [Opcode; 2], size: u8, a: Value, b: Value) -> VReg {
        match self.immediate(b, size) {
            Some(imm) => self.modify(with_immediate, size, a, imm),
            None => self.binary(with_register, size, a, b),
        }
    }

    /// The lower half of an `i64`. A 32-bit instruction computes just that, so no move need follow it.
    pub(super) fn low_word(&mut self, value: Value) -> VReg {
        let reads_memory = |inst: &ir::Inst| inst.operands().iter().any(|&operand| self.can_fold(operand, Add, 8));
        match self
            .local(value)
            .filter(|inst| self.has_one_use(value) && inst.shape == Shape::I64 && !reads_memory(inst))
        {
            Some(add) if add.op == Op::Add => {
                let address = self.sum_address(Origin::Zero, self.sum(&add), 4);
                self.unary(Lea, 4, address)
            }
            Some(ir::Inst { op: Op::Sub, args: [a, b, _], .. }) => self.binary(Sub, 4, a, b),
            Some(ir::Inst { op: Op::Mul, args: [a, b, _], .. }) if self.immediate(b, 4).is_none() => {
                self.binary(Imul, 4, a, b)
            }
            _ => self.unary(Mov, 4, value),
        }
    }

    /// `a + a * 2^scale`.
    pub(super) fn add_scaled(&mut self, size: u8, a: Value, scale: u8) -> VReg {
        let a = self.get(self.low_half(a));
        self.unary(Lea, size, Address { origin: Origin::Zero, base: a, index: a, scale, displacement: 0 })
    }

    fn shift_by_constant(&mut self, op: Op, size: u8, a: Value, count: i32) -> VReg {
        let back = -count & (8 * i32::from(size) - 1);
        match op {
            Op::Shl if count == 1 => self.add_scaled(size, a, 0),
            Op::Shl => self.modify(ShlImm, size, a, count),
            Op::SShr => self.modify(SarImm, size, a, count),
            Op::UShr => match self.sole(a, Op::UMulHigh).filter(|product| product.shape == Shape::I32) {
                Some(product) => self.multiply_high(&product, count),
                None => self.modify(ShrImm, size, a, count),
            },
            _ if self.has(Feature::Bmi2) => self.unary_imm(Rorx, size, a, if op == Op::Rotr { count } else { back }),
            _ => self.modify(RolImm, size, a, if op == Op::Rotl { count } else { back }),
        }
    }

    fn shift(&mut self, op: Op, size: u8, a: Value, count: Value) -> VReg {
        let (by_cl, by_any) = match op {
            Op::Shl => (ShlCl, Some(Shlx)),
            Op::SShr => (SarCl, Some(Sarx)),
            Op::UShr => (ShrCl, Some(Shrx)),
            Op::Rotl => (RolCl, None),
            _ => (RorCl, None),
        };
        if let Some(opcode) = by_any.filter(|_| self.has(Feature::Bmi2)) {
            return self.binary(opcode, size, count, a);
        }
        let result = Operand::new(Role::TiedDef, self.new_vreg(GENERAL));
        let count = Operand::read(self.get(self.low_half(count))).in_register(RCX);
        let operands = [result, Operand::read(self.get(a)), count];
        self.emit(Inst::Line { opcode: by_cl, size, imm: 0, address: None }, Kind::Plain, &operands);
        result.vreg
    }

    /// The position of the first or last set bit, or `if_zero`.
    fn scan(&mut self, opcode: Opcode, shape: Shape, a: Value, if_zero: u32) -> VReg {
        let (position, if_zero) = (self.unary(opcode, size_of(shape), a), self.int_constant(if_zero.into()));
        self.move_if(Cond::EQUAL, Shape::I32, if_zero, position)
    }
}
