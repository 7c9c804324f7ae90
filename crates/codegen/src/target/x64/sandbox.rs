//! What each instruction gives and where it reaches, for [`crate::machine::sandbox`].

use super::inst::{Addressing, Inst, Origin};
use super::table::Opcode::{self, *};
use crate::machine::code::Operand;
use crate::machine::sandbox::{Effect, Fact, Facts};

pub(super) fn effect(inst: &Inst, operands: &[Operand], facts: &Facts) -> Effect {
    let address = match *inst {
        Inst::Line { address, .. } => address,
        Inst::Broadcast { address, .. } => Some(address),
        _ => None,
    };
    let registers = address.map_or(0, |address| usize::from(address.has_base) + usize::from(address.has_index));
    let (others, registers) = operands.split_at(operands.len() - registers);
    let sum = address.map(|address| sum(address, registers, facts));
    let origin = address.map(|address| address.origin);
    let in_memory = if origin == Some(Origin::Context) { Fact::Past(0) } else { Fact::ANY };
    let source = |position: usize| others.get(position + 1).map_or(in_memory, |operand| facts[operand.vreg]);
    let result = match *inst {
        Inst::Line { opcode: Lea, size, .. } => within(size, sum.unwrap_or(Fact::ANY)),
        Inst::Line { opcode, size, imm, .. } => line(opcode, size, imm, source(0), source(1)),
        Inst::Clear => Fact::AtMost(0),
        // It writes only the low byte.
        Inst::SetBool(_) => Fact::AtMost(if source(0) == Fact::AtMost(0) { 1 } else { source(0).bound() | 0xff }),
        Inst::ByteSwap { size } | Inst::Divide { size, .. } | Inst::TruncateSaturating { size, .. } => {
            within(size, Fact::ANY)
        }
        _ => Fact::ANY,
    };
    Effect { result, reaches: sum.filter(|_| matches!(origin, Some(Origin::Heap | Origin::Memory))) }
}

fn sum(address: Addressing, registers: &[Operand], facts: &Facts) -> Fact {
    let origin = match address.origin {
        Origin::Heap => Fact::Past(0),
        Origin::Context => Fact::ANY,
        Origin::Zero | Origin::Memory => Fact::AtMost(0),
    };
    let base = if address.has_base { facts[registers[0].vreg] } else { Fact::AtMost(0) };
    let index = registers.last().filter(|_| address.has_index).map_or(Fact::AtMost(0), |index| facts[index.vreg]);
    origin.plus(base).plus(index.shifted_left(address.scale.into())).plus(Fact::AtMost(address.displacement as u64))
}

/// A 32-bit instruction clears the upper half, but a narrower one does not.
fn within(size: u8, result: Fact) -> Fact {
    match size {
        4 => result.low_word(),
        8 => result,
        _ => Fact::ANY,
    }
}

fn line(opcode: Opcode, size: u8, imm: i32, a: Fact, b: Fact) -> Fact {
    let result = match opcode {
        Movzx8 | Pextrb => return Fact::AtMost(0xff),
        Movzx16 | Pextrw => return Fact::AtMost(0xffff),
        MovdOut | KmovdOut | Pextrd | Movmskps | Movmskpd | Pmovmskb => return Fact::WORD,
        // With a source of zero, these may leave the register as it was.
        Bsf | Bsr | Movsx32 => return Fact::ANY,
        Popcnt | Lzcnt | Tzcnt => Fact::AtMost(64),
        Mov => a,
        Add => a.plus(b),
        AdcImm => a.plus(Fact::AtMost(imm as u64)).plus(Fact::AtMost(1)),
        SbbImm if imm < 0 => a.plus(Fact::AtMost(imm.unsigned_abs().into())),
        AndImm => Fact::AtMost(imm as u64),
        ShrImm => Fact::AtMost(within(size, a).bound() >> imm),
        Cmov => Fact::AtMost(a.bound().max(b.bound())),
        _ => Fact::ANY,
    };
    within(size, result)
}
