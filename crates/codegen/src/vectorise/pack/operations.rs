//! The vector form of each scalar operation.

use super::moves::{Byte, Bytes, assemble, converted, shape_for};
use super::{HOLE, Items, Packed, Packer, Spot};
use crate::ir::{Effect, Imm, Inst, IntCond, Lane, Op, Shape, Value};
use crate::remark::Obstacle;
use crate::vectorise::body::Kind;
use crate::vectorise::cost::Costs;

pub fn has_vector_form(form: &Inst, costs: &Costs) -> bool {
    match form.op {
        Op::Load | Op::Select | Op::Bitcast | Op::FNeg | Op::FAbs | Op::FCopySign => true,
        Op::Clz | Op::Ctz | Op::Popcnt | Op::SMulHigh | Op::UMulHigh => false,
        Op::SToFloat | Op::UToFloat => costs.has_floats && form.source() == Shape::I32,
        Op::FloatToSSat | Op::FloatToUSat => costs.has_floats && form.shape == Shape::I32,
        _ => costs.has_floats || !form.shape.lane.is_float(),
    }
}

impl Packer<'_, '_> {
    /// The vector of distinct items that are alike.
    pub(super) fn compute(&mut self, items: &[Value], lane: Lane) -> Packed {
        let (fact, shape) = (*self.body.fact(items[0]), self.shape(lane, items.len()));
        let op = fact.form.op;
        if let Kind::Affine(step) = fact.kind {
            let first = self.scalar(items[0]);
            let first = self.out.unary(Op::Splat, shape, first);
            let steps = self.constant(lane, 1, |_, iteration| (iteration as i64 * i64::from(step)) as u64);
            return Ok(self.out.binary(Op::Add, shape, first, steps));
        } else if !has_vector_form(&fact.form, self.costs) {
            return Err(Obstacle::Operation);
        }
        let (int, [a, b, c]) = (shape.as_int(), self.operands(items));
        Ok(match op {
            Op::Param if let Some(stride) = self.body.stride_of_param(items[0]) => {
                let travel = self.hoist(|packer| {
                    let (stride, numbers) =
                        (packer.scalar(stride), packer.constant(lane, 1, |_, iteration| iteration as u64));
                    let strides = packer.out.unary(Op::Splat, shape, stride);
                    packer.out.binary(Op::Mul, shape, strides, numbers)
                });
                let first = self.scalar(items[0]);
                let first = self.out.unary(Op::Splat, shape, first);
                self.out.binary(Op::Add, shape, first, travel)
            }
            Op::Param => self.shift_in_previous(items[0], lane)?,
            Op::Load => self.load(items, lane)?,
            Op::Add | Op::Sub | Op::Neg if items.len() > 1 => self.sums(items, lane)?,
            Op::Mul if lane == Lane::I32 && self.costs.prefers_dot && self.are_short_products(items) => {
                let is_natural = |items: &Items| items.iter().all(|&item| self.body.fits(item, Lane::I16, false));
                let has_zeros = is_natural(&a) || is_natural(&b);
                let (a, b) = (self.vector(&a, lane)?, self.vector(&b, lane)?);
                let b = if has_zeros { b } else { self.out.binary_imm(Op::And, shape, b, Lane::I16.ones()) };
                self.out.binary(Op::Dot, shape, a, b)
            }
            Op::Shl | Op::SShr | Op::UShr | Op::Rotl | Op::Rotr => self.shift(op, shape, &a, b[0])?,
            Op::ICmp | Op::SMin | Op::SMax | Op::UMin | Op::UMax => self.order(&fact.form, shape, &a, &b)?,
            Op::FCmp => {
                let floats = shape.with_lane(fact.form.shape.lane);
                let (a, b) = (self.vector(&a, floats.lane)?, self.vector(&b, floats.lane)?);
                let mask = self.out.fcmp(fact.form.float_cond(), floats, a, b);
                self.out.unary(Op::MaskSExtend, int, mask)
            }
            Op::Select => {
                let (test, b, c) = (self.vector(&a, int.lane)?, self.vector(&b, lane)?, self.vector(&c, lane)?);
                self.out.ternary(Op::BitSelect, int, test, b, c)
            }
            Op::MaskUExtend => {
                let test = self.vector(&a, lane)?;
                self.out.binary_imm(Op::And, shape, test, 1)
            }
            Op::FCopySign => {
                let (a, b) = (self.vector(&a, lane)?, self.vector(&b, lane)?);
                let sign = self.out.constant(int, 1 << (lane.bits() - 1));
                self.out.ternary(Op::BitSelect, int, sign, b, a)
            }
            _ if op.info().imm == Imm::Source => self.convert(&fact.form, shape, &a)?,
            _ => {
                let (op, shape) = match op {
                    Op::MaskAnd => (Op::And, int),
                    Op::MaskOr => (Op::Or, int),
                    Op::MaskXor => (Op::Xor, int),
                    Op::MaskNot => (Op::Not, int),
                    _ => (op, shape),
                };
                let operands = [a, b].into_iter().take(op.info().operands.len());
                let operands = operands.map(|items| self.vector(&items, shape.lane)).collect::<Packed<Items>>()?;
                self.out.push(Inst::new(op, shape, &operands, 0))
            }
        })
    }

