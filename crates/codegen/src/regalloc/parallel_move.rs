//! Orders moves that are meant to happen at once, so that none overwrites what another has yet to read.

use super::{Allocation, Location, Move, Slot};
use crate::machine::registers::{Class, RegSet, Registers};

/// A unit or a slot.
#[derive(Clone, Copy)]
struct Cell {
    /// How many unfinished moves read it.
    readers: u32,
    /// The unfinished move that writes it.
    writer: u32,
}

const IDLE: Cell = Cell { readers: 0, writer: u32::MAX };

#[derive(Default)]
pub(super) struct Sequencer {
    /// `None` once made.
    pending: Vec<Option<Move>>,
    /// The units, then the slots. All idle between uses.
    cells: Vec<Cell>,
    ready: Vec<u32>,
    /// The function's slots for breaking cycles, and whether the current moves have taken each.
    scratch: Vec<(Slot, bool)>,
    /// Units that hold their final value.
    settled: RegSet,
}

fn cells(location: Location, class: Class, registers: &Registers) -> std::ops::Range<usize> {
    match location {
        Location::Reg(reg) => reg.index()..reg.index() + usize::from(registers.class(class).width),
        Location::Slot(slot) => RegSet::UNITS + slot.index()..RegSet::UNITS + slot.index() + 1,
        Location::Constant(_) => 0..0,
    }
}

impl Sequencer {
    /// Starts on a new function.
    pub fn reset(&mut self) {
        self.scratch.clear();
    }

    pub fn begin(&mut self) {
        self.pending.clear();
    }

    #[inline]
    pub fn add(&mut self, step: Move) {
        self.pending.push(Some(step));
    }

    /// Emits the moves added since [`Self::begin`]. The units in `kept` hold values that must stay.
    pub fn finish(&mut self, kept: RegSet, registers: &Registers, out: &mut Allocation, mut emit: impl FnMut(Move)) {
        self.settled = kept;
        self.grow(out);
        for index in 0..self.pending.len() {
            let Some(step) = self.pending[index] else { continue };
            if step.from == step.to {
                self.settled |= step.to.units(registers.class(step.class));
                self.pending[index] = None;
                continue;
            }
            cells(step.from, step.class, registers).for_each(|cell| self.cells[cell].readers += 1);
            cells(step.to, step.class, registers).for_each(|cell| self.cells[cell].writer = index as u32);
            self.ready.push(index as u32);
        }
        // Taken from the end, so in the order given: stores come first, and free their registers.
        self.ready.reverse();

        let mut first_unfinished = 0;
        loop {
            while let Some(index) = self.ready.pop() {
                let Some(step) = self.pending[index as usize] else { continue };
                if cells(step.to, step.class, registers).all(|cell| self.cells[cell].readers == 0) {
                    self.make(step, registers, out, &mut emit);
                    self.pending[index as usize] = None;
                    self.settled |= step.to.units(registers.class(step.class));
                    cells(step.to, step.class, registers).for_each(|cell| self.cells[cell].writer = u32::MAX);
                    self.stop_reading(step, registers);
                }
            }
            // What remains is cycles. Setting aside a source that some move waits to overwrite opens one.
            let blocks_another =
                |step: Move| cells(step.from, step.class, registers).any(|c| self.cells[c].writer != u32::MAX);
            while self.pending.get(first_unfinished).is_some_and(|step| !step.is_some_and(blocks_another)) {
                first_unfinished += 1;
            }
            let Some(&Some(step)) = self.pending.get(first_unfinished) else { break };
            let aside = match self.spare(step.class, true, registers).first() {
                Some(reg) => Location::Reg(reg),
                None => Location::Slot(self.take_scratch(registers.class(step.class).bytes, out)),
            };
            self.make(Move { to: aside, ..step }, registers, out, &mut emit);
            cells(aside, step.class, registers).for_each(|cell| self.cells[cell].readers += 1);
            self.pending[first_unfinished] = Some(Move { from: aside, ..step });
            self.stop_reading(step, registers);
        }
        self.scratch.iter_mut().for_each(|(_, taken)| *taken = false);
    }

    fn grow(&mut self, out: &Allocation) {
        self.cells.resize(self.cells.len().max(RegSet::UNITS + out.slots.len()), IDLE);
    }

    fn stop_reading(&mut self, step: Move, registers: &Registers) {
        for cell in cells(step.from, step.class, registers) {
            let Cell { readers, writer } = &mut self.cells[cell];
            *readers -= 1;
            if *readers == 0 && *writer != u32::MAX {
                self.ready.push(*writer);
            }
        }
    }

    /// The registers that hold nothing now; with `for_long`, only those that no move is going to write either.
    fn spare(&self, class: Class, for_long: bool, registers: &Registers) -> RegSet {
        let mut busy = self.settled | registers.callee_saved;
        for (unit, cell) in self.cells[..RegSet::UNITS].iter().enumerate() {
            busy.0 |= u128::from(cell.readers > 0 || for_long && cell.writer != u32::MAX) << unit;
        }
        registers.class(class).free(busy)
    }

    fn take_scratch(&mut self, bytes: u8, out: &mut Allocation) -> Slot {
        let unused = self.scratch.iter().position(|&(slot, taken)| !taken && out.slots[slot].bytes == bytes);
        let position = unused.unwrap_or_else(|| {
            self.scratch.push((out.new_slot(bytes), false));
            self.scratch.len() - 1
        });
        self.grow(out);
        self.scratch[position].1 = true;
        self.scratch[position].0
    }

    /// Emits one move, through a register if neither side is one.
    fn make(&mut self, step: Move, registers: &Registers, out: &mut Allocation, emit: &mut impl FnMut(Move)) {
        let class = registers.class(step.class);
        if matches!(step.from, Location::Reg(_)) || matches!(step.to, Location::Reg(_)) {
            out.written |= step.to.units(class);
            return emit(step);
        }
        let through = |reg| [Move { to: Location::Reg(reg), ..step }, Move { from: Location::Reg(reg), ..step }];
        if let Some(reg) = self.spare(step.class, false, registers).first() {
            return through(reg).into_iter().for_each(emit);
        }
        // Borrow a register. Its holder is unknown, so keep as much of it as any class has.
        let classes = (0..).map(Class).zip(&registers.classes).filter(|(_, other)| other.bank == class.bank);
        let (widest, info) = classes.max_by_key(|(_, other)| other.bytes).unwrap_or((step.class, class));
        let reg = (class.registers & info.free(registers.callee_saved)).first().expect("a caller-saved register");
        let slot = self.take_scratch(info.bytes, out);
        let save = Move { from: Location::Reg(reg), to: Location::Slot(slot), class: widest };
        emit(save);
        through(reg).into_iter().for_each(&mut *emit);
        emit(Move { from: save.to, to: save.from, class: widest });
        self.scratch.iter_mut().filter(|(other, _)| *other == slot).for_each(|(_, taken)| *taken = false);
    }
}
