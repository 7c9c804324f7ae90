//! What a wide iteration hands on: its tests, and the next values of its parameters.

use super::body::Item;
use super::exits::Test;
use super::pack::{Items, Packer, widened};
use super::plan::{Carried, Holds, Order, Way};
use super::recurrences::Recurrence;
use crate::ir::{Inst, Op, Shape, Type, Value};

impl Packer<'_> {
    /// What a serial chain takes in can still be computed wide.
    pub fn seed_serial_operands(&mut self, way: Way) {
        let body = self.body;
        // The steps of a reduction have no value of their own in the wide loop, so only chains from here are followed.
        let is_serial = |param: &&super::recurrences::Param| param.recurrence == Recurrence::Serial;
        let mut chain: rustc_hash::FxHashSet<Value> =
            body.params.iter().filter(is_serial).map(|param| param.next).collect();
        for &user in body.values.iter().rev() {
            if chain.contains(&user) && body.of(user).serial.is_some() {
                chain.extend(self.func.inst(user).operands());
            }
        }
        for &user in body.values.iter().filter(|&user| {
            matches!(way.order, Order::Iterations(_)) && chain.contains(user) && body.of(*user).serial.is_some()
        }) {
            for position in 0..self.func.inst(user).operands().len() {
                let value = self.func.inst(user).args[position];
                let is_computed = body.computes(value)
                    && body.of(value).varies
                    && !matches!(self.func.inst(value).op, Op::Load | Op::Splat);
                if is_computed && body.of(value).serial.is_none() && self.func.ty(value) == Type::V128 {
                    self.pack(
                        &way.order
                            .iterations(way.unroll)
                            .map(|iteration| body.item(value, iteration))
                            .collect::<Items>(),
                    );
                }
            }
        }
    }

    /// The terms of all iterations in packs, each with whether it is subtracted.
    fn pack_terms(&mut self, terms: &[(Value, bool)], way: Way) -> Option<Vec<(Value, bool)>> {
        let body = self.body;
        let mut items: Vec<(Item, bool)> = Vec::new();
        if way.order == Order::Addresses {
            let likeness = |value: Value| body.likeness(self.func, value);
            let mut keyed = Vec::new();
            for &(value, negated) in terms {
                let facts = likeness(value);
                let (stream, position) = facts.anchors[0].or(facts.anchors[1])?;
                // Terms that differ only in a constant go to different packs.
                let is_earlier = |other: &&(Value, bool)| {
                    let other_facts = likeness(other.0);
                    (other_facts.signature, other_facts.anchors) == (facts.signature, facts.anchors)
                        && (other_facts.detail, other.0) < (facts.detail, value)
                };
                let class = (negated, facts.signature, terms.iter().filter(is_earlier).count());
                keyed
                    .extend((0..way.unroll).map(|it| (class, self.offset(stream, position, it), body.item(value, it))));
            }
            keyed.sort_by_key(|&(class, offset, _)| (class, offset));
            keyed.chunk_by(|a, b| a.0 == b.0).all(|class| class.len() % way.parts == 0).then_some(())?;
            items.extend(keyed.into_iter().map(|(class, _, item)| (item, class.0)));
        } else {
            items.extend(terms.iter().flat_map(|&(value, negated)| {
                way.order.iterations(way.unroll).map(move |it| (body.item(value, it), negated))
            }));
        }
        let pack =
            |group: &[(Item, bool)]| (self.pack(&group.iter().map(|term| term.0).collect::<Items>()), group[0].1);
        Some(items.chunks(way.parts).map(pack).collect())
    }

    /// Joins the terms among themselves first, so that only one step waits for `start`.
    fn join_terms(&mut self, op: Op, shape: Shape, start: Option<Value>, terms: &[(Value, bool)]) -> Option<Value> {
        let mut result = start;
        for negated in [false, true] {
            let side = terms.iter().filter(|term| term.1 == negated).map(|term| term.0);
            if let Some(joined) = side.reduce(|a, b| self.op(op, shape, &[a, b])) {
                result = Some(
                    result.map_or(joined, |start| self.op(if negated { Op::Sub } else { op }, shape, &[start, joined])),
                );
            }
        }
        result
    }

    pub fn conditions(&mut self, test: &Test, way: Way) -> Option<Vec<(Value, bool)>> {
        match *test {
            Test::Scalar(condition, stays_if) => {
                let mut all: Vec<_> =
                    (0..way.unroll).map(|it| (self.single(self.body.item(condition, it)), stays_if)).collect();
                all.dedup();
                Some(all)
            }
            Test::Lanes { op, shape, join, ref terms, against_zero } => {
                let (shape, terms) = (widened(shape.lane, way.parts), self.pack_terms(terms, way)?);
                let joined = self.join_terms(join, shape, None, &terms)?;
                let mask = against_zero.map_or(joined, |cond| self.against_zero(cond, shape, joined));
                Some(vec![(self.op(op, shape, &[mask]), op == Op::MaskAll)])
            }
        }
    }

    pub fn carry(&mut self, position: usize, way: Way, earlier: &[Carried]) -> Option<Carried> {
        let (body, narrow) = (self.body, self.draft.params[position]);
        let copy = |next| Carried { param: narrow, next, holds: Holds::Copies(vec![position]) };
        Some(match body.params[position].recurrence {
            Recurrence::Induction(step) => {
                // Not priced, since few are used as data, and the others will be dropped.
                let (cost, step) = (self.draft.cost, self.i32(step.wrapping_mul(way.unroll.into())));
                let next = self.op(Op::Add, Shape::I32, &[narrow, step]);
                self.draft.cost = cost;
                copy(next)
            }
            _ if way.order == Order::Accumulators => copy(self.single(body.item(body.params[position].next, 0))),
            Recurrence::Reduction { op, shape, ref terms } => {
                let (shape, terms) = (widened(shape.lane, way.parts), self.pack_terms(terms, way)?);
                let param = self.param(shape.ty());
                let next = self.join_terms(op, shape, Some(param), &terms)?;
                Carried { param, next, holds: Holds::Partials { of: position, op, shape } }
            }
            Recurrence::RunningSum { of: summed, shape } => {
                let is_summed = |other: &&Carried| matches!(other.holds, Holds::Partials { of, .. } if of == summed);
                let partials = earlier.iter().find(is_summed).filter(|_| way.order == Order::Iterations(false))?.param;
                let shape = widened(shape.lane, way.parts);
                let param = self.param(shape.ty());
                let next = self.op(Op::Add, shape, &[param, partials]);
                Carried { param, next, holds: Holds::RunningSums { of: position, summed, shape } }
            }
            Recurrence::Tally { ref masks } => {
                let mut counts = self.pack_terms(masks, way)?;
                for (count, _) in &mut counts {
                    let bits = self.op(Op::MaskToBits, Shape::of(self.func.ty(*count)), &[*count]);
                    *count = self.op(Op::Popcnt, Shape::of(self.func.ty(bits)), &[bits]);
                    if self.func.ty(bits) == Type::I64 {
                        *count = self.emit(Inst::conversion(Op::Wrap, Shape::I32, Shape::I64, *count));
                    }
                }
                copy(self.join_terms(Op::Add, Shape::I32, Some(narrow), &counts)?)
            }
            Recurrence::Delayed | Recurrence::Serial => {
                copy(self.single(body.item(body.params[position].next, way.unroll - 1)))
            }
        })
    }
}
