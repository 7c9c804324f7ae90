//! Moves between scalars and the lanes of a vector.

use super::Selector;
use super::operands::Input;
use crate::ir::{Inst, Lane, Op, Type, Value};
use crate::machine::code::VReg;
use crate::target::armv7::abi::{DOUBLE, GENERAL, QUAD, SINGLE};
use crate::target::armv7::encode::*;
use crate::target::armv7::features::Feature;
use crate::target::armv7::table::*;

impl Selector<'_> {
    /// A core register in every lane.
    pub(super) fn duplicate(&mut self, lane: Lane, word: impl Into<Input>) -> VReg {
        self.make(
            VDUP_CORE | [DUPLICATES_BYTES, DUPLICATES_HALFWORDS, 0][size(lane) as usize],
            QUAD,
            VN,
            &[RD.of(word)],
        )
    }

    pub(super) fn duplicate_lane(&mut self, lane: Lane, vector: Value, index: u64) -> VReg {
        let (half, index) = split_index(lane, index);
        self.make(VDUP_LANE | Q | duplicated_lane(lane, index), QUAD, VD, &[self.half_of(vector, half, Slot::M)])
    }

    pub(super) fn extract_int(&mut self, extract: &Inst, signed: bool) -> VReg {
        let lane = extract.shape.lane;
        let (half, index) = split_index(lane, extract.imm);
        let bits = FROM_LANE | core_lane(lane, index) | if signed || lane == Lane::I32 { 0 } else { LANE_UNSIGNED };
        self.make(bits, GENERAL, RD, &[self.half_of(extract.args[0], half, Slot::N)])
    }

    pub(super) fn select_lane_move(&mut self, inst: &Inst) -> VReg {
        let (lane, [a, b, _]) = (inst.shape.lane, inst.args);
        match (inst.op, lane) {
            (Op::Splat, _) => self.splat(lane, a),
            (Op::Insert, _) => self.insert(lane, a, b, inst.imm),
            (_, Lane::F64) => self.make(VFP_MOV | F64, DOUBLE, VD, &[self.half_of(a, inst.imm as u8, Slot::M)]),
            (_, Lane::F32) => self.make(VFP_MOV, SINGLE, SD, &[Field::Word(Slot::M, inst.imm as u8).of(a)]),
            _ => self.extract_int(inst, false),
        }
    }

    /// The vector and the lane that `element` comes from, if that has lanes of the same size.
    fn origin(&self, element: Value, lane: Lane) -> Option<(Value, u64)> {
        let extract =
            self.local(element).filter(|inst| inst.op == Op::Extract && inst.shape.lane.bytes() == lane.bytes())?;
        Some((extract.args[0], extract.imm))
    }

    fn splat(&mut self, lane: Lane, element: Value) -> VReg {
        let origin = self.origin(element, lane);
        if lane == Lane::F64 {
            let source = origin.map_or(VM.of(element), |(vector, half)| self.half_of(vector, half as u8, Slot::M));
            return self.by_halves(|_, _| (VFP_MOV | F64, [source]));
        }
        if let Some(load) = self.fold_load(element, lane.bytes()) {
            let place = self.place(&load);
            return self.load_with((VLD1_EVERY_LANE | size(lane) << 6, VD), Type::V128, lane.bytes(), place);
        }
        match origin {
            Some((vector, index)) => self.duplicate_lane(lane, vector, index),
            None if lane == Lane::F32 => {
                self.make(VDUP_LANE | Q | duplicated_lane(lane, 0), QUAD, VD, &[Field::Lane(Slot::M, 19).of(element)])
            }
            None => self.duplicate(lane, element),
        }
    }

    fn insert(&mut self, lane: Lane, vector: Value, element: Value, index: u64) -> VReg {
        if self.has(Feature::Neon)
            && let Some(load) = self.fold_load(element, lane.bytes())
        {
            let place = self.place(&load);
            return self.load_lane(vector, lane, index, place);
        }
        let ((half, within), origin) = (split_index(lane, index), self.origin(element, lane));
        let word = Field::Word(Slot::D, index as u8).of(vector);
        match (lane, origin) {
            (Lane::F64, _) => {
                let source = origin.map_or(VM.of(element), |(other, half)| self.half_of(other, half as u8, Slot::M));
                self.change(VFP_MOV | F64, QUAD, Field::Double(Slot::D, half).of(vector), &[source])
            }
            (Lane::F32 | Lane::I32, Some((other, from))) => {
                self.change(VFP_MOV, QUAD, word, &[Field::Word(Slot::M, from as u8).of(other)])
            }
            (Lane::F32, None) => self.change(VFP_MOV, QUAD, word, &[SM.of(element)]),
            _ => self.change(
                TO_LANE | core_lane(lane, within),
                QUAD,
                Field::Double(Slot::N, half).of(vector),
                &[RD.of(element)],
            ),
        }
    }
}
