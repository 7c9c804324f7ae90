//! The calling convention of [`crate::abi`], as operands and overflow accesses.

use smallvec::SmallVec;

use super::Machine;
use super::code::{Kind, Operand, VReg};
use super::select::Selector;
use crate::abi::{OVERFLOW_CELL_BYTES, Place};
use crate::ir::{Effect, Inst, Value};

type Operands = SmallVec<[Operand; 16]>;

impl<M: Machine> Selector<'_, M> {
    pub(super) fn receive_params(&mut self) {
        self.receive(M::ENTRY, Kind::Plain, Operands::new(), self.func.params(self.func.entry()), false);
    }

    pub fn select_return(&mut self, inst: &Inst) {
        let operands = self.send(self.func.list_operands(inst), true);
        self.emit(M::RETURN, Kind::Plain, &operands);
    }

    /// Emits `call` with the arguments and results of `inst`. `pointer` is the fixed operand that it calls through.
    pub fn select_call(&mut self, call: M::Inst, inst: &Inst, pointer: Option<Operand>) {
        let mut operands = self.send(self.func.list_operands(inst), false);
        operands.extend(pointer);
        let kind = if inst.op.info().effect == Effect::Terminator { Kind::Plain } else { Kind::Call };
        self.receive(call, kind, operands, self.func.call_results(inst), true);
    }

    /// Stores the values that overflow, and gives the others as fixed uses.
    fn send(&mut self, values: &[Value], are_results: bool) -> Operands {
        let (mut places, mut area) = (self.target.places(), None);
        let mut operands = Operands::new();
        for &value in values {
            let (ty, vreg) = (self.func.ty(value), self.get(value));
            match places.next(ty) {
                Place::Overflow(cell) => {
                    let area: VReg = *area.get_or_insert_with(|| M::overflow_area(self));
                    M::store(self, ty, vreg, area, cell * OVERFLOW_CELL_BYTES);
                }
                place => operands.push(Operand::read(vreg).in_register(M::register_at(place, are_results))),
            }
        }
        operands
    }

    /// Emits `inst` as the definition of the values that come in registers, then loads those that overflow.
    fn receive(&mut self, inst: M::Inst, kind: Kind, mut operands: Operands, values: &[Value], are_results: bool) {
        let mut places = self.target.places();
        let mut overflow = SmallVec::<[(Value, u32); 8]>::new();
        for &value in values {
            let ty = self.func.ty(value);
            match places.next(ty) {
                _ if !self.is_demanded(value) => {}
                Place::Overflow(cell) => overflow.push((value, cell * OVERFLOW_CELL_BYTES)),
                place => {
                    let vreg = self.new_vreg(M::class_of(ty));
                    self.define(value, vreg);
                    operands.push(Operand::write(vreg).in_register(M::register_at(place, are_results)));
                }
            }
        }
        self.emit(inst, kind, &operands);
        let mut area = None;
        for (value, offset) in overflow {
            let area = *area.get_or_insert_with(|| M::overflow_area(self));
            let vreg = M::load(self, self.func.ty(value), area, offset);
            self.define(value, vreg);
        }
    }
}
