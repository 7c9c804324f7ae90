//! The stack on which guests, and the host functions they call, run. Each thread keeps one between calls.

use super::signals::{self, SignalStack};
use super::{Access, Mapping};
use std::cell::{Cell, OnceCell};
use std::io;
use std::ops::Range;

/// The stack that a host function is sure to have. A call to one first touches the stack this far down.
pub(super) const HOST_RESERVE: usize = 512 << 10;

/// Larger than any probe's reach, so that no probe jumps over it.
const GUARD: usize = HOST_RESERVE + (64 << 10);
const _: () = assert!(GUARD > laneway_codegen::abi::NATIVE_STACK_BYTES as usize);

thread_local! {
    static SPARE: Cell<Option<GuestStack>> = const { Cell::new(None) };
    static SIGNAL_STACK: OnceCell<SignalStack> = const { OnceCell::new() };
}

/// A stack with a guard below it.
pub(crate) struct GuestStack {
    mapping: Mapping,
    size: usize,
}

impl GuestStack {
    /// A stack of `size` bytes for guests and a reserve for the host. Also readies this thread to catch traps.
    #[inline]
    pub fn take(size: usize) -> io::Result<GuestStack> {
        match SPARE.take() {
            Some(stack) if stack.size == size => Ok(stack),
            _ => GuestStack::new(size),
        }
    }

    /// Keeps the stack for this thread's next call.
    #[inline]
    pub fn put_back(self) {
        SPARE.set(Some(self));
    }

    #[cold]
    fn new(size: usize) -> io::Result<GuestStack> {
        signals::install_handlers();
        SIGNAL_STACK.with(|installed| {
            if installed.get().is_none() {
                let stack = SignalStack::install()?;
                installed.get_or_init(|| stack);
            }
            io::Result::Ok(())
        })?;
        let len = GUARD + HOST_RESERVE + size.next_multiple_of(Mapping::page_size());
        let mut mapping = Mapping::reserve(len)?;
        mapping.protect(GUARD..len, Access::ReadWrite)?;
        Ok(GuestStack { mapping, size })
    }

    /// The addresses of the stack and its guard.
    pub fn addresses(&self) -> Range<usize> {
        self.mapping.addresses()
    }
}
