//! The memory that compiled code shares with the runtime. `laneway_wasm::layout` describes it from the other side.

use crate::reservation::Reservation;
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

/// The start of every context, an instance's or a host function's.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub memory_base: usize,
    pub overflow_area: usize,
    /// The index in the store of the instance that the context belongs to, or `NO_INSTANCE`.
    pub instance: usize,
    #[cfg(target_pointer_width = "32")]
    pub memory_bias: usize,
}

impl Header {
    /// For a context whose memory 0 lies in `memory`, if it has one.
    pub fn new(memory: Option<&Reservation>, overflow_area: usize, instance: usize) -> Header {
        let (base, bias) = memory.map_or((0, 0), |memory| (memory.base(), memory.bias()));
        Header {
            memory_base: base.wrapping_sub(bias),
            overflow_area,
            instance,
            #[cfg(target_pointer_width = "32")]
            memory_bias: bias,
        }
    }
}

pub(crate) const NO_INSTANCE: usize = usize::MAX;

/// What a function reference points to.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct FuncRecord {
    pub code: usize,
    pub context: usize,
    pub signature: u32,
}

/// Where compiled code finds the elements of a table that may grow.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct TableRecord {
    pub base: usize,
    pub length: u32,
}

/// 16-byte aligned bytes at a fixed address, which compiled code reads and writes.
#[derive(Default)]
pub(crate) struct SharedBytes(Vec<MaybeUninit<UnsafeCell<Aligned>>>);

#[repr(C, align(16))]
struct Aligned(u128);

impl SharedBytes {
    pub fn new(size: usize) -> Self {
        SharedBytes((0..size.div_ceil(16)).map(|_| MaybeUninit::zeroed()).collect())
    }

    /// # Safety
    /// No byte is read before it is written.
    pub unsafe fn unwritten(size: usize) -> Self {
        SharedBytes(Box::new_uninit_slice(size.div_ceil(16)).into_vec())
    }

    pub fn holding<V: Copy>(value: V) -> Self {
        let bytes = SharedBytes::new(size_of::<V>());
        bytes.write(0, value);
        bytes
    }

    #[inline]
    pub fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline]
    pub fn write<V: Copy>(&self, offset: u32, value: V) {
        assert!(offset as usize + size_of::<V>() <= size_of_val(&*self.0));
        // SAFETY: the bytes are in bounds and inside `UnsafeCell`s, and no reference to them is ever handed out.
        unsafe { ((self.address() + offset as usize) as *mut V).write_unaligned(value) }
    }

    /// Writes an array that starts at `offset`.
    #[inline]
    pub fn write_all<V: Copy>(&self, offset: u32, values: impl ExactSizeIterator<Item = V>) {
        let (start, count) = ((self.address() + offset as usize) as *mut V, values.len());
        assert!(offset as usize + count * size_of::<V>() <= size_of_val(&*self.0));
        // SAFETY: as in `write`.
        values.take(count).enumerate().for_each(|(index, value)| unsafe { start.add(index).write_unaligned(value) });
    }

    /// Reads the 16 bytes at `16 * index`.
    #[inline]
    pub fn cell(&self, index: usize) -> u128 {
        // SAFETY: the cell has been written, and nothing writes it meanwhile, since the type is not `Sync`.
        unsafe { (*self.0[index].assume_init_ref().get()).0 }
    }
}
