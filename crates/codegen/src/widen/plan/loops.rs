//! The plan for a loop: the cheapest wide loop, and the guard that it needs.

use rustc_hash::FxHashSet;

use super::carry::{self, Carried, EarlyExit, Holds};
use super::cost::{self, Costs, INSTRUCTION};
use super::draft::{Draft, Node, PART_BYTES, parts_in, widened};
use super::pack::Packer;
use super::round::{Item, Items, Round};
use super::stores::{self, PendingStore};
use super::strategy::{Order, Strategy};
use crate::ir::{Count, Function, Lane, Value};
use crate::remark::{Obstacle, Summary};
use crate::widen::analysis::recurrences::Recurrence;
use crate::widen::analysis::{LoopAnalysis, Site};
use crate::widen::legality::dependence::OverlapTest;
use crate::widen::legality::{Assumption, Legality};

/// A wide loop must cost no more than this many hundredths of the narrow one.
const WORTHWHILE: u32 = 80;
/// A longer round leaves more iterations to the narrow loop. So each of its iterations counts against a strategy as one
/// part in this many of its cost.
const REMAINDER_SHARE: u32 = 30;

/// All that emission needs to know.
pub struct LoopPlan {
    pub site: Site,
    pub guard: Guard,
    pub wide: WideLoop,
}

/// What is tested before the wide loop, besides that the draft's pointers stay in bounds.
pub struct Guard {
    /// The narrow loop's instructions. The guard computes some of them for the first iteration.
    pub narrow_insts: FxHashSet<Value>,
    pub counts: Vec<Count>,
    /// The rounds that pay for the guard.
    pub least_rounds: u32,
    pub assumptions: Vec<Assumption>,
    pub overlap_tests: Vec<OverlapTest>,
}

pub struct WideLoop {
    /// How many iterations make a round.
    pub unroll: u8,
    pub draft: Draft,
    pub carried: Vec<Carried>,
    /// In the order of the draft's steps.
    pub early_exits: Vec<EarlyExit>,
}

impl LoopPlan {
    pub fn summary(&self) -> Summary {
        let unroll = usize::from(self.wide.unroll);
        Summary {
            bits: 8 * self.wide.draft.widest,
            unroll,
            least_trips: self.guard.least_rounds as usize * unroll + usize::from(self.site.ending.is_none()),
            overlap_tests: self.guard.overlap_tests.len(),
        }
    }
}

/// A wide loop, and what one iteration costs in it.
struct Candidate {
    wide: WideLoop,
    cost: u32,
}

impl Candidate {
    fn rank(&self) -> u32 {
        self.cost * (REMAINDER_SHARE + u32::from(self.wide.unroll))
    }
}

pub fn choose(
    func: &Function,
    analysis: LoopAnalysis,
    legality: Legality,
    costs: &Costs,
) -> Result<LoopPlan, Obstacle> {
    let latency = cost::serial_latency(func, &analysis.body);
    let work: u32 = analysis.body.flow.insts.iter().map(|&value| costs.of_value(func, value)).sum();
    let narrow_cost = work.max(latency);

    let mut obstacle = if 2 * latency > work { Obstacle::Serial } else { Obstacle::NoGain };
    let mut best: Option<Candidate> = None;
    for strategy in Strategy::candidates(&analysis.body.streams, costs.max_parts) {
        if let Err(cause) = legality.overlap_tests(strategy.unroll) {
            obstacle = cause;
        } else if let Some(wide) = draft(func, &analysis, costs, strategy).filter(|wide| wide.draft.widest > PART_BYTES)
        {
            let candidate = Candidate { cost: (wide.round_cost() / u32::from(wide.unroll)).max(latency), wide };
            if best.as_ref().is_none_or(|best| candidate.rank() < best.rank()) {
                best = Some(candidate);
            }
        }
    }
    let Candidate { wide, cost } = best.filter(|best| 100 * best.cost <= WORTHWHILE * narrow_cost).ok_or(obstacle)?;

    let overlap_tests = legality.overlap_tests(wide.unroll)?.to_vec();
    let gain_per_round = (narrow_cost - cost) * u32::from(wide.unroll);
    let guard = Guard {
        narrow_insts: analysis.body.flow.insts.into_iter().collect(),
        counts: analysis.exits.counts,
        least_rounds: wide.entry_cost(overlap_tests.len()).div_ceil(gain_per_round),
        assumptions: legality.assumptions,
        overlap_tests,
    };
    Ok(LoopPlan { site: analysis.site, guard, wide })
}

impl WideLoop {
    fn round_cost(&self) -> u32 {
        // The count of rounds and each pointer take a scalar instruction.
        let counters = 1 + self.draft.pointers.iter().flatten().count() as u32;
        self.draft.cost + counters * INSTRUCTION / 2
    }

