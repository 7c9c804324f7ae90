//! Branches, calls and traps.

use super::Selector;
use crate::ir::{self, Op, Value};
use crate::machine::code::{Exit, Kind, Operand, Role};
use crate::target::x64::abi::{CALLEE, GENERAL};
use crate::target::x64::inst::{CallKind, Inst};

impl Selector<'_> {
    pub(super) fn select_effect(&mut self, inst: &ir::Inst) {
        if inst.op == Op::TrapIf {
            let cond = self.flags(inst.args[0]);
            self.emit(Inst::TrapIf(cond, inst.trap_code()), Kind::Plain, &[]);
        } else {
            self.select_any_call(inst);
        }
    }

    fn select_any_call(&mut self, inst: &ir::Inst) {
        let kind = match inst.op {
            Op::Call | Op::TailCall => CallKind::Direct,
            Op::CallRef | Op::TailCallRef => CallKind::Record,
            _ => CallKind::Native {
                gives_i32: self.func.call_results(inst).iter().any(|&v| self.func.ty(v) == ir::Type::I32),
            },
        };
        let callee = self.func.callee(inst);
        let is_tail = matches!(inst.op, Op::TailCall | Op::TailCallRef);
        let call = if is_tail { Inst::TailCall { kind, callee } } else { Inst::Call { kind, callee } };
        let pointer = inst.operands().first().map(|&pointer| Operand::read(self.get(pointer)).in_register(CALLEE));
        self.select_call(call, inst, pointer);
    }

    pub(in crate::target::x64) fn select_terminator(&mut self, terminator: Value) -> Exit {
        let inst = self.def(terminator);
        match inst.op {
            Op::Jump => return Exit::Jump,
            Op::Branch => return Exit::Branch(self.flags(inst.args[0]).0),
            Op::Switch => {
                let [table, distance] = [(); 2].map(|()| Operand::new(Role::EarlyDef, self.new_vreg(GENERAL)));
                let index = Operand::read(self.get(inst.args[0]));
                self.emit(Inst::Switch, Kind::Plain, &[table, distance, index]);
            }
            Op::Return => self.select_return(&inst),
            Op::Trap => self.emit(Inst::Trap(inst.trap_code()), Kind::Plain, &[]),
            _ => self.select_any_call(&inst),
        }
        Exit::Done
    }
}
