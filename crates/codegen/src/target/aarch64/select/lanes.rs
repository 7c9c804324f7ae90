//! Moves between scalars and the lanes of a vector.

use super::Selector;
use super::memory::scalar_load;
use super::operands::{M, N, Source};
use crate::ir::{Inst, Lane, Op, Value};
use crate::machine::code::VReg;
use crate::target::aarch64::abi::{FLOAT, GENERAL, VECTOR};
use crate::target::aarch64::encode::{factor_lane, from_lane, lane_at, size};
use crate::target::aarch64::table::*;

impl Selector<'_> {
    pub(super) fn extract_signed(&mut self, extract: &Inst, to: Lane) -> VReg {
        let bits = SMOV | lane_at(extract.shape.lane, extract.imm) | if to == Lane::I64 { Q } else { 0 };
        self.make(bits, GENERAL, &[N.of(extract.args[0])])
    }

    pub(super) fn select_lane_move(&mut self, inst: &Inst) -> VReg {
        let (lane, [a, b, _]) = (inst.shape.lane, inst.args);
        match inst.op {
            Op::Splat => self.splat(lane, a),
            Op::Insert => self.insert(lane, a, b, inst.imm),
            _ if lane.is_float() => self.make(DUP_SCALAR | lane_at(lane, inst.imm), FLOAT, &[N.of(a)]),
            _ => self.make(UMOV | lane_at(lane, inst.imm) | if lane == Lane::I64 { Q } else { 0 }, GENERAL, &[N.of(a)]),
        }
    }

    /// The value and its lane that hold `element` in a vector register, if any does.
    fn origin(&self, element: Value, lane: Lane) -> Option<(Value, u64)> {
        match self.local(element) {
            Some(inst) if inst.op == Op::Extract && inst.shape.lane.bytes() == lane.bytes() => {
                Some((inst.args[0], inst.imm))
            }
            _ => lane.is_float().then_some((element, 0)),
        }
    }

    /// The value and its lane that `vector` has in all its lanes.
    fn spread_lane(&self, vector: Value, lane: Lane) -> Option<(Value, u64)> {
        let inst = self.local(vector)?;
        match inst.op {
            Op::Splat if inst.shape.lane.bytes() == lane.bytes() => self.origin(inst.args[0], inst.shape.lane),
            Op::Shuffle => {
                let count = 16 / lane.bytes();
                let index = (0..count).find(|&index| self.func.shuffle_takes(&inst, lane.bytes(), count, |_| index))?;
                Some((inst.args[0], index as u64))
            }
            _ => None,
        }
    }

    /// The bits and sources of a multiplication, given its form for two vectors and its form for a vector and a lane.
    pub(super) fn factors(&self, [whole, by_lane]: [u32; 2], lane: Lane, [a, b]: [Value; 2]) -> (u32, [Source; 2]) {
        let ways = [(a, b), (b, a)].into_iter().filter(|_| lane.bytes() >= 4);
        match ways.filter_map(|(vector, other)| Some((vector, self.spread_lane(other, lane)?))).next() {
            Some((vector, (factor, index))) => (by_lane | factor_lane(lane, index), [N.of(vector), M.of(factor)]),
            None => (whole, [N.of(a), M.of(b)]),
        }
    }

    fn splat(&mut self, lane: Lane, element: Value) -> VReg {
        if let Some(load) = self.fold_load(element, lane.bytes()) {
            let place = self.place(&load, lane.bytes());
            if place.is_only_a_base() {
                return self.load_with(LD1R | size(lane) >> 12, VECTOR, place);
            }
            let loaded = self.load_with(scalar_load(lane) | TO_VECTOR, FLOAT, place);
            return self.unary(DUP_LANE | lane_at(lane, 0), loaded);
        }
        match self.origin(element, lane) {
            Some((vector, index)) => self.unary(DUP_LANE | lane_at(lane, index), vector),
            None => self.unary(DUP_GENERAL | lane_at(lane, 0), element),
        }
    }

    fn insert(&mut self, lane: Lane, vector: Value, element: Value, index: u64) -> VReg {
        // Whatever writes a scalar clears the rest of its register.
        let is_alone = index == 0 && self.is_zero(vector);
        if let Some(load) = self.fold_load(element, lane.bytes()) {
            if !is_alone {
                return self.load_lane(&load, vector, index);
            }
            let place = self.place(&load, lane.bytes());
            return self.load_with(scalar_load(lane) | TO_VECTOR, VECTOR, place);
        }
        match self.origin(element, lane) {
            Some((other, from)) if is_alone => self.unary(DUP_SCALAR | lane_at(lane, from), other),
            Some((other, from)) => {
                self.change(INS_LANE | lane_at(lane, index) | from_lane(lane, from), VECTOR, vector, &[N.of(other)])
            }
            None => self.change(INS_GENERAL | lane_at(lane, index), VECTOR, vector, &[N.of(element)]),
        }
    }
}
