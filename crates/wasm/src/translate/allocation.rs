//! Makes objects. A small one comes from the zeroed bytes at the heap's top, and any other from the runtime.
//!
//! Either is young until the next call, so its fields are filled with no barrier.

use super::Translator;
use super::shapes::I32;
use crate::layout::Builtin;
use crate::objects::*;
use laneway_codegen::ir::{Block, IntCond, Op, Type, Value};

impl Translator<'_> {
    pub(super) fn class(&mut self, ty: u32) -> Value {
        self.context_constant(I32, self.layout.signature(ty))
    }

    pub(super) fn allocate_struct(&mut self, ty: u32) -> Value {
        let (bytes, slow) = (struct_bytes(self.module.info.fields(ty)), self.builder.create_block());
        let bytes = self.builder.i32(bytes as i32);
        self.allocate(ty, bytes, None, slow)
    }

    pub(super) fn allocate_array(&mut self, ty: u32, length: Value) -> Value {
        let (element, slow) = (self.module.info.fields(ty)[0].storage.bytes(), self.builder.create_block());
        let is_large =
            self.builder.icmp_imm(IntCond::UGt, I32, length, ((MAX_SMALL_BYTES - ARRAY_ELEMENTS) / element).into());
        self.leave_if(is_large, slow);
        let bytes = self.builder.binary_imm(Op::Mul, I32, length, element.into());
        let bytes = self.builder.binary_imm(Op::Add, I32, bytes, (ARRAY_ELEMENTS + ALIGNMENT - 1).into());
        let bytes = self.builder.binary_imm(Op::And, I32, bytes, ALIGNMENT.wrapping_neg().into());
        self.allocate(ty, bytes, Some(length), slow)
    }

    fn allocate(&mut self, ty: u32, bytes: Value, length: Option<Value>, slow: Block) -> Value {
        let (zero, done) = (self.builder.i32(0), self.builder.create_block());
        let top = self.read_word(zero, ALLOCATION_TOP);
        let (end, limit) = (self.builder.binary(Op::Add, I32, top, bytes), self.read_word(zero, ALLOCATION_LIMIT));
        let is_full = self.builder.icmp(IntCond::UGt, I32, end, limit);
        self.leave_if(is_full, slow);
        // The top moves last, so that the collector can walk the heap wherever a timeout ends the call.
        let class = self.class(ty);
        self.write_word(top, 0, class);
        length.inspect(|&length| self.write_word(top, ARRAY_LENGTH, length));
        self.write_word(zero, ALLOCATION_TOP, end);
        self.builder.jump(done, &[top]);

        self.builder.switch_to(slow);
        self.builder.mark_rare();
        let arguments = [self.class(ty), length.unwrap_or(zero)];
        let object = self.builtin(Builtin::Allocate, &arguments)[0];
        self.builder.jump(done, &[object]);
        self.builder.switch_to(done);
        self.builder.add_param(done, Type::I32)
    }
}
