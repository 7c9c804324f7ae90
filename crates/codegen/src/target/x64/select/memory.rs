//! Loads and stores.

use super::Selector;
use super::address::Address;
use super::operands::Input;
use crate::abi::CONTEXT_OVERFLOW_AREA;
use crate::ir::{Inst, Lane, Op, Shape, Type};
use crate::machine::code::VReg;
use crate::target::x64::features::Feature;
use crate::target::x64::inst::Origin;
use crate::target::x64::table::Opcode::{self, *};

/// For each operation that can change memory in place, its lines with a register and with an immediate.
pub(super) const IN_PLACE: [(Op, Opcode, Opcode); 5] = [
    (Op::Add, AddTo, AddImm),
    (Op::Sub, SubFrom, SubImm),
    (Op::And, AndTo, AndImm),
    (Op::Or, OrTo, OrImm),
    (Op::Xor, XorTo, XorImm),
];

impl Selector<'_> {
    pub(super) fn select_load(&mut self, load: &Inst) -> VReg {
        let address = self.address(load);
        self.load_from(load.shape, address)
    }

    fn load_from(&mut self, shape: Shape, address: Address) -> VReg {
        let opcode = match shape.lane {
            _ if shape.is_vector() => Movups,
            Lane::I8 => Movzx8,
            Lane::I16 => Movzx16,
            Lane::I32 | Lane::I64 => Mov,
            Lane::F32 => Movss,
            Lane::F64 => Movsd,
        };
        self.unary(opcode, super::size_of(shape), address)
    }

    pub(super) fn select_prefetch(&mut self, prefetch: &Inst) {
        let address = Address::at(Origin::Heap, self.get(prefetch.args[0]), 0);
        self.line(Prefetch, 4, 0, &[], address.into());
    }

    fn store_to(&mut self, shape: Shape, value: impl Into<Input>, address: Address) {
        let opcode = match shape.lane {
            _ if shape.is_vector() => MovupsStore,
            Lane::F32 => MovssStore,
            Lane::F64 => MovsdStore,
            _ => MovStore,
        };
        self.with_register(opcode, shape.bytes() as u8, value, address, 0);
    }

    pub(super) fn select_store(&mut self, store: &Inst) {
        let (shape, value) = (store.shape, store.args[1]);
        let size = shape.bytes() as u8;
        if !shape.is_vector() && self.store_in_place(store) {
            return;
        }
        let address = self.address(store);
        if let Some(imm) = self.immediate(value, size) {
            return self.line(MovImm, size, imm, &[], address.into());
        }
        if let Some(or) = self.sole(value, Op::Or).filter(|or| or.shape == shape && !shape.is_vector())
            && let Some(swap) = self.as_byte_swap(&or).filter(|swap| swap.shift == 0 && self.has(Feature::Movbe))
        {
            return self.with_register(MovbeStore, size, swap.source, address, 0);
        }
        if let Some(half) = self.sole(value, Op::HighHalf) {
            let opcode = if size == 16 { Extract128 } else { Extract256 };
            return self.with_register(opcode, 2 * size, half.args[0], address, 1);
        }
        let is_in_lane = |extract: &Inst| extract.shape.bytes() == 16 && extract.shape.lane.bytes() >= shape.bytes();
        match self.sole(value, Op::Extract).filter(is_in_lane) {
            Some(Inst { shape: lanes, args: [vector, ..], imm, .. }) => {
                let lane = imm as usize * lanes.lane.bytes() / shape.bytes();
                let opcode = match (size, lane) {
                    (4, 0) => MovssStore,
                    (8, 0) => MovsdStore,
                    _ => [Pextrb, Pextrw, Pextrd, Pextrq][size.ilog2() as usize],
                };
                self.with_register(opcode, 16, vector, address, lane as i32);
            }
            None => self.store_to(shape, value, address),
        }
    }

    /// Emits `*p = *p op x` as one instruction, if that is what the store is.
    fn store_in_place(&mut self, store: &Inst) -> bool {
        let Some(change) = self.local(store.args[1]) else { return false };
        let Some(&(_, with_register, with_immediate)) = IN_PLACE.iter().find(|row| row.0 == change.op) else {
            return false;
        };
        let size = store.shape.bytes() as u8;
        let [a, b, _] = change.args;
        for (old, other) in [(a, b), (b, a)].into_iter().take(if change.op == Op::Sub { 1 } else { 2 }) {
            let load = self.def(old);
            let is_same_place = load.op == Op::Load && (load.args[0], load.imm) == (store.args[0], store.imm);
            if is_same_place && self.fold_load(old, size.into()).is_some() {
                let address = self.address(store);
                match self.immediate(other, size) {
                    Some(imm) => self.line(with_immediate, size, imm, &[], address.into()),
                    None => self.with_register(with_register, size, other, address, 0),
                }
                return true;
            }
        }
        false
    }

    pub(in crate::target::x64) fn load_overflow_area(&mut self) -> VReg {
        self.load_from(Shape::I64, Address::at(Origin::Context, VReg::NONE, 8 * CONTEXT_OVERFLOW_AREA as i32))
    }

    pub(in crate::target::x64) fn load_at(&mut self, ty: Type, base: VReg, offset: u32) -> VReg {
        self.load_from(Shape::of(ty), Address::at(Origin::Zero, base, offset as i32))
    }

    pub(in crate::target::x64) fn store_at(&mut self, ty: Type, value: VReg, base: VReg, offset: u32) {
        self.store_to(Shape::of(ty), value, Address::at(Origin::Zero, base, offset as i32));
    }
}
