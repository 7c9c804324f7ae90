//! The addresses that do not move by a small constant: those with a stride, and those of look-ups in a table.

use super::{Body, Kind, Place, Walk};
use crate::cfg::{Cfg, Loop};
use crate::ir::{Function, Inst, Linear, Op, Shape, Value, stride_of_param};
use crate::remark::Obstacle;

/// How many instructions deep a stride is followed.
const MAX_DEPTH: u32 = 6;
/// An index that could reach further is taken not to be bounded.
const MAX_TABLE_BYTES: i128 = 1 << 18;

impl Body<'_> {
    /// Notes it if each iteration adds the same to the header's parameter at `position`, which is `param` here.
    pub(super) fn find_stride(&mut self, func: &Function, cfg: &Cfg, id: Loop, position: usize, param: Value) {
        if self.facts[param].kind == Kind::Varying
            && let Some(sum) = stride_of_param(func, cfg, id, position)
        {
            let terms: Vec<(Value, i32)> =
                sum.terms.iter().map(|&(term, factor)| (self.import(func, term), factor)).collect();
            let stride = self.sum_of(&terms, sum.constant);
            self.strides.insert(param, stride);
            self.facts[param].is_closed = true;
        }
    }

    /// The uniform value by which a parameter grows in each iteration, unless that is a constant.
    pub fn stride_of_param(&self, param: Value) -> Option<Value> {
        self.strides.get(&param).copied()
    }

    /// The uniform value by which an `i32` grows in each iteration.
    pub(super) fn stride_of(&mut self, value: Value) -> Option<Value> {
        self.facts[value].is_closed.then(|| self.stride_within(value, MAX_DEPTH)).flatten()
    }

    fn stride_within(&mut self, value: Value, depth: u32) -> Option<Value> {
        if let Some(step) = self.facts[value].kind.step() {
            return Some(self.constant(Shape::I32, step as u64));
        }
        let (Inst { op, args: [a, b, _], .. }, depth) = (*self.func().inst(value), depth.checked_sub(1)?);
        let is_uniform = |operand: Value| self.facts[operand].kind == Kind::Uniform;
        let operands = match op {
            Op::Param => return self.stride_of_param(value),
            Op::Add | Op::Sub => [self.stride_within(a, depth)?, self.stride_within(b, depth)?],
            Op::Mul | Op::Shl if is_uniform(b) => [self.stride_within(a, depth)?, b],
            Op::Mul if is_uniform(a) => [self.stride_within(b, depth)?, a],
            _ => return None,
        };
        Some(self.operation(op, Shape::I32, &operands))
    }

    /// The load with the number of its entry for an operand, and its place in the first entry.
    pub(super) fn as_look_up(&mut self, load: Inst) -> Result<(Inst, Place), Obstacle> {
        let mut base = Linear::of(self.func(), load.args[0]);
        base.terms.retain(|&mut (_, factor)| factor != 0);
        let mut varying = base.terms.to_vec();
        varying.retain(|&(term, _)| self.facts[term].kind != Kind::Uniform);
        base.terms.retain(|&mut (term, _)| self.facts[term].kind == Kind::Uniform);

        let shift = varying.iter().map(|&(_, factor)| factor.trailing_zeros()).min().ok_or(Obstacle::IrregularStep)?;
        varying.iter_mut().for_each(|(_, factor)| *factor >>= shift);
        let index = self.sum_of(&varying, 0);
        let range = self.facts[index].range;
        let entries = range.high - range.low + 1;
        if entries << shift > MAX_TABLE_BYTES || self.facts[index].kind != Kind::Varying {
            return Err(Obstacle::IrregularStep);
        }
        let (least, scale) = (range.low as i32, 1 << shift);
        base.constant = base.constant.wrapping_add(least.wrapping_mul(scale));
        let entry = self.sum_of(&[(index, 1)], least.wrapping_neg());
        let walk = Walk::Table { entries: entries as i32, scale };
        let place = self.add_access(base, walk, 0, load.access().offset, load.shape.bytes() as i32)?;
        match self.facts[entry].kind {
            Kind::Varying => Ok((Inst::new(Op::Load, load.shape, &[entry], load.imm), place)),
            _ => Err(Obstacle::IrregularStep),
        }
    }

    /// Whether `value` is loaded from a table.
    pub fn is_look_up(&self, value: Value) -> bool {
        let fact = &self.facts[value];
        fact.form.op == Op::Load && matches!(self.streams[fact.place.stream].walk, Walk::Table { .. })
    }

    fn sum_of(&mut self, terms: &[(Value, i32)], constant: i32) -> Value {
        let sum = crate::vectorise::scalars::sum_of(self.builder, terms, constant);
        self.learn();
        sum
    }
}