    /// The vector of items from some of which the producer has dropped an operation that would not change them.
    pub(super) fn with_dropped_operation(&mut self, items: &[Value], lane: Lane) -> Packed<Option<Value>> {
        let (body, shape) = (self.body, self.shape(lane, items.len()));
        // Only the operations of what varies are known to work in these lanes.
        let form = |item: Value| (item != HOLE && body.fact(item).kind == Kind::Varying).then(|| body.fact(item).form);
        let factor = |item: Value| match form(item)? {
            Inst { op: Op::Mul, args: [a, b, _], .. } => Some((a, body.func().constant(b)?)),
            shift @ Inst { op: Op::Shl, .. } => Some((shift.args[0], 1 << body.func().shift_count(&shift)?)),
            _ => None,
        };
        let is_most = |op: Op| {
            let count = items.iter().filter(|&&item| form(item).is_some_and(|form| form.op == op)).count();
            2 * count >= items.len() && count < items.len() && items.iter().any(|item| !self.spots.contains_key(item))
        };
        let absolute = |&item: &Value| match form(item)? {
            Inst { op: Op::Abs, args: [a, ..], .. } => Some(a),
            _ => (body.fact(item).range.low >= 0 && body.fits(item, lane, true)).then_some(item),
        };
        if is_most(Op::Abs)
            && let Some(operands) = items.iter().map(absolute).collect::<Option<Items>>()
        {
            let vector = self.vector(&operands, lane)?;
            return Ok(Some(self.out.unary(Op::Abs, shape, vector)));
        } else if !is_most(Op::Mul) || items.iter().filter_map(|&item| factor(item)).count() * 2 < items.len() {
            return Ok(None);
        }
        let (operands, factors): (Items, Vec<u64>) =
            items.iter().map(|&item| factor(item).unwrap_or((item, 1))).unzip();
        let (vector, factors) =
            (self.vector(&operands, lane)?, self.constant(lane, items.len(), |item, _| factors[item]));
        Ok(Some(self.out.binary(Op::Mul, shape, vector, factors)))
    }

    fn are_short_products(&self, items: &[Value]) -> bool {
        items.iter().all(|&item| self.body.short_factors(item).is_some())
    }

    /// The packs of the operands. Where their order is free, each item has that which is more like its neighbour's.
    pub(super) fn operands(&self, items: &[Value]) -> [Items; 3] {
        let mut packs: [Items; 3] = Default::default();
        for &item in items {
            let mut form = self.body.fact(item).form;
            if let (Effect::Commutes, Some(&left), Some(&right)) =
                (form.op.info().effect, packs[0].last(), packs[1].last())
            {
                let likeness = |a, b| self.body.likeness(left, a) + self.body.likeness(right, b);
                if likeness(form.args[1], form.args[0]) > likeness(form.args[0], form.args[1]) {
                    form.args.swap(0, 1);
                }
            }
            packs.iter_mut().zip(form.operands()).for_each(|(pack, &operand)| pack.push(operand));
        }
        packs
    }

    /// The last lane of the round before, and then all but the last of this one.
    fn shift_in_previous(&mut self, param: Value, lane: Lane) -> Packed {
        let &(next, before) = self.previous.get(&param).ok_or(Obstacle::Serial)?;
        let (current, last) = (self.vector(&[next], lane)?, self.layout.iterations - 1);
        let lanes = [(before, last)].into_iter().chain((0..last).map(|at| (current, at)));
        let spot = |vector| Spot { vector, lane_bytes: lane.bytes(), first: 0, stride: 1 };
        let bytes: Bytes =
            lanes.flat_map(|(of, at)| (0..lane.bytes()).map(move |byte| spot(of).byte(at, byte))).collect();
        Ok(assemble(self.out, &bytes))
    }

