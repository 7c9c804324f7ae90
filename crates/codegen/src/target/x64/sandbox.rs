//! What each instruction gives and demands, for [`crate::machine::sandbox`].

use super::inst::{Addressing, Inst, Origin};
use super::table::Form;
use super::table::Opcode::{self, *};
use crate::machine::code::Operand;
use crate::machine::sandbox::{Demand, Effect, Fact, Facts, Object, Touch};

pub(super) fn effect(inst: &Inst, operands: &[Operand], facts: &Facts) -> Effect {
    let operand = |position: usize| facts.of(operands[position].vreg);
    match *inst {
        Inst::Line { opcode: Lea, size, address: Some(address), .. } => {
            Effect::gives(within(size, sum(address, operands, facts)))
        }
        Inst::Line { opcode, size, imm, address } => {
            let touch = address.map(|address| touch(opcode, opcode.row().memory_bytes(size), address, operands, facts));
            let in_memory = touch.map_or(Fact::ANY, |touch| facts.loaded(touch.address, touch.bytes));
            let registers = operands.len() - address.map_or(0, Addressing::register_count);
            let source = |position: usize| if position < registers { operand(position) } else { in_memory };
            Effect { result: line(opcode, size, imm, source(1), source(2)), demand: touch.map(Demand::Touch) }
        }
        Inst::Broadcast { opcode, address, .. } => {
            let lane = opcode.row().encoding.evex.map_or(0, |evex| evex.broadcast);
            Effect::demands(Demand::Touch(touch(opcode, lane, address, operands, facts)))
        }
        Inst::Atomic { size, address, .. } => {
            let demand = Some(Demand::Touch(touch(MovStore, size, address, operands, facts)));
            Effect { result: within(size, Fact::ANY), demand }
        }
        Inst::Clear => Effect::gives(Fact::ZERO),
        // It writes only the low byte.
        Inst::SetBool(_) => {
            Effect::gives(Fact::at_most(if operand(1).bound() == 0 { 1 } else { operand(1).bound() | 0xff }))
        }
        Inst::ByteSwap { size } | Inst::Divide { size, .. } | Inst::TruncateSaturating { size, .. } => {
            Effect::gives(within(size, Fact::ANY))
        }
        Inst::CheckIndex(length, _) => Effect::checked_index(length, operands, facts),
        Inst::ClampIndex => Effect::clamped_index(operands, facts),
        Inst::Switch(table) => Effect::demands(Demand::Jump(table, operand(1))),
        Inst::Call(call) => Effect::of_call(call, operands, facts),
        _ => Effect::gives(Fact::ANY),
    }
}

fn touch(opcode: Opcode, bytes: u8, address: Addressing, operands: &[Operand], facts: &Facts) -> Touch {
    let writes = match opcode.row().form {
        Form::Out | Form::Modify => true,
        Form::Single => !matches!(opcode, CmpImm | TestImm | BtImm | Prefetch),
        _ => false,
    };
    Touch {
        address: sum(address, operands, facts),
        // A line with no memory form in the table, such as `bt`, may reach anywhere.
        bytes: if bytes == 0 { u32::MAX } else { bytes.into() },
        writes,
        is_linear: matches!(address.origin, Origin::Heap | Origin::Memory),
        through: None,
    }
}

fn sum(address: Addressing, operands: &[Operand], facts: &Facts) -> Fact {
    let origin = match address.origin {
        Origin::Heap => facts.heap_register(),
        Origin::Context => Fact::start_of(Object::Context),
        Origin::Zero | Origin::Memory => Fact::ZERO,
    };
    let mut registers =
        operands[operands.len() - address.register_count()..].iter().map(|operand| facts.of(operand.vreg));
    let base = address.has_base.then(|| registers.next()).flatten().unwrap_or(Fact::ZERO);
    let index = registers.next().unwrap_or(Fact::ZERO);
    origin.plus(base).plus(index.shifted_left(address.scale.into())).plus(Fact::exactly(address.displacement as u64))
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
        Movzx8 | Pextrb => return Fact::at_most(0xff),
        Movzx16 | Pextrw => return Fact::at_most(0xffff),
        MovdOut | KmovdOut | Pextrd | Movmskps | Movmskpd | Pmovmskb => return Fact::WORD,
        // With a source of zero, these may leave the register as it was.
        Bsf | Bsr | Movsx32 => return Fact::ANY,
        Popcnt | Lzcnt | Tzcnt => Fact::at_most(64),
        Mov => a,
        Add => a.plus(b),
        AddImm if size == 8 => a.plus(Fact::exactly(imm as u64)),
        SubImm if size == 8 => a.plus(Fact::exactly((imm as u64).wrapping_neg())),
        AdcImm => a.plus(Fact::at_most(imm as u64)).plus(Fact::at_most(1)),
        SbbImm if imm < 0 => a.plus(Fact::at_most(imm.unsigned_abs().into())),
        AndImm => Fact::at_most(imm as u64),
        ShlImm => a.shifted_left(imm as u32),
        ShrImm => Fact::at_most(within(size, a).bound() >> imm),
        Cmov => Fact::at_most(a.bound().max(b.bound())),
        _ => Fact::ANY,
    };
    within(size, result)
}

#[test]
fn a_jump_table_needs_its_mask() {
    crate::machine::sandbox::tests::a_jump_table_needs_its_mask::<super::X64>("x86-64");
}
