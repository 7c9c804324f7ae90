//! Checked access to a guest's linear memory.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use smallvec::SmallVec;

use crate::errno::{Errno, Result};

/// Linux's `IOV_MAX`. Buffers past it are left for the guest's next call, as after any short transfer.
const MAX_BUFFERS: usize = 1024;
/// Linux's `PATH_MAX`, which counts a closing zero.
const PATH_MAX: u32 = 4096;

pub(crate) struct GuestMemory<'a>(pub &'a mut [u8]);

/// A place for an `N`-byte result. It is checked before a call has any effect, so a bad pointer loses nothing.
pub(crate) struct Slot<const N: usize>(usize);

impl GuestMemory<'_> {
    /// The bytes of `count` items of `size` bytes each.
    pub fn array(&self, address: u32, count: u32, size: u32) -> Result<Range<usize>> {
        let end = u64::from(address) + u64::from(count) * u64::from(size);
        if end <= self.0.len() as u64 { Ok(address as usize..end as usize) } else { Err(Errno::Fault) }
    }

    pub fn bytes_mut(&mut self, address: u32, len: u32) -> Result<&mut [u8]> {
        let range = self.array(address, len, 1)?;
        Ok(&mut self.0[range])
    }

    pub fn path(&self, address: u32, len: u32) -> Result<&Path> {
        let bytes = &self.0[self.array(address, len, 1)?];
        if len < PATH_MAX { Ok(Path::new(OsStr::from_bytes(bytes))) } else { Err(Errno::NameTooLong) }
    }

    /// The non-empty buffers of an array of `iovec`s.
    pub fn buffers(&self, address: u32, count: u32) -> Result<SmallVec<[Range<usize>; 4]>> {
        let (iovecs, _) = self.0[self.array(address, count, 8)?].as_chunks();
        let iovecs =
            iovecs.iter().map(|&iovec| u64::from_le_bytes(iovec)).map(|both| (both as u32, (both >> 32) as u32));
        iovecs.filter(|&(_, len)| len != 0).take(MAX_BUFFERS).map(|(start, len)| self.array(start, len, 1)).collect()
    }

    pub fn slot<const N: usize>(&self, address: u32) -> Result<Slot<N>> {
        Ok(Slot(self.array(address, 1, N as u32)?.start))
    }

    pub fn fill<const N: usize>(&mut self, slot: Slot<N>, bytes: [u8; N]) {
        self.0[slot.0..][..N].copy_from_slice(&bytes);
    }

    pub fn write<const N: usize>(&mut self, address: u32, bytes: [u8; N]) -> Result {
        self.fill(self.slot(address)?, bytes);
        Ok(())
    }
}

/// Copies as much of `bytes` as fits, and returns how much that was.
pub(crate) fn copy_truncated(bytes: &[u8], into: &mut [u8]) -> usize {
    let len = bytes.len().min(into.len());
    into[..len].copy_from_slice(&bytes[..len]);
    len
}
