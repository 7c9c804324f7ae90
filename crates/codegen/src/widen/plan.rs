//! Drafts each way to widen a loop, and keeps the cheapest.

use super::body::{Body, Item};
use super::cost::{CYCLE, Costs, INSTRUCTION};
use super::exits::Test;
use super::pack::{Draft, Items, Packer, widened};
use super::recurrences::Recurrence;
use super::remark::{Obstacle, Summary};
use super::streams::Overlap;
use crate::ir::{Function, Inst, Op, Shape, Type, Value};

/// A wide loop must cost no more than this many hundredths of the narrow one.
const WORTHWHILE: u32 = 80;

/// What stands side by side in a pack.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// One value in successive iterations. With `true`, the last iteration is lowest, as the addresses are.
    Iterations(bool),
    /// Like values by their addresses, as suits a loop that is unrolled already.
    Addresses,
    /// Like accumulators of one iteration, which keeps the order of float sums.
    Accumulators,
}

impl Order {
    pub fn iterations(self, unroll: u8) -> impl Iterator<Item = u8> {
        (0..unroll).map(move |part| if self == Order::Iterations(true) { unroll - 1 - part } else { part })
    }
}

/// How a parameter of the wide loop stands for those of the narrow one.
pub(super) enum Holds {
    /// These, side by side.
    Copies(Vec<usize>),
    /// Partial results of this one, which `op` joins.
    Partials { of: usize, op: Op, shape: Shape },
    /// Partial sums of the partial results of another parameter.
    RunningSums { of: usize, summed: usize, shape: Shape },
}

pub(super) struct Carried {
    pub param: Value,
    pub next: Value,
    pub holds: Holds,
}

pub(super) struct Plan {
    pub unroll: u8,
    pub draft: Draft,
    pub carried: Vec<Carried>,
    /// After how many steps each test stands, its condition, and the value for which the wide loop goes on.
    pub tests: Vec<(usize, Value, bool)>,
    pub overlaps: Vec<Overlap>,
    /// The wide iterations that pay for the guard.
    pub least_rounds: u32,
}

impl Plan {
    pub fn summary(&self) -> Summary {
        let unroll = usize::from(self.unroll);
        let least_trips = self.least_rounds as usize * unroll + 1;
        Summary { bits: 8 * self.draft.widest, unroll, least_trips, overlap_tests: self.overlaps.len() }
    }
}

#[derive(Clone, Copy)]
struct Way {
    parts: usize,
    unroll: u8,
    order: Order,
}

pub(super) fn choose(func: &mut Function, body: &Body, costs: &Costs) -> Result<Plan, Obstacle> {
    let waited = body.params.iter().filter(|param| param.recurrence == Recurrence::Serial);
    let latency = CYCLE * waited.filter_map(|param| body.of(param.next).serial).max().unwrap_or(0);
    let work: u32 = body.values.iter().map(|&value| costs.of(func, func.inst(value))).sum();
    let narrow = work.max(latency);

    let falls = body.streams.list.iter().filter_map(|stream| stream.step).map(i32::signum).sum::<i32>() < 0;
    let mut ways = Vec::new();
    for parts in [4, 2].into_iter().filter(|&parts| parts <= costs.parts) {
        ways.extend([1, 2].into_iter().filter(|&unroll| unroll < parts as u8).map(|unroll| Way {
            parts,
            unroll,
            order: Order::Addresses,
        }));
        ways.push(Way { parts, unroll: parts as u8, order: Order::Iterations(falls) });
    }
    ways.push(Way { parts: costs.parts, unroll: 1, order: Order::Accumulators });

    let mut obstacle = if 2 * latency > work { Obstacle::Serial } else { Obstacle::NoGain };
    let mut best = None::<(u32, u32, Way)>;
    let (values, bytes) = (func.value_count(), func.bytes.len());
    for way in ways {
        match body.streams.overlaps(way.unroll) {
            Ok(_) => {
                let plan = draft(Packer::new(func, body, costs, way.unroll), way).filter(|plan| plan.draft.widest > 16);
                // A longer body leaves more iterations to the narrow loop.
                let cost = plan.map(|plan| (plan.draft.cost / u32::from(way.unroll)).max(latency));
                let rank = cost.map(|cost| cost * (30 + u32::from(way.unroll)));
                if let Some((rank, cost)) =
                    rank.zip(cost).filter(|&(rank, _)| best.is_none_or(|(least, ..)| rank < least))
                {
                    best = Some((rank, cost, way));
                }
                func.insts.truncate(values);
                func.types.truncate(values);
                func.bytes.truncate(bytes);
            }
            Err(cause) => obstacle = cause,
        }
    }
    let (_, cost, way) = best.filter(|&(_, cost, _)| 100 * cost <= WORTHWHILE * narrow).ok_or(obstacle)?;
    let mut plan = draft(Packer::new(func, body, costs, way.unroll), way).expect("this way was drafted before");
    plan.overlaps = body.streams.overlaps(way.unroll)?;
    // The guard, the way in and out, and a branch that is often mispredicted.
    let splits = plan.carried.iter().filter(|carried| Shape::of(func.ty(carried.param)).bytes() > 16).count();
    let overhead = 24 + 3 * body.streams.list.len() + 3 * plan.overlaps.len() + plan.draft.setup.len() + 8 * splits;
    plan.least_rounds = (INSTRUCTION * overhead as u32).div_ceil((narrow - cost) * u32::from(way.unroll));
    Ok(plan)
}

