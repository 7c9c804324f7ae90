//! The operations on memories, tables and segments that compiled code leaves to the runtime.

use crate::call::Activation;
use crate::context::Header;
use crate::store::StoreCore;
use laneway_wasm::ElementItems;
use laneway_wasm::layout::Libcall;
use std::ops::Range;

fn span(start: u32, length: u32) -> Option<Range<usize>> {
    Some(start as usize..(start as usize).checked_add(length as usize)?)
}

fn copy<V: Copy>(target: &mut [V], to: u32, source: &[V], from: u32, length: u32) -> Option<()> {
    target.get_mut(span(to, length)?)?.copy_from_slice(source.get(span(from, length)?)?);
    Some(())
}

/// Indices other than `instance` are the module's. An operation that gives `None` has changed nothing.
impl StoreCore {
    fn memory_grow(&mut self, instance: usize, memory: u32, pages: u32) -> Option<u32> {
        self.grow_memory(self.instances[instance].memories[memory as usize], pages).ok()
    }

    pub(crate) fn memory_init(
        &mut self,
        instance: usize,
        memory: u32,
        segment: u32,
        to: u32,
        from: u32,
        length: u32,
    ) -> Option<()> {
        let state = &self.instances[instance];
        let source = &state.module.wasm()[state.data.get(segment as usize).cloned().unwrap_or_default()];
        copy(self.memories[state.memories[memory as usize]].bytes_mut(), to, source, from, length)
    }

    pub(crate) fn data_drop(&mut self, instance: usize, segment: u32) {
        if let Some(bytes) = self.instances[instance].data.get_mut(segment as usize) {
            *bytes = 0..0;
        }
    }

    fn table_grow(&mut self, instance: usize, table: u32, reference: usize, count: u32) -> Option<u32> {
        self.tables[self.instances[instance].tables[table as usize]].grow(count, reference).ok()
    }

    fn table_fill(&mut self, instance: usize, table: u32, to: u32, reference: usize, length: u32) -> Option<()> {
        let elements = self.tables[self.instances[instance].tables[table as usize]].elements_mut();
        elements.get_mut(span(to, length)?)?.fill(reference);
        Some(())
    }

    fn table_copy(&mut self, instance: usize, target: u32, source: u32, to: u32, from: u32, length: u32) -> Option<()> {
        let tables = [target, source].map(|table| self.instances[instance].tables[table as usize]);
        if let Ok([target, source]) = self.tables.get_disjoint_mut(tables) {
            return copy(target.elements_mut(), to, source.elements_mut(), from, length);
        }
        let elements = self.tables[tables[0]].elements_mut();
        elements.get(span(to.max(from), length)?)?;
        elements.copy_within(span(from, length)?, to as usize);
        Some(())
    }

    pub(crate) fn table_init(
        &mut self,
        instance: usize,
        table: u32,
        segment: u32,
        to: u32,
        from: u32,
        length: u32,
    ) -> Option<()> {
        let state = &self.instances[instance];
        let target = self.tables[state.tables[table as usize]].elements_mut().get_mut(span(to, length)?)?;
        match &state.module.info().elements[segment as usize].items {
            _ if state.dropped_elements[segment as usize] => return (from == 0 && length == 0).then_some(()),
            ElementItems::Functions(_) => {
                let (context, offsets) = (state.context.address(), &state.module.template().elements[segment as usize]);
                let pairs = target.iter_mut().zip(offsets.get(span(from, length)?)?);
                pairs.for_each(|(element, &offset)| *element = context + offset as usize);
            }
            ElementItems::Expressions(items) => {
                let pairs = target.iter_mut().zip(items.get(span(from, length)?)?);
                pairs.for_each(|(element, item)| *element = state.evaluate(&self.globals, item) as usize);
            }
        }
        Some(())
    }

    pub(crate) fn elem_drop(&mut self, instance: usize, segment: u32) {
        self.instances[instance].dropped_elements[segment as usize] = true;
    }
}

/// The address of a C function that calls the store's method, and turns its outcome into what compiled code expects.
macro_rules! entry {
    ($method:ident($($argument:ident: $ty:ty),*) => $convert:expr) => {{
        unsafe extern "C" fn entry(context: &Header, $($argument: $ty),*) -> u32 {
            // SAFETY: only guests call this, and they run inside an activation that has the store to itself.
            let (activation, store) = unsafe { (&*Activation::current(), &mut *(*Activation::current()).store) };
            // SAFETY: this frame holds only references and integers.
            unsafe { activation.stop_if_out_of_time() };
            activation.as_host(|| $convert(store.$method(context.instance, $($argument),*)))
        }
        entry as *const () as usize
    }};
}

/// The address of a C function that does what the C library's does, unless time is up.
macro_rules! stoppable {
    ($function:ident($source:ty)) => {{
        unsafe extern "C" fn entry(target: *mut libc::c_void, source: $source, length: usize) {
            // SAFETY: only guests call this, inside an activation, and with ranges that they have checked.
            unsafe {
                (*Activation::current()).stop_if_out_of_time();
                libc::$function(target, source, length);
            }
        }
        entry as *const () as usize
    }};
}

pub(crate) fn address(libcall: Libcall, has_timeout: bool) -> usize {
    fn status(outcome: Option<()>) -> u32 {
        outcome.is_some().into()
    }
    fn size(outcome: Option<u32>) -> u32 {
        outcome.unwrap_or(u32::MAX)
    }
    fn nothing((): ()) -> u32 {
        0
    }
    match libcall {
        Libcall::Memmove if has_timeout => stoppable!(memmove(*const libc::c_void)),
        Libcall::Memset if has_timeout => stoppable!(memset(libc::c_int)),
        Libcall::Memmove => libc::memmove as *const () as usize,
        Libcall::Memset => libc::memset as *const () as usize,
        Libcall::MemoryGrow => entry!(memory_grow(memory: u32, pages: u32) => size),
        Libcall::MemoryInit => entry!(memory_init(memory: u32, segment: u32, to: u32, from: u32, n: u32) => status),
        Libcall::DataDrop => entry!(data_drop(segment: u32) => nothing),
        Libcall::TableGrow => entry!(table_grow(table: u32, reference: usize, count: u32) => size),
        Libcall::TableFill => entry!(table_fill(table: u32, to: u32, reference: usize, n: u32) => status),
        Libcall::TableCopy => entry!(table_copy(target: u32, source: u32, to: u32, from: u32, n: u32) => status),
        Libcall::TableInit => entry!(table_init(table: u32, segment: u32, to: u32, from: u32, n: u32) => status),
        Libcall::ElemDrop => entry!(elem_drop(segment: u32) => nothing),
    }
}
