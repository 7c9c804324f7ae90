//! Stage 2, legality: says whether a body's accesses may be reordered, and what must be tested first.
//!
//! If a loop is legal and its tests pass, then several iterations that stay in bounds and do all their work may do all
//! their loads first, and then each stream's stores. Every plan may rely on that, and no price can change it.

pub mod dependence;

use rustc_hash::FxHashMap;

use self::dependence::OverlapTest;
use super::analysis::LoopAnalysis;
use super::analysis::body::Body;
use super::analysis::dataflow::Param;
use super::analysis::hazard::Hazard;
use super::analysis::recurrences::Recurrence;
use super::analysis::streams::Access;
use crate::ir::{Function, Induction, Value};
use crate::remark::Obstacle;

/// What the analysis took for granted. If it holds in the first iteration, it holds in all.
pub enum Assumption {
    /// The two have no bit in common, so their `or` is their sum.
    DisjointBits { index: Value, offset: Value },
    /// A wrap-around variable's first step is like its others.
    FirstStep { param: Param, step: i32 },
}

/// The terms on which a loop may be widened.
pub struct Legality {
    pub assumptions: Vec<Assumption>,
    /// For 1, 2, 4 and so on iterations at once.
    overlap_tests: Vec<Result<Vec<OverlapTest>, Obstacle>>,
}

impl Legality {
    /// What must be tested for `unroll` iterations to run at once, or why they cannot. `unroll` is a power of two.
    pub fn overlap_tests(&self, unroll: u8) -> Result<&[OverlapTest], Obstacle> {
        self.overlap_tests[unroll.ilog2() as usize].as_deref().map_err(|&obstacle| obstacle)
    }
}

/// Considers up to `max_unroll` iterations at once.
pub fn of_loop(func: &Function, analysis: &LoopAnalysis, max_unroll: u8) -> Result<Legality, Obstacle> {
    let LoopAnalysis { body, exits, .. } = analysis;
    if let Some(hazard) = body.flow.insts.iter().find_map(|&value| Hazard::of(func.inst(value))) {
        return Err(match hazard {
            Hazard::Call => Obstacle::Call,
            Hazard::OtherMemory => Obstacle::OtherMemory,
            Hazard::Atomic => Obstacle::Atomic,
            Hazard::MayTrap => Obstacle::MayTrap,
        });
    }
    if exits.counts.is_empty() {
        return Err(Obstacle::Uncounted);
    }
    // An address with no step cannot be tested before the loop. It may then fault early, which only a loop that has no
    // store and no other exit cannot tell from faulting in its turn.
    let order_shows = !exits.searches.is_empty() || body.streams.stores().next().is_some();
    if order_shows && body.streams.list.iter().any(|stream| stream.step.is_none()) {
        return Err(Obstacle::IrregularAddress);
    }
    let unrolls = (0..=max_unroll.ilog2()).map(|log| 1 << log);
    let overlap_tests = unrolls.map(|unroll| dependence::overlap_tests(&body.streams, unroll)).collect();
    Ok(Legality { assumptions: assumptions(func, body), overlap_tests })
}

fn assumptions(func: &Function, body: &Body) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    for &or in &body.streams.assumed_additions {
        let [index, offset, _] = func.inst(or).args;
        assumptions.push(Assumption::DisjointBits { index, offset });
    }
    for (&param, kind) in body.flow.params.iter().zip(&body.recurrences.kinds) {
        if let Recurrence::Induction(Induction { step, is_wrap_around: true }) = *kind {
            assumptions.push(Assumption::FirstStep { param, step });
        }
    }
    assumptions
}

/// Whether all the stores of a run of straight code can be made at its end, in any order, with no test.
///
/// That is exact if no access could see one of the stores, and if nothing after the first store can fault unless that
/// store or an earlier access would.
pub fn can_sink_stores(func: &Function, run: &Body) -> bool {
    // For each address operand, how far from it the heap is known to reach.
    let mut in_bounds = FxHashMap::<Value, u64>::default();
    let mut stores: Vec<&Access> = Vec::new();
    for access in &run.streams.accesses {
        let inst = func.inst(access.value);
        let reach = in_bounds.entry(inst.args[0]).or_default();
        let end = u64::from(inst.access().offset) + access.bytes as u64;
        let is_apart = |store: &&Access| {
            store.stream == access.stream && (store.end() <= access.position || access.end() <= store.position)
        };
        if !stores.is_empty() && (end > *reach || !stores.iter().all(is_apart)) {
            return false;
        }
        *reach = end.max(*reach);
        stores.extend(access.is_store.then_some(access));
    }
    true
}
