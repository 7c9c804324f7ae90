//! The allocator's moves: copies, spills, reloads and constants. None changes the flags.

use crate::machine::code::Constant;
use crate::machine::emit::Emitter;
use crate::machine::registers::Class;
use crate::regalloc::{Location, Move};
use crate::target::aarch64::Aarch64;
use crate::target::aarch64::abi::{CONTEXT, FLOAT, GENERAL, SP, ZERO, number};
use crate::target::aarch64::encode::vector_immediate;
use crate::target::aarch64::table::*;
use crate::target::neon::Immediate;

/// Turning a distance in bytes this far to the right gives one in words, from bit 5 on.
const TO_LITERAL_FIELD: u8 = 32 - 3;

fn slot_load(class: Class) -> u32 {
    match class {
        GENERAL => LDR_X,
        FLOAT => LDR_X | TO_VECTOR,
        _ => LDR_Q,
    }
}

impl Emitter<'_, Aarch64> {
    pub(super) fn put_move(&mut self, class: Class, to: u32, from: u32) {
        match class {
            _ if to == from => {}
            GENERAL => self.put(ORR | X | from << 16 | ZERO << 5 | to),
            _ => self.put(VORR | from << 16 | from << 5 | to),
        }
    }

    fn put_data(&mut self, to: u32, bytes: &[u8]) {
        let halves = bytes.as_chunks().0;
        let (low, high) = (u64::from_le_bytes(halves[0]), halves.get(1).map(|&half| u64::from_le_bytes(half)));
        let needs_high = high.is_some_and(|high| high != 0);
        match Immediate::to_move(low).map(vector_immediate) {
            Some(bits) if high == Some(low) => self.put(bits | Q | to),
            Some(bits) if !needs_high => self.put(bits | to),
            _ => {
                let label = self.buffer.literal(if needs_high { bytes } else { &halves[0] });
                let load = if needs_high { LDR_Q_LITERAL } else { LDR_D_LITERAL };
                self.buffer.distance_word(load | to, label, TO_LITERAL_FIELD);
            }
        }
    }

    pub(in crate::target::aarch64) fn emit_copy(&mut self, Move { from, to, class }: Move) {
        let (offset, load) = (|slot| self.allocation.slots[slot].offset, slot_load(class));
        self.buffer.place_literals(true);
        match (from, to) {
            (Location::Reg(from), Location::Reg(to)) => self.put_move(class, number(to), number(from)),
            (Location::Reg(from), Location::Slot(slot)) => {
                self.put_access(load & !LOADS, number(from), SP, offset(slot))
            }
            (Location::Slot(slot), Location::Reg(to)) => self.put_access(load, number(to), SP, offset(slot)),
            (Location::Constant(vreg), Location::Reg(to)) => match self.code.constant(vreg) {
                Some(Constant::Int(bits)) => self.put_int(number(to), bits),
                Some(Constant::Data(bytes)) => self.put_data(number(to), bytes.of(&self.code.data)),
                _ => self.put_move(GENERAL, number(to), CONTEXT),
            },
            _ => unreachable!("a move has a register on one side"),
        }
        if let Location::Reg(reg) = to {
            self.peephole.note_write(reg);
        }
    }
}
