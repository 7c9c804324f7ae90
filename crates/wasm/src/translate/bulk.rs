//! The operators on a memory as a whole: its size, and copies and fills of ranges.

use super::Translator;
use crate::layout::{Builtin, Libcall};
use laneway_codegen::abi::MAX_LONG_MEMORY;
use laneway_codegen::ir::{IntCond, Op, Shape, TrapCode, Value};
use smallvec::SmallVec;

/// The longest constant lengths that become plain loads and stores. A copy needs a register for each piece.
const MAX_INLINE_COPY: u64 = 128;
const MAX_INLINE_FILL: u64 = 256;

operators! {
    MemorySize(memory: u32) => memory_size(memory);
    MemoryGrow(memory: u32) => memory_grow(memory);
    MemoryInit(segment: u32, memory: u32) => memory_init(memory, segment);
    DataDrop(segment: u32) => instance_libcall(Libcall::DataDrop, &[segment], &[]);
    MemoryCopy(target: u32, source: u32) => memory_copy(target, source);
    MemoryFill(memory: u32) => memory_fill(memory);
}

/// Accesses, by shape and offset, that cover `length` bytes. The first may overlap the second. It ends at the last
/// byte, so that if any store traps, it does, and nothing is written.
fn pieces(length: u32) -> impl Iterator<Item = (Shape, u32)> + Clone {
    let shape = |bytes: u32| [Shape::I8, Shape::I16, Shape::I32, Shape::I64, Shape::I8X16][bytes.ilog2() as usize];
    let width = 1 << length.min(16).ilog2();
    let rest = (!length.is_multiple_of(width)).then(|| (length % width).next_power_of_two());
    let whole = (0..length / width).rev().map(move |piece| (shape(width), piece * width));
    rest.map(|bytes| (shape(bytes), length - bytes)).into_iter().chain(whole)
}

impl Translator<'_> {
    pub(super) fn memory_bytes(&mut self, memory: u32) -> Value {
        let bytes = self.builder.memory_size(&self.memory(memory));
        self.widen(bytes, Shape::I64)
    }

    fn memory_size(&mut self, memory: u32) {
        let (ty, memory) = (self.module.info.memories[memory as usize], self.memory(memory));
        let bytes =
            if memory.is_shared { self.builder.latest_memory_size(&memory) } else { self.builder.memory_size(&memory) };
        let bytes = self.widen(bytes, Shape::I64);
        let pages = self.builder.binary_imm(Op::UShr, Shape::I64, bytes, ty.page_size().ilog2().into());
        let pages = if ty.is_64() { pages } else { self.low_half(pages) };
        self.push(pages);
    }

    fn memory_grow(&mut self, memory: u32) {
        let pages = self.pop();
        let arguments = [self.builder.context(), self.builder.i32(memory as i32), self.widen(pages, Shape::I64)];
        let before = self.builtin(Builtin::MemoryGrow, &arguments)[0];
        let before = self.resized(before, self.shape_of(pages));
        self.push(before);
    }

    fn memory_init(&mut self, memory: u32, segment: u32) {
        self.spend_fuel_on_range();
        let [to, from, length] = self.pop_many();
        let operands = [self.saturated(to, self.pointer), from, length];
        self.checked_libcall(Libcall::MemoryInit, &[memory, segment], &operands, TrapCode::MemoryOutOfBounds);
    }

    fn inline_length(&self, length: Value, most: u64) -> Option<u32> {
        self.builder.func().constant(length).filter(|bytes| (1..=most).contains(bytes)).map(|n| n as u32)
    }

    /// A pointer to `length` bytes at `index`, after a check against the memory's `size`.
    pub(super) fn checked_range(&mut self, memory: u32, size: Value, index: Value, length: Value) -> Value {
        // So that the sum cannot wrap.
        let [start, length] = [index, length].map(|value| match self.shape_of(value) {
            Shape::I64 => self.at_most(value, 2 * MAX_LONG_MEMORY),
            _ => self.widen(value, Shape::I64),
        });
        let end = self.builder.binary(Op::Add, Shape::I64, start, length);
        let is_outside = self.builder.icmp(IntCond::UGt, Shape::I64, end, size);
        self.builder.trap_if(is_outside, TrapCode::MemoryOutOfBounds);
        self.memory_pointer(memory, index)
    }

    fn memory_copy(&mut self, target: u32, source: u32) {
        self.spend_fuel_on_range();
        let [to, from, length] = self.pop_many();
        if let Some(length) = self.inline_length(length, MAX_INLINE_COPY) {
            // All is read before anything is written, since the ranges may overlap.
            let values: SmallVec<[Value; 8]> = pieces(length)
                .map(|(shape, offset)| {
                    let place = self.place(source, from, offset.into());
                    self.read(place, shape)
                })
                .collect();
            for ((shape, offset), value) in pieces(length).zip(values) {
                let place = self.place(target, to, offset.into());
                self.write(place, shape, value);
            }
            return;
        }
        let target_size = self.memory_bytes(target);
        let source_size = if source == target { target_size } else { self.memory_bytes(source) };
        let to = self.checked_range(target, target_size, to, length);
        let from = self.checked_range(source, source_size, from, length);
        let length = self.resized(length, self.pointer);
        self.libcall(Libcall::Memmove, &[to, from, length], &[]);
    }

    fn memory_fill(&mut self, memory: u32) {
        self.spend_fuel_on_range();
        let [index, byte, length] = self.pop_many();
        if let Some(length) = self.inline_length(length, MAX_INLINE_FILL) {
            for (shape, offset) in pieces(length) {
                let value = self.repeat_byte(byte, shape);
                let place = self.place(memory, index, offset.into());
                self.write(place, shape, value);
            }
            return;
        }
        let size = self.memory_bytes(memory);
        let to = self.checked_range(memory, size, index, length);
        let length = self.resized(length, self.pointer);
        self.libcall(Libcall::Memset, &[to, byte, length], &[]);
    }

    fn repeat_byte(&mut self, byte: Value, shape: Shape) -> Value {
        if shape.is_vector() {
            return self.builder.unary(Op::Splat, Shape::I8X16, byte);
        }
        let word = Shape::of(shape.ty());
        let byte = self.builder.binary_imm(Op::And, Shape::I32, byte, 0xff);
        let byte = self.widen(byte, word);
        self.builder.binary_imm(Op::Mul, word, byte, shape.lane.ones() / 0xff)
    }
}
