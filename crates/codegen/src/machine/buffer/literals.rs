//! Pools of constants among the instructions, for targets whose loads reach only a short way from the code.
//!
//! A pool goes where control does not pass, if such a place comes in time. Otherwise the code jumps over it.

use super::{Buffer, Label, Position};

/// How far a literal may lie from the first load of its pool.
const REACH: usize = 1020;
/// No branch, and no run of instructions between two checks, is longer.
const MAX_STEP_BYTES: usize = 16;
/// A pool that has waited for less than this may wait for a later place, and share more literals.
const PATIENCE: usize = 128;

#[derive(Default)]
pub(super) struct Pool {
    entries: Vec<(u64, Label)>,
    first_load: Option<Position>,
}

impl Pool {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.first_load = None;
    }
}

impl Buffer {
    /// The label of eight bytes that a load appended next can reach.
    pub fn literal(&mut self, bits: u64) -> Label {
        self.place_literals(true);
        self.literals.first_load = self.literals.first_load.or(Some(self.position()));
        let known = self.literals.entries.iter().find(|entry| entry.0 == bits).map(|entry| entry.1);
        known.unwrap_or_else(|| {
            let label = self.new_label();
            self.literals.entries.push((bits, label));
            label
        })
    }

    /// Writes the pool here if it cannot wait or, where control does not fall through, if it has waited a while.
    #[inline]
    pub fn place_literals(&mut self, falls_through: bool) {
        self.place_literals_before(0, falls_through);
    }

    /// As [`Self::place_literals`], where the next chance is `bytes` away.
    #[inline]
    pub fn place_literals_before(&mut self, bytes: usize, falls_through: bool) {
        let Some(first) = self.literals.first_load else { return };
        let gaps = self.gaps.len() - first.gaps as usize;
        let distance = self.bytes.len() - first.bytes as usize + bytes + MAX_STEP_BYTES * gaps;
        if !falls_through && distance >= PATIENCE {
            self.write_literals();
        } else if distance + 8 * self.literals.entries.len() + 4 * MAX_STEP_BYTES > REACH {
            let after = self.new_label();
            self.literals.first_load = None;
            self.branch(None, after);
            self.write_literals();
            self.bind(after);
        }
    }

    pub(super) fn write_literals(&mut self) {
        for position in 0..self.literals.entries.len() {
            let (bits, label) = self.literals.entries[position];
            self.bind(label);
            self.bytes.extend(bits.to_le_bytes());
        }
        self.literals.clear();
    }
}
