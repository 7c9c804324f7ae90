//! Scalar bitwise operations, and the idioms that end in one: bit fields, single bits, double shifts and byte swaps.

use super::{Selector, size_of};
use crate::ir::idioms::ByteSwap;
use crate::ir::{self, Op, Value};
use crate::machine::code::{Kind, Operand, Role, VReg};
use crate::target::x64::abi::{GENERAL, RCX};
use crate::target::x64::features::Feature;
use crate::target::x64::inst::Inst;
use crate::target::x64::table::Opcode::{self, *};

impl Selector<'_> {
    pub(super) fn select_bits(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, _], size) = (inst.args, size_of(inst.shape));
        let idiom = match self.func.constant(b) {
            Some(mask) if inst.op == Op::And => self.and_constant(inst, mask),
            Some(_) => None,
            None if inst.op == Op::AndNot => self.bit_idiom(inst, a, b),
            None => self.bit_idiom(inst, a, b).or_else(|| self.bit_idiom(inst, b, a)),
        };
        idiom.unwrap_or_else(|| match inst.op {
            Op::And => self.logic([And, AndImm], size, a, b),
            Op::Xor => self.logic([Xor, XorImm], size, a, b),
            Op::Or => match self.as_byte_swap(inst) {
                Some(swap) => self.swap_bytes(size, swap),
                None => self.logic([Or, OrImm], size, a, b),
            },
            _ if self.has(Feature::Bmi1) => self.binary(Andn, size, b, a),
            _ => {
                let inverse = self.modify(Not, size, b, 0);
                self.binary(And, size, inverse, a)
            }
        })
    }

    fn and_constant(&mut self, and: &ir::Inst, mask: u64) -> Option<VReg> {
        let a = and.args[0];
        // A 32-bit instruction clears the upper half by itself.
        Some(match u32::try_from(mask) {
            Ok(0xff) => self.unary(Movzx8, 4, a),
            Ok(0xffff) => self.unary(Movzx16, 4, a),
            Ok(u32::MAX) => self.low_word(a),
            Ok(mask) => self.modify(AndImm, 4, a, mask as i32),
            // The mask would need a register anyway, so the shift comes free.
            Err(_) if mask & mask.wrapping_add(1) == 0 && self.has(Feature::Bmi1) => {
                let shift = self.sole(a, Op::UShr)?;
                let field = self.int_constant((mask.count_ones() << 8 | self.func.shift_count(&shift)?).into());
                self.binary(Bextr, 8, field, shift.args[0])
            }
            Err(_) => return None,
        })
    }

    /// The count of `shift`, if it is an `op` of the constant `bits` that nothing else needs.
    pub(super) fn count_of(&self, shift: Value, op: Op, bits: i32) -> Option<Value> {
        let ir::Inst { shape, args: [constant, count, _], .. } = self.sole(shift, op)?;
        (self.immediate(constant, size_of(shape)) == Some(bits)).then_some(count)
    }

    /// Rules for an operation on `word` and on an `other` operand that is made for it.
    fn bit_idiom(&mut self, inst: &ir::Inst, word: Value, other: Value) -> Option<VReg> {
        let (made, size) = (self.local(other)?, size_of(inst.shape));
        let is_of_word = made.args[0] == word && self.has(Feature::Bmi1);
        let decrements = made.op == Op::Add && self.immediate(made.args[1], size) == Some(-1);
        Some(match (inst.op, made.op) {
            (Op::And, Op::Add) if decrements && is_of_word => self.modify(Blsr, size, word, 0),
            (Op::Xor, Op::Add) if decrements && is_of_word => self.modify(Blsmsk, size, word, 0),
            (Op::And, Op::Neg) if is_of_word => self.modify(Blsi, size, word, 0),
            (Op::And, Op::Add) if decrements && self.has_one_use(other) => {
                self.low_bits(inst, word, self.count_of(made.args[0], Op::Shl, 1)?)?
            }
            (Op::And, Op::Rotl) => self.merge(Btr, size, word, self.count_of(other, Op::Rotl, -2)?, 0, None),
            (Op::AndNot, Op::Shl) => match self.count_of(other, Op::Shl, -1) {
                Some(count) => self.low_bits(inst, word, count)?,
                None => self.merge(Btr, size, word, self.count_of(other, Op::Shl, 1)?, 0, None),
            },
            (Op::Or | Op::Xor, Op::Shl) => match self.count_of(other, Op::Shl, 1) {
                Some(bit) => self.merge(if inst.op == Op::Or { Bts } else { Btc }, size, word, bit, 0, None),
                None if inst.op == Op::Or => self.double_shift(other, word)?,
                None => return None,
            },
            _ => return None,
        })
    }

    /// The lowest `count` bits of `word`, where the count wraps as a shift's does.
    fn low_bits(&mut self, inst: &ir::Inst, word: Value, count: Value) -> Option<VReg> {
        let last_bit = inst.shape.lane.bits() - 1;
        self.has(Feature::Bmi2).then(|| {
            let count = match self.func.possible_bits(count, inst.shape) as u8 {
                bits if u32::from(bits) <= last_bit => self.get(count),
                _ => self.modify(AndImm, 4, count, last_bit as i32),
            };
            self.binary(Bzhi, size_of(inst.shape), count, word)
        })
    }

    /// Emits a line that changes `word` by `source`, and perhaps by a `count` in `cl`.
    fn merge(&mut self, opcode: Opcode, size: u8, word: Value, source: Value, imm: i32, count: Option<Value>) -> VReg {
        let result = Operand::new(Role::TiedDef, self.new_vreg(GENERAL));
        let mut operands = [result, Operand::read(self.get(word)), Operand::read(self.get(source)), result];
        if let Some(count) = count {
            operands[3] = Operand::read(self.get(self.low_half(count))).in_register(RCX);
        }
        let line = Inst::Line { opcode, size, imm, address: None };
        self.emit(line, Kind::Plain, &operands[..3 + usize::from(count.is_some())]);
        result.vreg
    }

    /// `left | right`, if one is shifted by as much as the other makes room for.
    fn double_shift(&mut self, left: Value, right: Value) -> Option<VReg> {
        let (func, left, right) = (self.func, self.sole(left, Op::Shl)?, self.sole(right, Op::UShr)?);
        let (shape, size, bits) = (left.shape, size_of(left.shape), left.shape.lane.bits());
        if let (Some(up), Some(down)) = (func.shift_count(&left), func.shift_count(&right)) {
            // Shifts of one value are a rotation or a step of a byte swap.
            let is_double = up + down == bits && left.args[0] != right.args[0];
            return is_double.then(|| self.merge(ShldImm, size, left.args[0], right.args[0], up as i32, None));
        }
        // To allow a count of zero, the second operand is shifted by one and then by the count's complement.
        [(ShldCl, left, right), (ShrdCl, right, left)].into_iter().find_map(|(opcode, main, filler)| {
            let source = func.shifted(filler.args[0], filler.op, shape, 1)?;
            let count = main.args[1];
            self.is_complement(filler.args[1], count, bits)
                .then(|| self.merge(opcode, size, main.args[0], source, 0, Some(count)))
        })
    }

    /// Whether, as counts for a shift of so many `bits`, `value` is the complement of `count`.
    fn is_complement(&self, value: Value, count: Value, bits: u32) -> bool {
        let (func, used) = (self.func, u64::from(bits - 1));
        let covers = |mask: Value| func.constant(mask).is_some_and(|mask| mask & used == used);
        // Extending or masking a count keeps the bits that matter.
        let plain = |value: Value| {
            (0..2).fold(value, |value, _| match func.inst(value) {
                inst if inst.op == Op::UExtend || inst.op == Op::And && covers(inst.args[1]) => inst.args[0],
                _ => value,
            })
        };
        let inst = func.inst(plain(value));
        (inst.op == Op::Not || inst.op == Op::Xor && covers(inst.args[1])) && plain(inst.args[0]) == plain(count)
    }

    pub(super) fn as_byte_swap(&self, or: &ir::Inst) -> Option<ByteSwap> {
        self.func.byte_swap(or, |step| self.has_one_use(step) && !self.is_demanded(step) && self.local(step).is_some())
    }

    fn swap_bytes(&mut self, size: u8, ByteSwap { source, shift, reads }: ByteSwap) -> VReg {
        let swapped = if self.has(Feature::Movbe)
            && let Some(load) = self.fold_shared_load(source, size.into(), reads)
        {
            let address = self.address(&load);
            self.unary(Movbe, size, address)
        } else {
            let operands = [Operand::new(Role::TiedDef, self.new_vreg(GENERAL)), Operand::read(self.get(source))];
            self.emit(Inst::ByteSwap { size }, Kind::Plain, &operands);
            operands[0].vreg
        };
        if shift == 0 { swapped } else { self.modify(ShrImm, size, swapped, shift as i32) }
    }
}