fn draft(mut packer: Packer, way: Way) -> Option<Plan> {
    let body = packer.body;
    let groups = if way.order == Order::Accumulators { packer.like_accumulators(way.parts)? } else { Vec::new() };
    let mut carried = Vec::new();
    for group in groups {
        let items: Items = group.iter().map(|&position| body.item(body.params[position].value, 0)).collect();
        let param = packer.param(widened(crate::ir::Lane::I8, items.len()).ty());
        packer.record(&items, param);
        carried.push(Carried { param, next: Value::NONE, holds: Holds::Copies(group) });
    }
    // With accumulators, only they are wide.
    let way = if way.order == Order::Accumulators { Way { parts: 1, order: Order::Accumulators, ..way } } else { way };

    let mut tests = Vec::new();
    for test in &body.tests {
        for (condition, stays_if) in packer.conditions(test, way)? {
            tests.push((packer.draft.steps.len(), condition, stays_if));
        }
    }
    let mut ready = Vec::new();
    let mut grouped = vec![false; body.params.len()];
    for Carried { next, holds, .. } in &mut carried {
        let Holds::Copies(group) = holds else { continue };
        *next = packer.pack(&group.iter().map(|&position| body.item(body.params[position].next, 0)).collect::<Items>());
        group.iter().for_each(|&position| grouped[position] = true);
    }
    packer.seed_serial_operands(way);
    for stream in (0..body.streams.list.len()).filter(|&stream| body.streams.list[stream].has_stores) {
        packer.prepare_stores(stream, way.parts, way.order, &mut ready);
    }
    // A running sum needs the parameter of what it sums.
    let is_running = |position: &usize| matches!(body.params[*position].recurrence, Recurrence::RunningSum { .. });
    let (running, others): (Vec<_>, Vec<_>) =
        (0..body.params.len()).filter(|&position| !grouped[position]).partition(is_running);
    for position in others.into_iter().chain(running) {
        let next = packer.carry(position, way, &carried)?;
        carried.push(next);
    }
    // A load that nothing here needs may still fault.
    for load in body.streams.accesses.iter().filter(|access| body.streams.list[access.stream].step.is_none()) {
        for item in (0..way.unroll).map(|iteration| Item { value: load.value, iteration }) {
            if !packer.is_drafted(item) {
                packer.single(item);
            }
        }
    }
    for store in ready {
        packer.access(store.stream, store.offset, store.shape, Some(store.data));
    }
    let mut draft = packer.draft;
    draft.cost += INSTRUCTION / 2 * (1 + draft.pointers.iter().flatten().count() as u32);
    Some(Plan { unroll: way.unroll, draft, carried, tests, overlaps: Vec::new(), least_rounds: 1 })
}

impl Packer<'_> {
    /// Vector parameters that are updated alike from adjacent vectors, by fours and twos.
    fn like_accumulators(&self, parts: usize) -> Option<Vec<Vec<usize>>> {
        let key = |&position: &usize| {
            let facts = self.body.of(self.body.params[position].next);
            (facts.signature, facts.anchors[1], facts.anchors[0])
        };
        let mut params: Vec<usize> = (0..self.body.params.len()).collect();
        params.retain(|position| {
            self.func.ty(self.body.params[*position].value) == Type::V128 && key(position).2.is_some()
        });
        params.sort_by_key(key);
        let follows = |a: &usize, b: &usize| {
            let (signature, scalar, vector) = key(a);
            key(b) == (signature, scalar, vector.map(|(stream, position)| (stream, position + 16)))
        };
        let groups =
            params.chunk_by(follows).flat_map(|run| run.chunks(parts)).map(|run| &run[..1 << run.len().ilog2()]);
        let groups: Vec<Vec<usize>> = groups.filter(|group| group.len() > 1).map(<[usize]>::to_vec).collect();
        (!groups.is_empty()).then_some(groups)
    }

    /// What a serial chain takes in can still be computed wide.
    fn seed_serial_operands(&mut self, way: Way) {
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

    fn conditions(&mut self, test: &Test, way: Way) -> Option<Vec<(Value, bool)>> {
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

    fn carry(&mut self, position: usize, way: Way, earlier: &[Carried]) -> Option<Carried> {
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
