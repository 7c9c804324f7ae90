//! Tables of references.

use crate::config::Limits;
use crate::context::{SharedBytes, TableRecord};
use crate::store::{Handle, append, core, core_mut};
use crate::{AsStore, Error, RefType, Result, TableType, TrapCode, Val};

/// The limit that the WebAssembly JavaScript interface sets.
const MAX_ELEMENTS: u32 = 10_000_000;

/// A table's elements. They move only when the table grows.
pub(crate) struct TableState {
    elements: Vec<usize>,
    element_type: RefType,
    maximum: Option<u32>,
    /// The most elements that it may have.
    limit: u32,
    record: SharedBytes,
}

impl TableState {
    pub fn new(ty: TableType, initial: usize, limits: &Limits) -> Result<Self> {
        let limit = ty.maximum().unwrap_or(MAX_ELEMENTS).min(MAX_ELEMENTS).min(limits.table_elements);
        let record = SharedBytes::new(size_of::<TableRecord>());
        let mut table =
            TableState { elements: Vec::new(), element_type: ty.element(), maximum: ty.maximum(), limit, record };
        table.grow(ty.minimum(), initial)?;
        Ok(table)
    }

    /// Adds elements and gives the number there were.
    pub fn grow(&mut self, added: u32, initial: usize) -> Result<u32> {
        let before = self.elements.len() as u32;
        let limit = self.limit;
        let Some(length) = before.checked_add(added).filter(|&length| length <= limit) else {
            return Err(Error::Resource(format!("the table cannot have more than {limit} elements")));
        };
        let reserved = self.elements.try_reserve(added as usize);
        reserved.map_err(|cause| Error::Resource(format!("cannot grow a table: {cause}")))?;
        match initial {
            // A constant makes this a `memset`.
            0 => self.elements.resize(length as usize, 0),
            _ => self.elements.extend(std::iter::repeat_n(initial, added as usize)),
        }
        let base = self.base();
        self.record.write(0, TableRecord { base, length });
        Ok(before)
    }

    pub fn ty(&self) -> TableType {
        TableType::new(self.element_type, self.elements.len() as u32, self.maximum)
    }

    pub fn base(&mut self) -> usize {
        self.elements.as_mut_ptr() as usize
    }

    pub fn record_address(&self) -> usize {
        self.record.address()
    }

    pub fn elements_mut(&mut self) -> &mut [usize] {
        &mut self.elements
    }
}

/// A table of references.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Table(pub(crate) Handle);

impl Table {
    /// A table whose elements all start as `initial`. A table holds at most ten million elements.
    pub fn new(store: &mut impl AsStore, ty: TableType, initial: Val) -> Result<Table> {
        let store = core_mut(store);
        let table = TableState::new(ty, initial.to_bits(store, ty.element().into())? as usize, &store.engine.limits)?;
        let index = append(&mut store.tables, table);
        Ok(Table(store.handle(index)))
    }

    /// The table's type, with its current length as the minimum.
    #[track_caller]
    pub fn ty(&self, store: &impl AsStore) -> TableType {
        let store = core(store);
        store.tables[store.expect(self.0)].ty()
    }

    /// The number of elements.
    #[track_caller]
    pub fn size(&self, store: &impl AsStore) -> u32 {
        self.ty(store).minimum()
    }

    /// The element at `index`, if that is in bounds.
    #[track_caller]
    pub fn get(&self, store: &impl AsStore, index: u32) -> Option<Val> {
        let store = core(store);
        let table = &store.tables[store.expect(self.0)];
        Some(Val::from_bits(store, table.element_type.into(), *table.elements.get(index as usize)? as u128))
    }

    /// Replaces the element at `index`. Out of bounds, gives the trap that a guest would get.
    pub fn set(&self, store: &mut impl AsStore, index: u32, value: Val) -> Result<()> {
        let (table, reference) = self.with_element(store, value)?;
        *table.elements.get_mut(index as usize).ok_or(TrapCode::TableOutOfBounds)? = reference;
        Ok(())
    }

    /// Adds `count` copies of `initial` and gives the earlier length.
    pub fn grow(&self, store: &mut impl AsStore, count: u32, initial: Val) -> Result<u32> {
        let (table, reference) = self.with_element(store, initial)?;
        table.grow(count, reference)
    }

    fn with_element<'a>(&self, store: &'a mut impl AsStore, value: Val) -> Result<(&'a mut TableState, usize)> {
        let store = core_mut(store);
        let index = store.resolve(self.0)?;
        let reference = value.to_bits(store, store.tables[index].element_type.into())?;
        Ok((&mut store.tables[index], reference as usize))
    }
}