    fn shift(&mut self, op: Op, shape: Shape, shifted: &[Value], count: Value) -> Packed {
        if self.body.fact(count).kind != Kind::Uniform {
            return Err(Obstacle::Operation);
        }
        let is_natural = shape.lane.bytes() < 4 && !self.body.signedness(shifted, shape.lane).unwrap_or(false);
        if op == Op::SShr && is_natural && self.body.signedness(shifted, shape.lane).is_none() {
            return Err(Obstacle::Operation);
        }
        let vector = self.vector(shifted, shape.lane)?;
        let [count, rest] = self.hoist(|packer| {
            let mut count = packer.scalar(count);
            if shape.lane == Lane::I64 {
                count = packer.out.convert(Op::Wrap, Shape::I32, Shape::I64, count);
            }
            let bits = packer.out.i32(shape.lane.bits() as i32);
            [count, packer.out.binary(Op::Sub, Shape::I32, bits, count)]
        });
        Ok(match op {
            Op::Rotl | Op::Rotr => {
                let [up, down] = if op == Op::Rotl { [count, rest] } else { [rest, count] };
                let (high, low) =
                    (self.out.binary(Op::Shl, shape, vector, up), self.out.binary(Op::UShr, shape, vector, down));
                self.out.binary(Op::Or, shape, high, low)
            }
            Op::SShr if is_natural => self.out.binary(Op::UShr, shape, vector, count),
            _ => self.out.binary(op, shape, vector, count),
        })
    }

    /// A comparison, a minimum or a maximum of integers.
    fn order(&mut self, form: &Inst, shape: Shape, a: &[Value], b: &[Value]) -> Packed {
        // Sign extension keeps both orders. Numbers that are not negative have only the unsigned one in narrow lanes.
        let keeps_signs = match shape.lane {
            Lane::I64 => true,
            lane => self.body.signedness(&[a, b].concat(), lane).ok_or(Obstacle::Operation)?,
        };
        let (mut a, mut b) = (self.vector(a, shape.lane)?, self.vector(b, shape.lane)?);
        if form.op != Op::ICmp {
            let op = match form.op {
                Op::SMin if !keeps_signs => Op::UMin,
                Op::SMax if !keeps_signs => Op::UMax,
                op => op,
            };
            return Ok(self.out.binary(op, shape, a, b));
        }
        let mut cond = form.int_cond();
        if shape.lane == Lane::I64 && cond.is_unsigned() {
            [a, b] = [a, b].map(|operand| self.out.binary_imm(Op::Xor, shape, operand, 1 << 63));
            cond = cond.signed();
        } else if !keeps_signs {
            cond = IntCond::ALL.iter().copied().rfind(|other| other.signed() == cond.signed()).unwrap_or(cond);
        }
        let mask = self.out.icmp(cond, shape, a, b);
        Ok(self.out.unary(Op::MaskSExtend, shape, mask))
    }

    fn convert(&mut self, form: &Inst, to: Shape, operands: &[Value]) -> Packed {
        let (lane, lanes) = (self.lane_of(operands[0]), operands.len() * self.layout.iterations);
        let (mut vector, from) = (self.vector(operands, lane)?, shape_for(lane, lanes));
        let extends = matches!(form.op, Op::SExtend | Op::UExtend);
        if extends && form.source().lane.bits() < lane.bits() {
            let unused = lane.bits() - form.source().lane.bits();
            let raised = self.out.binary_imm(Op::Shl, from, vector, unused.into());
            let lower = if form.op == Op::SExtend { Op::SShr } else { Op::UShr };
            vector = self.out.binary_imm(lower, from, raised, unused.into());
        }
        Ok(match form.op {
            Op::Bitcast => vector,
            _ if extends && lane == to.lane => vector,
            _ if extends => self.out.convert(form.op, to, from, vector),
            Op::Wrap => {
                let low_bytes = |at| (0..to.lane.bytes()).map(move |byte| Byte::Of(vector, at * lane.bytes() + byte));
                assemble(self.out, &(0..lanes).flat_map(low_bytes).collect::<Bytes>())
            }
            op => converted(self.out, op, to, lane, vector),
        })
    }
}
