//! Instantiation, in the specification's order: check imports, allocate, copy segments, run the start function.

use crate::context::{FuncRecord, SharedBytes};
use crate::global::GlobalCell;
use crate::instance::InstanceState;
use crate::memory::LinearMemory;
use crate::store::{StoreCore, append, core, core_mut};
use crate::table::TableState;
use crate::{AsStore, Error, Extern, ExternType, Func, Instance, LinkError, Module, Result, TrapCode, host, libcalls};
use laneway_wasm::layout::{Libcall, global_is_indirect};
use laneway_wasm::{ConstExpr, ElementItems, Import, SegmentMode};

pub(crate) fn instantiate(store: &mut impl AsStore, module: &Module, imports: &[Extern]) -> Result<Instance> {
    module.check_runnable()?;
    check_imports(store, module, imports)?;
    // From here the instance stays in the store even if a later step traps, since tables may refer to its functions.
    let index = allocate(core_mut(store), module, imports)?;
    copy_active_elements(core_mut(store), module, index)?;
    initialise_memories(core_mut(store), module, index)?;
    if let Some(start) = module.info().start {
        let record = core(store).instances[index].function_reference(start);
        Func(core(store).handle(record)).call(store, &[], &mut [])?;
    }
    Ok(Instance(core(store).handle(index)))
}

pub(crate) fn link_error(module: &Module, import: &Import, found: Option<ExternType>) -> Error {
    let expected = module.info().extern_type(import.kind, import.index);
    Error::Link(Box::new(LinkError {
        module: import.module.to_string(),
        name: import.name.to_string(),
        expected,
        found,
    }))
}

fn check_imports(store: &impl AsStore, module: &Module, imports: &[Extern]) -> Result<()> {
    let info = module.info();
    if imports.len() > info.imports.len() {
        let (wanted, given) = (info.imports.len(), imports.len());
        return Err(Error::Usage(format!("the module has {wanted} imports, but {given} were given")));
    }
    for (position, import) in info.imports.iter().enumerate() {
        let given = imports.get(position).ok_or_else(|| link_error(module, import, None))?;
        core(store).resolve(given.handle())?;
        let found = given.ty(store);
        if !found.matches(&info.extern_type(import.kind, import.index)) {
            return Err(link_error(module, import, Some(found)));
        }
    }
    Ok(())
}

/// Adds the instance, with all that it defines, to the store and gives its index.
fn allocate(store: &mut StoreCore, module: &Module, imports: &[Extern]) -> Result<usize> {
    let (info, layout) = (module.info(), module.layout());
    let index = store.instances.len();
    let mut state = InstanceState {
        module: module.clone(),
        context: SharedBytes::new(layout.size() as usize),
        tables: Vec::new(),
        memories: Vec::new(),
        globals: Vec::new(),
        elements: Vec::new(),
        data: info.data.iter().map(|segment| segment.bytes.clone()).collect(),
    };
    for (import, given) in info.imports.iter().zip(imports) {
        match *given {
            Extern::Func(func) => {
                let record = host::record_for_import(store, func, index)?;
                state.context.write(layout.function_record(import.index), record);
            }
            Extern::Table(table) => state.tables.push(store.resolve(table.0)?),
            Extern::Memory(memory) => state.memories.push(store.resolve(memory.0)?),
            Extern::Global(global) => state.globals.push(store.resolve(global.0)?),
        }
    }

    let tables = info.tables[state.tables.len()..].iter().map(|&ty| TableState::new(ty, 0, store.engine.limits()));
    let memories = info.memories[state.memories.len()..].iter().map(|&ty| LinearMemory::new(ty, store.engine.limits()));
    let (tables, memories) = (tables.collect::<Result<Vec<_>>>()?, memories.collect::<Result<Vec<_>>>()?);
    // Nothing below can fail, so nothing in the store is left pointing into a context that is not.
    state.tables.extend(tables.into_iter().map(|table| append(&mut store.tables, table)));
    state.memories.extend(memories.into_iter().map(|memory| append(&mut store.memories, memory)));
    define_globals(store, &mut state);
    fill_context(store, &state, index);
    state.elements = info.elements.iter().map(|segment| references(store, &state, &segment.items)).collect();
    store.instances.push(state);
    Ok(index)
}

