//! Calls: direct, imported, indirect, by reference, in tail position, and to the runtime.

use super::Translator;
use crate::layout::{Builtin, Libcall};
use crate::{FuncType, HeapType};
use laneway_codegen::ir::{Access, Callee, IntCond, Op, Region, TrapCode, Type, Value};

operators! {
    Call(function: u32) => call(function, Op::Call, Op::CallRef);
    ReturnCall(function: u32) => call(function, Op::TailCall, Op::TailCallRef);
    CallIndirect(ty: u32, table: u32) => call_indirect(ty, table, Op::CallRef);
    ReturnCallIndirect(ty: u32, table: u32) => call_indirect(ty, table, Op::TailCallRef);
    CallRef(ty: u32) => call_ref(ty, Op::CallRef);
    ReturnCallRef(ty: u32) => call_ref(ty, Op::TailCallRef);
    RefAsNonNull => ref_as_non_null();
}

/// A callee that never has our context, so there is no need to ask whether it has.
const FOREIGN: Callee = Callee { index: 0, restores_context: true, is_typed: false };

impl Translator<'_> {
    fn call(&mut self, function: u32, direct: Op, through_record: Op) {
        let module = self.module;
        let ty = module.info.function_type(function);
        match function.checked_sub(module.info.imported_functions()) {
            Some(index) => {
                let restores_context = module.tail_calls_leave && module.makes_tail_call[index as usize];
                let callee = Callee { index, restores_context, is_typed: false };
                let call = |this: &mut Self| this.emit_call(direct, callee, None, ty);
                if direct == Op::Call { self.inline_or(index, call) } else { call(self) }
            }
            None => {
                let record = self.function_record(function);
                self.emit_call(through_record, FOREIGN, Some(record), ty);
            }
        }
    }

    fn call_indirect(&mut self, type_index: u32, table: u32, op: Op) {
        let index = self.pop();
        let entry = self.table_entry(table, index, TrapCode::UndefinedElement);
        let record = self.builder.load(self.pointer, entry, Access::new(Region::Table, 0));
        let info = &self.module.info;
        let (element, wanted) = (info.tables[table as usize].element(), info.types[type_index as usize].id());
        if element.is_nullable() {
            self.trap_if_null(record, TrapCode::UninitializedElement);
        }
        if element.heap_type() != HeapType::Concrete(wanted) {
            self.check_signature(record, type_index);
        }
        self.call_record(record, type_index, op, false);
    }

    fn call_ref(&mut self, type_index: u32, op: Op) {
        let record = self.pop();
        self.trap_if_null(record, TrapCode::NullFunction);
        self.call_record(record, type_index, op, true);
    }

    fn ref_as_non_null(&mut self) {
        let reference = self.pop();
        self.trap_if_null(reference, TrapCode::NullReference);
        self.push(reference);
    }

    pub(super) fn trap_if_null(&mut self, reference: Value, code: TrapCode) {
        let is_null = self.builder.icmp_imm(IntCond::Eq, self.shape_of(reference), reference, 0);
        self.builder.trap_if(is_null, code);
    }

    fn call_record(&mut self, record: Value, type_index: u32, op: Op, is_typed: bool) {
        let module = self.module;
        let callee = Callee { index: 0, restores_context: module.tail_calls_leave, is_typed };
        self.emit_call(op, callee, Some(record), &module.info.types[type_index as usize]);
    }

    fn emit_call(&mut self, op: Op, callee: Callee, record: Option<Value>, ty: &FuncType) {
        let first_argument = self.stack.len() - ty.params().len();
        self.save_fuel();
        if matches!(op, Op::TailCall | Op::TailCallRef) {
            let callee = Callee { restores_context: false, ..callee };
            self.builder.call(op, callee, record, &self.stack[first_argument..], &[]);
            self.reachable = false;
            return;
        }
        let result_types = self.ir_types(ty.results());
        let results = self.builder.call(op, callee, record, &self.stack[first_argument..], &result_types);
        self.stack.truncate(first_argument);
        self.stack.extend_from_slice(results);
        self.catch_from_call();
        self.load_fuel();
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> &[Value] {
        let offset = self.layout.builtin_record(builtin);
        let record = self.builder.binary_imm(Op::Add, self.pointer, self.builder.context(), offset.into());
        let results = self.ir_types(builtin.signature().1);
        self.builder.call(Op::CallRef, FOREIGN, Some(record), arguments, &results)
    }

    /// Calls the runtime, and gives the results of the given types.
    pub(super) fn libcall(&mut self, libcall: Libcall, arguments: &[Value], results: &[Type]) -> &[Value] {
        let address = self.context_constant(self.pointer, self.layout.libcall(libcall));
        self.builder.call(Op::CallNative, Callee::default(), Some(address), arguments, results)
    }

    /// Calls a libcall that takes the context, some indices and `operands`. Gives its result.
    pub(super) fn instance_libcall(&mut self, libcall: Libcall, indices: &[u32], operands: &[Value]) -> Value {
        let mut arguments = smallvec::SmallVec::<[Value; 6]>::from_slice(&[self.builder.context()]);
        arguments.extend(indices.iter().map(|&index| self.builder.i32(index as i32)));
        arguments.extend_from_slice(operands);
        self.libcall(libcall, &arguments, &[Type::I32])[0]
    }

    /// As that, for one whose result is zero if the operator must trap with `code`.
    pub(super) fn checked_libcall(&mut self, libcall: Libcall, indices: &[u32], operands: &[Value], code: TrapCode) {
        let status = self.instance_libcall(libcall, indices, operands);
        self.trap_if_null(status, code);
    }
}
