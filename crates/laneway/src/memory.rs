//! Linear memories, bounds-checked by guard pages.

use crate::context::SharedBytes;
use crate::os::{Access, Mapping};
use crate::store::{Handle, StoreCore, append, core, core_mut, inner_mut};
use crate::{AsStore, Error, MemoryType, Result};
use laneway_wasm::PAGE_SIZE;
use std::ops::Range;

const MAX_PAGES: u32 = 1 << 16;

/// Covers any 32-bit index plus any 32-bit offset plus the widest access.
const RESERVATION: usize = (2 << 32) + PAGE_SIZE as usize;

/// A memory's pages. They never move.
pub(crate) struct LinearMemory {
    mapping: Mapping,
    pages: u32,
    maximum: Option<u32>,
    /// The size in bytes, for compiled code.
    size: SharedBytes,
}

impl LinearMemory {
    pub fn new(ty: MemoryType) -> Result<Self> {
        if ty.maximum().is_some_and(|maximum| maximum > MAX_PAGES) {
            return Err(Error::Usage(format!("a memory's maximum cannot exceed {MAX_PAGES} pages")));
        }
        let mapping = Mapping::reserve(RESERVATION).map_err(Error::cannot("reserve address space for a memory"))?;
        let mut memory = LinearMemory { mapping, pages: 0, maximum: ty.maximum(), size: SharedBytes::holding(0u64) };
        memory.mapping.prefer_huge_pages();
        memory.grow(ty.minimum())?;
        Ok(memory)
    }

    /// Adds zeroed pages and gives the number there were.
    pub fn grow(&mut self, added: u32) -> Result<u32> {
        let limit = self.maximum.unwrap_or(MAX_PAGES);
        let Some(pages) = self.pages.checked_add(added).filter(|&pages| pages <= limit) else {
            return Err(Error::Resource(format!("the memory cannot have more than {limit} pages")));
        };
        let size = u64::from(pages) * PAGE_SIZE;
        self.mapping.protect(self.len()..size as usize, Access::ReadWrite).map_err(Error::cannot("grow a memory"))?;
        self.size.write(0, size);
        Ok(std::mem::replace(&mut self.pages, pages))
    }

    fn len(&self) -> usize {
        self.pages as usize * PAGE_SIZE as usize
    }

    pub fn ty(&self) -> MemoryType {
        MemoryType::new(self.pages, self.maximum)
    }

    pub fn reservation(&self) -> Range<usize> {
        self.mapping.addresses()
    }

    pub fn size_address(&self) -> usize {
        self.size.address()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these pages are readable, and a guest that writes them needs the store mutably.
        unsafe { std::slice::from_raw_parts(self.mapping.start() as *const u8, self.len()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: these pages are writable, and no guest runs while the store is borrowed.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.start() as *mut u8, self.len()) }
    }
}

/// A linear memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Memory(pub(crate) Handle);

impl Memory {
    pub fn new(store: &mut impl AsStore, ty: MemoryType) -> Result<Memory> {
        let store = core_mut(store);
        let index = append(&mut store.memories, LinearMemory::new(ty)?);
        Ok(Memory(store.handle(index)))
    }

    #[track_caller]
    fn state<'a>(&self, store: &'a StoreCore) -> &'a LinearMemory {
        &store.memories[store.expect(self.0)]
    }

    /// The memory's type, with its current size as the minimum.
    #[track_caller]
    pub fn ty(&self, store: &impl AsStore) -> MemoryType {
        self.state(core(store)).ty()
    }

    /// The size in pages of 64 KiB.
    #[track_caller]
    pub fn size(&self, store: &impl AsStore) -> u32 {
        self.state(core(store)).pages
    }

    #[track_caller]
    pub fn data<'a>(&self, store: &'a impl AsStore) -> &'a [u8] {
        self.state(core(store)).bytes()
    }

    #[track_caller]
    pub fn data_mut<'a>(&self, store: &'a mut impl AsStore) -> &'a mut [u8] {
        self.data_and_store_mut(store).0
    }

    /// The memory's bytes and the embedder's data, borrowed together.
    #[track_caller]
    pub fn data_and_store_mut<'a, S: AsStore>(&self, store: &'a mut S) -> (&'a mut [u8], &'a mut S::Data) {
        let store = inner_mut(store);
        let index = store.core.expect(self.0);
        (store.core.memories[index].bytes_mut(), &mut store.data)
    }

    /// Adds `pages` zeroed pages and gives the earlier size in pages.
    pub fn grow(&self, store: &mut impl AsStore, pages: u32) -> Result<u32> {
        let store = core_mut(store);
        let index = store.resolve(self.0)?;
        store.memories[index].grow(pages)
    }
}
