//! Chooses how to lay a loop into vectors, by drafting each way, and whether that pays.

use super::body::{OverlapTest, Recurrence, Term};
use super::cost::{Costs, DATA_BRANCH, INSTRUCTION, MAX_SHARE};
use super::guard;
use super::pack::Layout;
use super::scalars::Scalars;
use super::tier::{Progress, Site, Work};
use crate::ir::{Builder, Lane, Op, Shape, Type, Value, Width};
use crate::remark::Obstacle;

/// Counting the iterations, going on afterwards, and a share of the branches on the way that are guessed wrongly.
const HANDOVER: u32 = 20 * INSTRUCTION;

pub struct Plan {
    /// The widest first. A loop that only counts has none.
    pub tiers: Vec<Layout>,
    /// Of the widest vectors.
    pub bytes: usize,
    pub tests: Vec<OverlapTest>,
    /// For each stream, how far past its extent the loads reach.
    pub slack: Vec<i32>,
    /// The fewest iterations that are worth the guard.
    pub least: u32,
}

/// What a vector loop would cost.
struct Draft {
    layout: Layout,
    per_round: u32,
    /// Before and after the loop.
    once: u32,
    slack: Vec<i32>,
}

impl Draft {
    fn per_iteration(&self) -> u32 {
        self.per_round.div_ceil(self.layout.iterations as u32)
    }
}

pub fn plan(work: &Work, original: u32, builder: &mut Builder, costs: &Costs) -> Result<Plan, Obstacle> {
    let scalar = original + (work.iteration.data_branches * DATA_BRANCH as f32) as u32;
    let mut drafts = Vec::new();
    let mut bytes = 0;
    if !work.roots().is_empty() {
        let mut attempt = |int_lane| widest_draft(work, int_lane, builder, costs);
        let int_lane = int_lane(work, costs);
        let (wide, lane_bytes) = match attempt(int_lane) {
            // Items that each fit in a narrow lane may not do so together.
            Err(Obstacle::Operation) if int_lane != Lane::I32 => attempt(Lane::I32),
            result => result,
        }?;
        let Layout { items, iterations, .. } = wide.layout;
        bytes = (items * iterations * lane_bytes).next_power_of_two().max(Width::V128.bytes());
        let lanes = if items * iterations > 16 { 8 } else { 4 };
        let narrow = Layout { iterations: (lanes / items.next_power_of_two()).max(1), ..wide.layout };
        drafts.push(wide);
        drafts.extend((narrow.iterations < iterations).then(|| draft(work, narrow, builder, costs).ok()).flatten());
        drafts.retain(|draft| 100 * draft.per_iteration() <= MAX_SHARE * scalar);
        if drafts.is_empty() {
            return Err(Obstacle::NoGain);
        }
    }
    let tests = work.body.overlap_tests(&work.windows, drafts.first().map_or(1, |wide| wide.layout.iterations))?;
    let fixed = HANDOVER + guard::cost(&work.body, &tests) + 3 * INSTRUCTION * work.iteration.counts.len() as u32;
    let least = drafts.last().map_or(fixed.div_ceil(scalar), |narrow| {
        (fixed + narrow.once).div_ceil(scalar - narrow.per_iteration()).max(narrow.layout.iterations as u32)
    });
    let slack = |stream: usize| drafts.iter().map(|draft| draft.slack[stream]).max().unwrap_or(0);
    let slack = (0..work.body.streams.len()).map(slack).collect();
    Ok(Plan { tiers: drafts.iter().map(|draft| draft.layout).collect(), bytes, tests, slack, least })
}