fn define_globals(store: &mut StoreCore, state: &mut InstanceState) {
    let module = state.module.clone();
    let (info, layout) = (module.info(), module.layout());
    for (index, &ty) in (0..).zip(&info.globals) {
        let offset = layout.global(index);
        if global_is_indirect(info, index) {
            state.context.write(offset, store.globals[state.globals[index as usize]].address());
            continue;
        }
        // SAFETY: the layout has a cell for this type there, and the context goes into the same store.
        let mut cell = unsafe { GlobalCell::at(state.context.address() + offset as usize, ty) };
        match index.checked_sub(info.imported_globals()) {
            None => cell.set_bits(store.globals[state.globals[index as usize]].bits()),
            Some(defined) => {
                cell.set_bits(evaluate(store, state, &info.global_values[defined as usize]));
                state.globals.push(append(&mut store.globals, cell));
            }
        }
    }
}

fn fill_context(store: &mut StoreCore, state: &InstanceState, instance: usize) {
    let (info, layout, context) = (state.module.info(), state.module.layout(), &state.context);
    store.publish_memories(state, instance);
    for (index, &table) in (0..).zip(&state.tables) {
        context.write(layout.table_first_base(index), store.tables[table].base());
        context.write(layout.table_record_address(index), store.tables[table].record_address());
    }
    for libcall in Libcall::ALL {
        context.write(layout.libcall(libcall), libcalls::address(libcall, store.engine.limits().timeout.is_some()));
    }
    let signatures: Vec<u32> = info.types.iter().map(|ty| store.signatures.intern(ty)).collect();
    for (index, &signature) in (0..).zip(&signatures) {
        context.write(layout.signature(index), signature);
    }
    for (index, code) in (info.imported_functions()..).zip(state.module.code().function_addresses()) {
        let signature = signatures[info.functions[index as usize] as usize];
        context.write(layout.function_record(index), FuncRecord { code, context: context.address(), signature });
    }
}

fn evaluate(store: &StoreCore, state: &InstanceState, expr: &ConstExpr) -> u128 {
    let global = |index: u32| Some(store.globals[*state.globals.get(index as usize)?].bits());
    let function = |index| Some(state.function_reference(index) as u128);
    expr.evaluate(global, function).expect("a valid expression uses only earlier globals")
}

fn references(store: &StoreCore, state: &InstanceState, items: &ElementItems) -> Vec<usize> {
    match items {
        ElementItems::Functions(functions) => functions.iter().map(|&index| state.function_reference(index)).collect(),
        ElementItems::Expressions(exprs) => exprs.iter().map(|expr| evaluate(store, state, expr) as usize).collect(),
    }
}

/// Segments before one that is out of bounds keep their effect.
fn copy_active_elements(store: &mut StoreCore, module: &Module, instance: usize) -> Result<()> {
    for (index, segment) in (0..).zip(&module.info().elements) {
        if let SegmentMode::Active { target, offset } = &segment.mode {
            let state = &store.instances[instance];
            let (to, length) = (evaluate(store, state, offset) as u32, state.elements[index as usize].len() as u32);
            store.table_init(instance, *target, index, to, 0, length).ok_or(TrapCode::TableOutOfBounds)?;
        }
        if !matches!(segment.mode, SegmentMode::Passive) {
            store.elem_drop(instance, index);
        }
    }
    Ok(())
}

fn initialise_memories(store: &mut StoreCore, module: &Module, instance: usize) -> Result<()> {
    if let Some(image) = module.image_for_new_instance() {
        let state = &mut store.instances[instance];
        state.data = Vec::new();
        return image.map_into(store.memories[state.memories[0]].bytes_mut());
    }
    for (index, segment) in (0..).zip(&module.info().data) {
        if let SegmentMode::Active { target, offset } = &segment.mode {
            let (to, length) = (evaluate(store, &store.instances[instance], offset) as u32, segment.bytes.len() as u32);
            store.memory_init(instance, *target, index, to, 0, length).ok_or(TrapCode::MemoryOutOfBounds)?;
            store.data_drop(instance, index);
        }
    }
    Ok(())
}
