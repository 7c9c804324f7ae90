//! Remembers the scalars that the current block has made of bytes.

use rustc_hash::FxHashMap;

use super::bytes::{Byte, is_run};
use crate::ir::Value;

/// Clearing a map costs as much as its capacity, so small blocks must not inherit a huge one's.
const KEPT_CAPACITY: usize = 200;

#[derive(Default)]
pub(super) struct Gathered {
    /// Neighbouring bytes of one scalar, which most are: the first, and their number.
    runs: FxHashMap<(Byte, u8), Value>,
    /// The sources, then the indices, then their number.
    others: FxHashMap<([u64; 5], u8), Value>,
}

fn pack(bytes: &[Byte]) -> ([u64; 5], u8) {
    let mut words = [0; 5];
    for (position, byte) in bytes.iter().enumerate() {
        words[position / 2] |= (byte.source.index() as u64) << (32 * (position % 2));
        words[4] |= u64::from(byte.index) << (8 * position);
    }
    (words, bytes.len() as u8)
}

impl Gathered {
    pub fn clear(&mut self) {
        self.runs.clear();
        self.runs.shrink_to(KEPT_CAPACITY);
        self.others.clear();
        self.others.shrink_to(KEPT_CAPACITY);
    }

    pub fn get(&self, bytes: &[Byte]) -> Option<Value> {
        if is_run(bytes) { self.runs.get(&(bytes[0], bytes.len() as u8)) } else { self.others.get(&pack(bytes)) }
            .copied()
    }

    /// An earlier scalar of the same bytes stays.
    pub fn note(&mut self, bytes: &[Byte], value: Value) {
        if is_run(bytes) {
            self.runs.entry((bytes[0], bytes.len() as u8)).or_insert(value);
        } else {
            self.others.entry(pack(bytes)).or_insert(value);
        }
    }
}
