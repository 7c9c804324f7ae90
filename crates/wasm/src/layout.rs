//! Where compiled code finds things: the layout of an instance's context and of the records it points to.
//!
//! | Part of a context | Holds |
//! |---|---|
//! | header | the base of memory 0, the store's overflow area, a word for the runtime, and with 32-bit pointers the bias of memory 0 |
//! | memories | each memory's base, and the address of its size in bytes (a `u64`) |
//! | globals | each value; for an imported mutable global, its address |
//! | tables | each table's first base, good while it has not grown, and the address of its record |
//! | libcalls | the address of each [`Libcall`] |
//! | signatures | each type's id (a `u32`), equal for equal types |
//! | functions | a record for each function that is imported or can be referred to |
//!
//! A table record is `{base, length: u32}`; a function record is `{code, context, signature id: u32}`.
//! A reference is a pointer-sized word, zero for null.

use crate::{ConstExpr, ElementItems, ExternKind, ModuleInfo, Mutability, ValType};
use laneway_codegen::ir::{Shape, Type};

/// A runtime function that compiled code calls. A status is zero when the operation is out of bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Libcall {
    /// C's `memmove`.
    Memmove,
    /// C's `memset`.
    Memset,
    /// `(context, memory, pages) -> old pages or -1`
    MemoryGrow,
    /// `(context, memory, segment, to, from, length) -> status`
    MemoryInit,
    /// `(context, segment)`
    DataDrop,
    /// `(context, table, reference, count) -> old length or -1`
    TableGrow,
    /// `(context, table, to, reference, length) -> status`
    TableFill,
    /// `(context, target table, source table, to, from, length) -> status`
    TableCopy,
    /// `(context, table, segment, to, from, length) -> status`
    TableInit,
    /// `(context, segment)`
    ElemDrop,
}

impl Libcall {
    pub const ALL: [Libcall; 10] = {
        use Libcall::*;
        [Memmove, Memset, MemoryGrow, MemoryInit, DataDrop, TableGrow, TableFill, TableCopy, TableInit, ElemDrop]
    };
}

const NO_RECORD: u32 = 0;

/// Byte offsets into the context of one module's instances. The validator's limits keep them far below 2^31.
#[derive(Debug, Clone)]
pub struct Layout {
    pointer_type: Type,
    pointer: u32,
    globals: Vec<u32>,
    memories: u32,
    tables: u32,
    libcalls: u32,
    signatures: u32,
    /// The function of each record, imports first.
    recorded_functions: Vec<u32>,
    /// Each function's record, or `NO_RECORD`.
    records: Vec<u32>,
    size: u32,
}

impl Layout {
    pub fn new(info: &ModuleInfo, pointer_type: Type) -> Self {
        let pointer = Shape::of(pointer_type).bytes() as u32;
        let mut size = (3 * pointer).next_multiple_of(8);
        let mut reserve = |count: usize, item: u32, align: u32| {
            let start = size.next_multiple_of(align);
            size = start + count as u32 * item;
            start
        };
        let cell_sizes = info.globals.iter().map(|ty| if ty.content() == ValType::V128 { 16 } else { 8 });
        let mut layout = Layout {
            pointer_type,
            pointer,
            // First, which puts the address of memory 0's size where `CONTEXT_HEAP_SIZE_ADDRESS` says.
            memories: reserve(info.memories.len(), 2 * pointer, pointer),
            globals: cell_sizes.map(|bytes| reserve(1, bytes, bytes)).collect(),
            tables: reserve(info.tables.len(), 2 * pointer, pointer),
            libcalls: reserve(Libcall::ALL.len(), pointer, pointer),
            signatures: reserve(info.types.len(), 4, 4),
            recorded_functions: Vec::new(),
            records: vec![NO_RECORD; info.functions.len()],
            size: size.next_multiple_of(pointer),
        };
        (0..info.imported_functions()).for_each(|function| layout.add_record(function));
        // Validation lets `ref.func` in code name only a function that one of these does.
        for segment in &info.elements {
            match &segment.items {
                ElementItems::Functions(functions) => functions.iter().for_each(|&index| layout.add_record(index)),
                ElementItems::Expressions(items) => {
                    items.iter().filter_map(ConstExpr::function).for_each(|index| layout.add_record(index));
                }
            }
        }
        let exported = info.exports.iter().filter(|export| export.kind == ExternKind::Func).map(|export| export.index);
        let in_globals = info.global_values.iter().filter_map(ConstExpr::function);
        exported.chain(in_globals).chain(info.start).for_each(|function| layout.add_record(function));
        layout
    }

    fn add_record(&mut self, function: u32) {
        if self.records[function as usize] == NO_RECORD {
            self.records[function as usize] = self.size;
            self.recorded_functions.push(function);
            self.size += 3 * self.pointer;
        }
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn pointer_type(&self) -> Type {
        self.pointer_type
    }

    pub fn global(&self, index: u32) -> u32 {
        self.globals[index as usize]
    }

    pub fn memory_base(&self, index: u32) -> u32 {
        self.memories + index * 2 * self.pointer
    }

    pub fn memory_size_address(&self, index: u32) -> u32 {
        self.memory_base(index) + self.pointer
    }

    pub fn table_first_base(&self, index: u32) -> u32 {
        self.tables + index * 2 * self.pointer
    }

    pub fn table_record_address(&self, index: u32) -> u32 {
        self.table_first_base(index) + self.pointer
    }

    pub fn libcall(&self, libcall: Libcall) -> u32 {
        self.libcalls + libcall as u32 * self.pointer
    }

    pub fn signature(&self, type_index: u32) -> u32 {
        self.signatures + type_index * 4
    }

    /// The functions that have records, in the order of those, which end the context. Imports come first.
    pub fn recorded_functions(&self) -> &[u32] {
        &self.recorded_functions
    }

    /// The record of one of the [`Self::recorded_functions`].
    #[inline]
    pub fn function_record(&self, index: u32) -> u32 {
        debug_assert_ne!(self.records[index as usize], NO_RECORD);
        self.records[index as usize]
    }

    /// The offset of the length within a table record.
    pub fn length_in_table_record(&self) -> u32 {
        self.pointer
    }

    /// The offset of the signature id within a function record.
    pub fn signature_in_function_record(&self) -> u32 {
        2 * self.pointer
    }
}

/// Whether the context holds the global's address rather than its value.
pub fn global_is_indirect(info: &ModuleInfo, index: u32) -> bool {
    index < info.imported_globals() && info.globals[index as usize].mutability() == Mutability::Var
}
