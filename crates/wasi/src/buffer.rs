//! Standard streams that are held in memory.

use std::collections::VecDeque;
use std::io::{IoSlice, Read};

use crate::errno::{Errno, Result};

#[derive(Debug, Default)]
pub(crate) struct Buffer {
    pub bytes: VecDeque<u8>,
    /// The most that writing may fill it to.
    pub limit: usize,
}

impl Buffer {
    pub fn read(&mut self, target: &mut [u8]) -> Result<usize> {
        Ok(self.bytes.read(target)?)
    }

    /// Takes what fits, and then fails, as a full disk does.
    pub fn write(&mut self, sources: &[IoSlice<'_>]) -> Result<usize> {
        let before = self.bytes.len();
        // No more than the guest can be told of.
        let end = self.limit.min(before.saturating_add(u32::MAX as usize));
        for source in sources {
            self.bytes.extend(&source[..source.len().min(end - self.bytes.len())]);
        }
        match self.bytes.len() - before {
            0 if sources.iter().any(|source| !source.is_empty()) => Err(Errno::NoSpc),
            written => Ok(written),
        }
    }
}
