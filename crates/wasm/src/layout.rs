//! Where compiled code finds things: the layout of an instance's context and of the records it points to.
//!
//! | Part of a context | Holds |
//! |---|---|
//! | header | the base of memory 0, the store's overflow area, a word for the runtime, and with 32-bit pointers the bias of memory 0 |
//! | memories | each memory's base, and the address of its size in bytes (a `u64`) |
//! | globals | each value; for an imported mutable global, its address |
//! | tables | each table's first base, good while it has not grown, and the address of its record |
//! | libcalls | the address of each [`Libcall`] |
//! | signatures | each type's id (a `u32`), equal within a store for equal types |
//! | functions | each function's record |
//!
//! A table record is `{base, length: u32}`; a function record is `{code, context, signature id: u32}`.
//! A reference is a pointer-sized word, zero for null.

use crate::{ModuleInfo, Mutability, ValType};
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
    functions: u32,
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
        Layout {
            pointer_type,
            pointer,
            // First, which puts the address of memory 0's size where `CONTEXT_HEAP_SIZE_ADDRESS` says.
            memories: reserve(info.memories.len(), 2 * pointer, pointer),
            globals: cell_sizes.map(|bytes| reserve(1, bytes, bytes)).collect(),
            tables: reserve(info.tables.len(), 2 * pointer, pointer),
            libcalls: reserve(Libcall::ALL.len(), pointer, pointer),
            signatures: reserve(info.types.len(), 4, 4),
            functions: reserve(info.functions.len(), 3 * pointer, pointer),
            size,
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

    pub fn function_record(&self, index: u32) -> u32 {
        self.functions + index * 3 * self.pointer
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