/// The narrowest lane that can stand for every `i32`.
fn int_lane(work: &Work, costs: &Costs) -> Lane {
    let body = &work.body;
    let reached = body.reached_from(work.roots());
    let is_term = |value: Value| {
        let has_it = |terms: &[Term]| terms.iter().any(|term| term.value == value);
        work.kept().any(|carried| matches!(&carried.recurrence, Recurrence::Reduction(Op::Add, terms) if has_it(terms)))
    };
    let serves = |&lane: &Lane| {
        let is_byte_product = |value| costs.has_byte_products && body.byte_factors(value).is_some() && is_term(value);
        let is_summed = |term| {
            body.signedness(&[term], lane).is_some()
                || is_byte_product(term)
                || lane == Lane::I16 && body.short_factors(term).is_some()
        };
        let is_kept = |recurrence: &Recurrence| match recurrence {
            Recurrence::Reduction(Op::Add, terms) => {
                terms.iter().all(|term| body.func().ty(term.value) == Type::I32 && is_summed(term.value))
            }
            _ => false,
        };
        work.lasts.is_empty()
            && work.kept().all(|carried| is_kept(&carried.recurrence))
            && body.stores.iter().all(|store| store.place.bytes as usize <= lane.bytes())
            && reached.iter().all(|&value| body.works_in(value, lane) || is_byte_product(value))
    };
    [Lane::I8, Lane::I16].into_iter().find(serves).unwrap_or(Lane::I32)
}

/// The cheapest draft that fills the widest vectors, and the bytes of its largest lanes.
fn widest_draft(work: &Work, int_lane: Lane, builder: &mut Builder, costs: &Costs) -> Result<(Draft, usize), Obstacle> {
    let body = &work.body;
    let values = body.reached_from(work.roots()).into_iter().chain(work.roots());
    let is_long = values.map(|value| Shape::of(body.fact(value).sized_as)).any(|shape| shape.bytes() == 8);
    let lane_bytes = if is_long { 8 } else { int_lane.bytes() };
    let lanes = costs.max_bytes / lane_bytes;

    // An unrolled loop is best rolled up again. Interleaved fields may be better apart.
    let stored =
        work.windows.iter().flat_map(|window| body.packs_of(window.stores.clone(), |_| lanes)).map(|pack| pack.len());
    let joined = work.kept().map(|carried| match &carried.recurrence {
        Recurrence::Reduction(_, terms) => terms.len().min(lanes),
        _ => 1,
    });
    let together = stored.chain(joined).max().unwrap_or(1);
    let mut attempt = |items: usize| {
        let mut layout = Layout { int_lane, items, iterations: lanes / items.next_power_of_two() };
        while let Err(obstacle) = body.overlap_tests(&work.windows, layout.iterations) {
            layout.iterations /= 2;
            if layout.iterations * items < 4 {
                return Err(obstacle);
            }
        }
        draft(work, layout, builder, costs)
    };
    let apart = attempt(1);
    let best = match (apart, (together > 1).then(|| attempt(together).ok()).flatten()) {
        // Together, it needs fewer iterations to fill a vector.
        (Ok(apart), Some(together)) if 4 * apart.per_iteration() < 3 * together.per_iteration() => apart,
        (_, Some(together)) => together,
        (apart, None) => apart?,
    };
    Ok((best, lane_bytes))
}

fn draft(work: &Work, layout: Layout, out: &mut Builder, costs: &Costs) -> Result<Draft, Obstacle> {
    let (body, entry) = (&work.body, out.begin(&[], &[]));
    let mut first = Scalars::default();
    first.values.extend(body.inputs.iter().map(|&(input, _)| (input, out.add_param(entry, body.func().ty(input)))));
    first.pointers.extend((0..body.streams.len()).map(|stream| (stream, out.add_param(entry, Type::I32))));
    let site = Site { first: &first, count: out.add_param(entry, Type::I32), resume: out.create_block() };
    let start = Progress { left: site.count, state: work.kept().map(|carried| first.values[&carried.param]).collect() };
    let emitted = work.emit(out, costs, layout, &site, &start)?;
    let after = out.current_block();
    out.ret(&[]);

    let ([round, latch], func) = (emitted.round, out.func());
    let of = |block| costs.of_block(func, block);
    // Most induction variables only make addresses, and so are dead in the vector loop.
    let idle = (work.iteration.carried.len() - work.kept().count()) as u32 * INSTRUCTION;
    let per_round = (of(round) + if latch == round { 0 } else { of(latch) }).saturating_sub(idle);
    Ok(Draft { layout, per_round, once: of(entry) + of(after), slack: emitted.slack })
}