    /// What is paid once, however many rounds run.
    fn entry_cost(&self, overlap_tests: usize) -> u32 {
        // In instructions: the way in and out, with a branch that is often mispredicted; a test of bounds or of overlap;
        // and putting a wide parameter together and taking it apart.
        const FIXED: usize = 24;
        const PER_TEST: usize = 3;
        const PER_WIDE_PARAM: usize = 8;
        let tests = self.draft.pointers.len() + overlap_tests;
        let wide_params =
            self.carried.iter().filter(|carried| parts_in(self.draft.nodes[carried.param].ty) > 1).count();
        INSTRUCTION * (FIXED + PER_TEST * tests + PER_WIDE_PARAM * wide_params + self.draft.setup.len()) as u32
    }
}

/// `None` if the strategy does not apply to the loop.
fn draft(func: &Function, analysis: &LoopAnalysis, costs: &Costs, mut strategy: Strategy) -> Option<WideLoop> {
    let body = &analysis.body;
    let round = Round { func, body, unroll: strategy.unroll };
    let mut accumulators = Vec::new();
    if let Order::Accumulators { fills } = strategy.order {
        accumulators = accumulator_groups(&analysis.accumulators, strategy.parts, fills)?;
        // Only they are wide.
        strategy.parts = 1;
    }
    let mut packer = Packer::new(round, costs, analysis.site.latch);
    let accumulator_params: Vec<Node> =
        accumulators.iter().map(|group| accumulator_param(&mut packer, group)).collect();

    let mut early_exits = Vec::new();
    for search in &analysis.exits.searches {
        early_exits.extend(carry::early_exits(&mut packer, search, strategy)?);
    }

    let mut carried = Vec::new();
    for (group, param) in accumulators.iter().zip(accumulator_params) {
        let next_values: Items = group.iter().map(|&position| round.item(body.flow.params[position].next, 0)).collect();
        carried.push(Carried { param, next: packer.pack(&next_values), holds: Holds::Copies(group.to_vec()) });
    }
    carry::pack_serial_inputs(&mut packer, strategy);
    let mut pending_stores = Vec::new();
    for stream in (0..body.streams.list.len()).filter(|&stream| body.streams.list[stream].has_stores) {
        pending_stores.extend(stores::prepare(&mut packer, stream, strategy));
    }
    let is_grouped = |position: &usize| accumulators.iter().any(|group| group.contains(position));
    let mut others: Vec<usize> = (0..body.flow.params.len()).filter(|position| !is_grouped(position)).collect();
    // Running sums come last, since each needs the parameter of what it sums.
    others.sort_by_key(|&position| matches!(body.recurrences.kinds[position], Recurrence::RunningSum { .. }));
    for position in others {
        let next = carry::param(&mut packer, position, strategy, &carried)?;
        carried.push(next);
    }
    keep_unguarded_loads(&mut packer);

    let mut drafter = packer.drafter;
    for PendingStore { stream, offset, shape, data, original } in pending_stores {
        drafter.derive_from(original);
        drafter.store(stream, offset, shape, data);
    }
    Some(WideLoop { unroll: strategy.unroll, draft: drafter.finish(), carried, early_exits })
}

/// The accumulators that share a pack, by fours and twos. `None` if there are none, or none to fill.
fn accumulator_groups(rows: &[Vec<usize>], parts: usize, fills: bool) -> Option<Vec<Vec<usize>>> {
    let (mut groups, mut has_filled) = (Vec::<Vec<usize>>::new(), false);
    for chunk in rows.iter().flat_map(|row| row.chunks(parts)).filter(|chunk| chunk.len() > 1) {
        match (chunk, groups.iter_mut().find(|group| group.len() < parts)) {
            (&[a, b, c], _) if fills => groups.push(vec![a, b, c, c]),
            (&[_, _], Some(open)) if fills => open.extend(chunk),
            _ => {
                groups.push(chunk[..1 << chunk.len().ilog2()].to_vec());
                continue;
            }
        }
        has_filled = true;
    }
    (!groups.is_empty() && fills == has_filled).then_some(groups)
}

/// A parameter of the wide loop that holds the narrow loop's at these positions.
fn accumulator_param(packer: &mut Packer, group: &[usize]) -> Node {
    let round = packer.round;
    let items: Items = group.iter().map(|&position| round.item(round.body.flow.params[position].value, 0)).collect();
    let param = packer.drafter.param(widened(Lane::I8, items.len()).ty());
    packer.record(&items, param);
    param
}

/// A load that the guard does not cover may fault, so it stays even if nothing in the round needs it.
fn keep_unguarded_loads(packer: &mut Packer) {
    let round = packer.round;
    for load in round.body.streams.accesses.iter().filter(|access| !round.has_pointer(access.stream)) {
        for item in (0..round.unroll).map(|iteration| Item { value: load.value, iteration }) {
            if !packer.is_drafted(item) {
                packer.single(item);
            }
        }
    }
}
