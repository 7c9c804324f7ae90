//! Function types as a store knows them: each has an id, and a place for each argument and result.

use crate::os::{self, Registers};
use crate::store::StoreCore;
use crate::{FuncType, Result, Val, ValType};
use laneway_codegen::abi::{OVERFLOW_CELL_BYTES, Place};
use laneway_codegen::ir::Type;
use std::collections::HashMap;
use std::sync::Arc;

/// The most parameters, and the most results, that validation allows a function.
pub(crate) const OVERFLOW_CELLS: usize = 1000;

const POINTER: Type = if usize::BITS == 64 { Type::I64 } else { Type::I32 };

pub(crate) struct Signature {
    pub ty: FuncType,
    pub params: Box<[Place]>,
    pub results: Box<[Place]>,
}

fn places(types: &[ValType]) -> Box<[Place]> {
    let mut places = os::PLACES;
    types.iter().map(|&ty| places.next(laneway_wasm::ir_type(ty, POINTER))).collect()
}

#[derive(Default)]
pub(crate) struct Signatures {
    by_id: Vec<Arc<Signature>>,
    ids: HashMap<FuncType, u32>,
}

impl Signatures {
    pub fn intern(&mut self, ty: &FuncType) -> u32 {
        *self.ids.entry(ty.clone()).or_insert_with(|| {
            let signature = Signature { ty: ty.clone(), params: places(ty.params()), results: places(ty.results()) };
            self.by_id.push(Arc::new(signature));
            self.by_id.len() as u32 - 1
        })
    }

    pub fn get(&self, id: u32) -> &Arc<Signature> {
        &self.by_id[id as usize]
    }
}

impl StoreCore {
    /// What is in a place. The bits beyond the value's own mean nothing.
    #[inline]
    pub(crate) fn read_bits(&self, registers: &Registers, place: Place) -> u128 {
        match place {
            Place::Int(index) => registers.integers[usize::from(index)] as u128,
            Place::Vector(index) => registers.vectors[usize::from(index)],
            Place::Overflow(cell) => self.overflow_area.cell(cell as usize),
            Place::Pair(halves) => {
                let [low, high] = halves.map(|half| self.read_bits(registers, half.into()) as u32);
                u128::from(high) << 32 | u128::from(low)
            }
        }
    }

    #[inline]
    pub(crate) fn write_bits(&self, registers: &mut Registers, place: Place, bits: u128) {
        match place {
            Place::Int(index) => registers.integers[usize::from(index)] = bits as usize,
            Place::Vector(index) => registers.vectors[usize::from(index)] = bits,
            Place::Overflow(cell) => self.overflow_area.write(cell * OVERFLOW_CELL_BYTES, bits),
            Place::Pair([low, high]) => {
                self.write_bits(registers, low.into(), bits);
                self.write_bits(registers, high.into(), bits >> 32);
            }
        }
    }

    pub(crate) fn read_values(&self, registers: &Registers, places: &[Place], types: &[ValType], values: &mut [Val]) {
        for ((&place, &ty), value) in places.iter().zip(types).zip(values) {
            *value = Val::from_bits(self, ty, self.read_bits(registers, place));
        }
    }

    /// Fails if a value is not of its type or belongs to another store.
    pub(crate) fn write_values(
        &self,
        registers: &mut Registers,
        places: &[Place],
        types: &[ValType],
        values: &[Val],
    ) -> Result<()> {
        for ((&place, &ty), value) in places.iter().zip(types).zip(values) {
            self.write_bits(registers, place, value.to_bits(self, ty)?);
        }
        Ok(())
    }
}
