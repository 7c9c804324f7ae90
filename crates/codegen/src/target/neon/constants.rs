//! Vector constants, as the rules make them and look for them.

use super::{Immediate, Neon};
use crate::ir::{Inst, Lane, Op, Shape, Type, Value};
use crate::machine::code::VReg;
use crate::machine::select::Selector;

impl<M: Neon> Selector<'_, M> {
    /// A constant with the bits that `of` gives for each lane.
    pub fn lane_constant(&mut self, lane: Lane, of: impl Fn(usize) -> u64) -> VReg {
        let bytes: [u8; 16] =
            std::array::from_fn(|byte| (of(byte / lane.bytes()) >> (8 * (byte % lane.bytes()))) as u8);
        self.data_constant(Type::V128, &bytes)
    }

    pub fn is_zero(&self, vector: Value) -> bool {
        self.func.uniform_constant(vector, Shape::I64X2) == Some(0)
    }

    /// The immediate with which an `and` or an `or` changes its first operand in place, if nothing else needs that.
    pub fn immediate_in_place(&self, inst: &Inst) -> Option<Immediate> {
        let bits = self.func.uniform_constant(inst.args[1], Shape::I64X2)?;
        let is_last_use = self.local(inst.args[0]).is_some() && self.has_one_use(inst.args[0]);
        let clears = inst.op == Op::And;
        Immediate::to_change(if clears { !bits } else { bits }, clears).filter(|_| is_last_use)
    }
}
