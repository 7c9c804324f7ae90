//! Drafts each way to widen a loop, and keeps the cheapest.

use super::body::{Body, Item};
use super::cost::{CYCLE, Costs, INSTRUCTION};
use super::pack::{Draft, Items, Packer, widened};
use super::recurrences::Recurrence;
use super::remark::{Obstacle, Summary};
use super::streams::Overlap;
use crate::ir::{Function, Op, Shape, Value};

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
pub(super) struct Way {
    pub parts: usize,
    pub unroll: u8,
    pub order: Order,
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
    let groups = if way.order == Order::Accumulators {
        super::accumulators::groups(packer.func, body, way.parts)?
    } else {
        Vec::new()
    };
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
        packer.func.derive_from(store.original);
        packer.access(store.stream, store.offset, store.shape, Some(store.data));
    }
    let mut draft = packer.draft;
    draft.cost += INSTRUCTION / 2 * (1 + draft.pointers.iter().flatten().count() as u32);
    Some(Plan { unroll: way.unroll, draft, carried, tests, overlaps: Vec::new(), least_rounds: 1 })
}
