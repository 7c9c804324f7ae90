//! Instructions that branch within themselves: traps, division, saturating conversion and the jump table.

use crate::ir::TrapCode;
use crate::machine::emit::Emitter;
use crate::target::x64::abi::{RAX, RDX};
use crate::target::x64::encode::{Mem, Rm};
use crate::target::x64::inst::Cond;
use crate::target::x64::table::Opcode::*;
use crate::target::x64::{TRAP_PREFIX, X64};

/// Sign-extends `eax` into `edx`; with `REX.W`, `rax` into `rdx`.
const CDQ: u8 = 0x99;
const REX_W: u8 = 0x48;

impl Emitter<'_, X64> {
    pub(in crate::target::x64) fn emit_trap(&mut self, code: TrapCode) {
        self.buffer.bytes.extend(TRAP_PREFIX);
        self.buffer.bytes.push(code as u8);
    }

    pub(super) fn trap_if(&mut self, cond: Cond, code: TrapCode) {
        let label = self.trap_label(code);
        self.buffer.branch(Some(cond.0), label);
    }

    pub(super) fn emit_divide(&mut self, size: u8, signed: bool, divisor: u8) {
        self.put(Test, size, divisor, Rm::Reg(divisor));
        self.trap_if(Cond::EQUAL, TrapCode::DivisionByZero);
        if !signed {
            self.put(Xor, 4, RDX.0, Rm::Reg(RDX.0));
            return self.put(Div, size, 0, Rm::Reg(divisor));
        }
        let (by_minus_one, resume) = self.slow_path();
        self.put_imm(CmpImm, size, Rm::Reg(divisor), -1);
        self.buffer.branch(Some(Cond::EQUAL.0), by_minus_one);
        self.buffer.bytes.extend_from_slice(if size == 8 { &[REX_W, CDQ] } else { &[CDQ] });
        self.put(Idiv, size, 0, Rm::Reg(divisor));
        self.bind(resume);
    }

    /// The CPU faults on the least value divided by -1, even where only the remainder is wanted.
    pub(super) fn emit_divide_by_minus_one(&mut self, size: u8, remainder: bool) {
        if remainder {
            self.put(Xor, 4, RDX.0, Rm::Reg(RDX.0));
        } else {
            self.put(Neg, size, 0, Rm::Reg(RAX.0));
            self.trap_if(Cond::OVERFLOW, TrapCode::IntegerOverflow);
        }
    }

    pub(super) fn emit_truncate(&mut self, size: u8, from_double: bool, result: u8, float: u8) {
        let (saturate, resume) = self.slow_path();
        self.put(if from_double { Cvttsd2si } else { Cvttss2si }, size, result, Rm::Reg(float));
        // Failure gives the least value, the only one from which subtracting 1 overflows.
        self.put_imm(CmpImm, size, Rm::Reg(result), 1);
        self.buffer.branch(Some(Cond::OVERFLOW.0), saturate);
        self.bind(resume);
    }

    pub(super) fn emit_saturation(&mut self, size: u8, from_double: bool, result: u8, float: u8) {
        // From the sign: 0 if negative and -1 if not, and then with the top bit flipped.
        self.put(if from_double { Movmskpd } else { Movmskps }, 16, result, Rm::Reg(float));
        self.put_imm(AndImm, 4, Rm::Reg(result), 1);
        self.put_imm(AddImm, size, Rm::Reg(result), -1);
        self.put_imm(BtcImm, size, Rm::Reg(result), 8 * i32::from(size) - 1);
        let is_number = self.buffer.new_label();
        self.put(if from_double { Ucomisd } else { Ucomiss }, 8, float, Rm::Reg(float));
        self.buffer.branch(Some(Cond::PARITY.inverse().0), is_number);
        self.put(Xor, 4, result, Rm::Reg(result));
        self.bind(is_number);
    }

    pub(super) fn emit_switch(&mut self, table: u8, distance: u8, index: u8) {
        let (symbol, cases, default) = self.jump_table();
        self.put_imm(CmpImm, 4, Rm::Reg(index), cases as i32);
        self.buffer.branch(Some(Cond::ABOVE_OR_EQUAL.0), default);
        self.put(Lea, 8, table, Rm::Symbol(symbol));
        self.put(
            Movsx32,
            8,
            distance,
            Rm::Mem(Mem { base: Some(table), index: Some(index), scale: 2, displacement: 0 }),
        );
        self.put(Add, 8, distance, Rm::Reg(table));
        self.put(JmpTo, 8, 0, Rm::Reg(distance));
    }
}
