//! Instances and their exports.

use crate::context::SharedBytes;
use crate::instantiate::{Given, instantiate};
use crate::store::{Handle, StoreCore, core};
use crate::{AsStore, Error, ExternType, Func, Global, Memory, Module, Result, Table, TypedFunc, WasmTyList};
use crate::{SharedMemory, SharedMemoryHandle, Tag};
use laneway_wasm::printable;
use laneway_wasm::{Export, ExternKind};
use std::ops::Range;

/// Something that an instance imports or exports.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Extern {
    /// A function.
    Func(Func),
    /// A table.
    Table(Table),
    /// A linear memory.
    Memory(Memory),
    /// A global.
    Global(Global),
    /// A memory that threads share.
    SharedMemory(SharedMemoryHandle),
    /// A tag of exceptions.
    Tag(Tag),
}

macro_rules! extern_cases {
    ($($case:ident $into:ident $get:ident;)*) => {$(
        impl From<$case> for Extern {
            fn from(handle: $case) -> Extern {
                Extern::$case(handle)
            }
        }

        impl Extern {
            /// The handle, if it is of this kind.
            pub fn $into(self) -> Option<$case> {
                if let Extern::$case(handle) = self { Some(handle) } else { None }
            }
        }

        impl Instance {
            /// The export of this name, if there is one and it is of this kind.
            #[track_caller]
            pub fn $get(&self, store: &impl AsStore, name: &str) -> Option<$case> {
                self.get_export(store, name)?.$into()
            }
        }
    )*};
}

extern_cases! {
    Func into_func get_func;
    Table into_table get_table;
    Memory into_memory get_memory;
    Global into_global get_global;
    Tag into_tag get_tag;
}

impl From<SharedMemoryHandle> for Extern {
    fn from(handle: SharedMemoryHandle) -> Extern {
        Extern::SharedMemory(handle)
    }
}

impl Extern {
    /// The shared memory, if it is one.
    #[track_caller]
    pub fn into_shared_memory(self, store: &impl AsStore) -> Option<SharedMemory> {
        if let Extern::SharedMemory(handle) = self { Some(handle.memory(store).clone()) } else { None }
    }

    /// The type, with the current size of a table or memory as its minimum.
    #[track_caller]
    pub fn ty(&self, store: &impl AsStore) -> ExternType {
        match self {
            Extern::Func(func) => ExternType::Func(func.ty(store)),
            Extern::Table(table) => ExternType::Table(table.ty(store)),
            Extern::Memory(memory) => ExternType::Memory(memory.ty(store)),
            Extern::Global(global) => ExternType::Global(global.ty(store)),
            Extern::SharedMemory(handle) => ExternType::Memory(handle.memory(store).ty()),
            Extern::Tag(tag) => ExternType::Tag(tag.ty(store)),
        }
    }

    pub(crate) fn handle(&self) -> Handle {
        match *self {
            Extern::Func(Func(handle))
            | Extern::Table(Table(handle))
            | Extern::Memory(Memory(handle))
            | Extern::SharedMemory(SharedMemoryHandle(handle))
            | Extern::Tag(Tag(handle))
            | Extern::Global(Global(handle)) => handle,
        }
    }
}

/// An instance as its store holds it.
pub(crate) struct InstanceState {
    pub module: Module,
    pub context: SharedBytes,
    /// The store's index for each of the module's tables, memories, globals and tags.
    pub tables: Vec<usize>,
    pub memories: Vec<usize>,
    pub globals: Vec<usize>,
    pub tags: Vec<usize>,
    pub elements: Vec<Elements>,
    /// Where each data segment lies in the module's bytes. A dropped segment is empty or missing.
    pub data: Vec<Range<usize>>,
}

/// What is left of an element segment. A dropped one is empty.
pub(crate) enum Elements {
    /// The functions that the module lists.
    Listed,
    Evaluated(Vec<usize>),
}

impl Drop for InstanceState {
    fn drop(&mut self) {
        self.module.template().take_back(std::mem::take(&mut self.context));
    }
}

impl InstanceState {
    pub fn function_reference(&self, index: u32) -> usize {
        self.context.address() + self.module.layout().function_record(index) as usize
    }

    pub fn data_segment(&self, segment: u32) -> &[u8] {
        &self.module.wasm()[self.data.get(segment as usize).cloned().unwrap_or_default()]
    }

    /// `None` unless the segment has all of `range`.
    #[inline]
    pub fn element_segment(&self, segment: u32, range: Range<usize>) -> Option<impl Iterator<Item = usize>> {
        let (offsets, references) = match &self.elements[segment as usize] {
            Elements::Listed => (self.module.template().elements[segment as usize].get(range)?, &[][..]),
            Elements::Evaluated(references) => (&[][..], references.get(range)?),
        };
        let context = self.context.address();
        Some(offsets.iter().map(move |&offset| context + offset as usize).chain(references.iter().copied()))
    }

    pub fn export(&self, store: &StoreCore, name: &str) -> Option<Extern> {
        Some(self.resolve_export(store, self.module.export_named(name)?))
    }

    fn resolve_export(&self, store: &StoreCore, export: &Export) -> Extern {
        let index = export.index as usize;
        match export.kind {
            ExternKind::Func => Func(store.handle(self.function_reference(export.index))).into(),
            ExternKind::Table => Table(store.handle(self.tables[index])).into(),
            ExternKind::Tag => Tag(store.handle(self.tags[index])).into(),
            ExternKind::Memory if self.module.info().memories[index].is_shared() => {
                SharedMemoryHandle(store.handle(self.memories[index])).into()
            }
            ExternKind::Memory => Memory(store.handle(self.memories[index])).into(),
            ExternKind::Global => Global(store.handle(self.globals[index])).into(),
        }
    }
}

/// An instantiated module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instance(pub(crate) Handle);

impl Instance {
    /// Instantiates a module with its imports given in order, and runs its start function.
    /// A [`Linker`](crate::Linker) finds the imports by name.
    pub fn new(store: &mut impl AsStore, module: &Module, imports: &[Extern]) -> Result<Instance> {
        instantiate(store, module, &imports.iter().map(|&item| Given::Extern(item)).collect::<Vec<_>>())
    }

    /// The export of this name, if there is one.
    #[track_caller]
    pub fn get_export(&self, store: &impl AsStore, name: &str) -> Option<Extern> {
        let store = core(store);
        store.instances[store.expect(self.0)].export(store, name)
    }

    /// The export of this name, if there is one and it is a shared memory.
    #[track_caller]
    pub fn get_shared_memory(&self, store: &impl AsStore, name: &str) -> Option<SharedMemory> {
        self.get_export(store, name)?.into_shared_memory(store)
    }

    /// The exports with their names, in the module's order.
    #[track_caller]
    pub fn exports<'a, S: AsStore>(
        &self,
        store: &'a S,
    ) -> impl ExactSizeIterator<Item = (&'a str, Extern)> + use<'a, S> {
        let store = core(store);
        let state = &store.instances[store.expect(self.0)];
        state.module.info().exports.iter().map(|export| (&*export.name, state.resolve_export(store, export)))
    }

    /// The exported function of this name, checked against Rust types.
    pub fn get_typed_func<Params: WasmTyList, Results: WasmTyList>(
        &self,
        store: &impl AsStore,
        name: &str,
    ) -> Result<TypedFunc<Params, Results>> {
        core(store).resolve(self.0)?;
        let missing = || Error::Usage(format!("the module exports no function `{}`", printable(name)));
        self.get_func(store, name).ok_or_else(missing)?.typed(store)
    }
}
