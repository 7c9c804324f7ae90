//! Outer-loop vectorisation: where an inner loop is a float sum or a like recurrence, runs several iterations of the loop
//! around it side by side, each in its own lane and its own order.
//!
//! ```text
//! wide nest -> narrow nest -> scalar nest
//!     '------------'--------------'-------> exit
//! ```
//!
//! A round is speculative. It tests each load and each way out as it comes to them, and makes its stores last. So it can
//! give up at any point, and leave all its iterations to the next version.

mod emit;
mod lanes;
mod plan;

use self::plan::Nest;
use super::Vectoriser;
use crate::cfg::{Cfg, Loop};
use crate::ir::{Escapes, Function, Placement, Value};
use crate::remark::{Remarks, Summary};

/// For each function, since each takes time in proportion to that.
const MAX_NESTS: usize = 8;

impl Vectoriser {
    /// Vectorises one nest whose latch is not among those `done`, if there is one. Needs the blocks to have been arranged,
    /// and leaves them otherwise.
    pub fn vectorise_nest(&mut self, func: &mut Function, done: &mut Vec<Value>, remarks: &mut Remarks) -> bool {
        if !self.costs.has_floats || done.len() == MAX_NESTS || !super::has_plain_heap(func) {
            return false;
        }
        let cfg = func.cfg();
        let mut candidates = cfg.loops.keys().filter_map(|id| around_recurrence(func, &cfg, id)).collect::<Vec<_>>();
        candidates.dedup();
        candidates.retain(|&id| !done.contains(&cfg.latch(func, id)));
        let Some(nest) = candidates.into_iter().find_map(|id| Nest::plan(func, &cfg, id, &self.costs)) else {
            return false;
        };
        let (latch, header) = (cfg.latch(func, nest.id), nest.data.header);
        done.push(latch);
        let Some(exit) = Escapes::of_loop(func, &cfg, nest.id).through(&cfg, nest.id, nest.exit) else { return true };

        let (old_blocks, results) = (func.layout().len(), exit.args(func));
        let (entries, target) = (cfg.incoming(header).iter().filter(|&&edge| edge != nest.back_edge), exit.open(func));
        func.derive_from(latch);
        self.out.edit(func, |out| {
            let heads: Vec<_> = nest.tiers.iter().map(|_| out.create_block()).chain([header]).collect();
            entries.for_each(|&edge| out.func_mut().redirect(edge, heads[0]));
            for (&lanes, heads) in nest.tiers.iter().zip(heads.windows(2)) {
                emit::add_version(out, &nest, lanes, [heads[0], heads[1], target], &results);
            }
        });
        let placements: Vec<_> =
            func.layout()[old_blocks..].iter().map(|&block| (block, Placement::Before(header))).collect();
        func.place_blocks(&placements);
        let (unroll, least_trips) = (nest.tiers[0], nest.tiers[nest.tiers.len() - 1]);
        let summary =
            Summary { bits: 8 * unroll * nest.lane_bytes, unroll, least_trips, overlap_tests: nest.stores.len() };
        remarks.add(func, latch, 0, Ok(summary));
        true
    }
}

/// The loop around `id`, if that is an innermost one that carries a float.
fn around_recurrence(func: &Function, cfg: &Cfg, id: Loop) -> Option<Loop> {
    let data = cfg.loops[id];
    let carries_float = || func.params(data.header).iter().any(|&param| lanes::lane_of(func, param).is_float());
    (data.innermost && data.parent != Loop::NONE && !data.always_calls && carries_float()).then_some(data.parent)
}
