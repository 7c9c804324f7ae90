//! Reserved address space and its protection.

use std::io;
use std::ops::Range;

/// What may be done with a page. No page is both writable and executable.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    ReadWrite,
    ReadExecute,
}

/// Pages that start out inaccessible and zero.
pub(crate) struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    pub fn page_size() -> usize {
        // SAFETY: `sysconf` has no preconditions.
        unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }

    pub fn reserve(len: usize) -> io::Result<Mapping> {
        let len = len.max(1);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Mapping { start: start as usize, len })
    }

    /// Sets the access to the pages that overlap `offsets`, which starts on a page boundary.
    pub fn protect(&mut self, offsets: Range<usize>, access: Access) -> io::Result<()> {
        assert!(offsets.end <= self.len);
        // QEMU refuses an empty range.
        if offsets.is_empty() {
            return Ok(());
        }
        let protection = match access {
            Access::Read => libc::PROT_READ,
            Access::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
            Access::ReadExecute => libc::PROT_READ | libc::PROT_EXEC,
        };
        // SAFETY: the pages belong to this mapping, and `&mut self` excludes references into them.
        match unsafe { libc::mprotect((self.start + offsets.start) as *mut _, offsets.len(), protection) } {
            0 if matches!(access, Access::ReadExecute) => {
                super::cpu::flush_instructions(self.start + offsets.start..self.start + offsets.end)
            }
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Asks for huge pages wherever a whole one is accessible. A kernel without them refuses, which does no harm.
    pub fn prefer_huge_pages(&self) {
        // SAFETY: the advice changes neither the contents of the pages nor the access to them.
        unsafe { libc::madvise(self.start as *mut _, self.len, libc::MADV_HUGEPAGE) };
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start..self.start + self.len
    }

    pub fn start(&self) -> usize {
        self.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages were mapped by `reserve`, and whatever points into them is owned with this value.
        unsafe { libc::munmap(self.start as *mut _, self.len) };
    }
}
