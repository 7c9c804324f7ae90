//! Widening: does several 128-bit operations as one of 256 or 512 bits.
//!
//! A vector loop gets a wide copy in front of it, behind one test. The copy runs only iterations that are sure to do all
//! their work and to stay in bounds; it does its loads first and its stores last, and hands over to the original before
//! it has written anything if one of those iterations would leave. So every trap happens in the original loop, and so
//! does every exit but the one that ends an iteration.
//!
//! Each loop, and then each run of straight code, goes through four stages. A stage hands plain data to the next, and
//! only the last changes the function.
//!
//! | Stage | Answers |
//! |---|---|
//! | [`analysis`] | What does the code do? |
//! | [`legality`] | May its accesses be reordered, and after which tests? |
//! | [`plan`] | Which wide instructions do it at the least cost, and does that pay? |
//! | [`emit`] | Nothing: it carries the plan out |

mod analysis;
mod emit;
mod legality;
mod plan;

use self::plan::cost::Costs;
pub(crate) use self::plan::cost::Costs as ShuffleCosts;
use self::plan::loops::LoopPlan;
use crate::Target;
use crate::cfg::{Cfg, Loop};
use crate::ir::{Block, Builder, Escapes, Function, NewExits, Placement, Type, Value, Width};
use crate::remark::{Obstacle, Remarks};

pub(crate) struct Widener {
    costs: Costs,
    builder: Builder,
}

impl Widener {
    /// `None` for a target that is not widened to.
    pub fn new(target: Target) -> Option<Widener> {
        let (_, width) = target.widths();
        (width > Width::V128)
            .then(|| Widener { costs: Costs::new(target), builder: Builder::new(target.pointer_type()) })
    }

    /// Needs the blocks to have been arranged. Returns whether it has changed anything, in which case there is dead
    /// code and the blocks must be arranged again.
    pub fn run(&mut self, func: &mut Function, remarks: &mut Remarks) -> bool {
        if widest_vector(func) != Some(Width::V128) || func.context_layout().heap().is_some_and(|heap| heap.has_holes) {
            return false;
        }
        // Widening leaves the blocks and loops that were there as they are, so this goes on describing them.
        let cfg = func.cfg();
        let widened = self.widen_loops(func, &cfg, remarks);
        // A widened loop is left with only the last few iterations.
        let is_remainder = |block: Block| {
            let id = cfg.blocks[block].in_loop;
            id != Loop::NONE && widened.binary_search(&cfg.loops[id].header).is_ok()
        };
        let hot_blocks = cfg.blocks.keys().filter(|&block| !cfg.blocks[block].cold && !is_remainder(block));
        let has_packed = self.pack_straight_code(func, hot_blocks);
        has_packed || !widened.is_empty()
    }

    /// Gives the headers of the loops that it has widened, in order.
    fn widen_loops(&mut self, func: &mut Function, cfg: &Cfg, remarks: &mut Remarks) -> Vec<Block> {
        let (mut widened, mut placements, mut escapes, mut new_exits) =
            (Vec::new(), Vec::new(), None, NewExits::default());
        let loops = cfg.blocks.keys().filter_map(|block| cfg.loop_headed_by(block));
        for id in loops.filter(|&id| cfg.loops[id].innermost) {
            let insts = cfg.loops[id].blocks().flat_map(|block| func.body(block));
            let vector_operations = insts.filter(|&&value| func.inst(value).shape.is_vector()).count();
            if vector_operations == 0 {
                continue;
            }
            let mut plan = self.plan_loop(func, cfg, id);
            if let Ok(plan) = &mut plan {
                // This is done before any edit, while the function's blocks are those of `cfg`.
                let (escapes, site) = (escapes.get_or_insert_with(|| Escapes::find(func, cfg)), &mut plan.site);
                let exit = site.ending.as_ref().and_then(|ending| ending.exit(func, cfg, id, escapes));
                site.ending.take_if(|_| exit.is_none());
                site.entries.extend(new_exits.leading_to(site.header));
                let (blocks, exit) = self.builder.edit(func, |builder| emit::loops::add_wide_loop(builder, plan, exit));
                new_exits.note(func, exit);
                placements.extend(blocks.into_iter().map(|block| (block, Placement::Before(plan.site.header))));
                widened.push(plan.site.header);
            }
            remarks.add(func, cfg.latch(func, id), vector_operations, plan.map(|plan| plan.summary()));
        }
        func.place_blocks(&placements);
        widened
    }

    fn plan_loop(&self, func: &Function, cfg: &Cfg, id: Loop) -> Result<LoopPlan, Obstacle> {
        let analysis = analysis::of_loop(func, cfg, id)?;
        let legality = legality::of_loop(func, &analysis, self.costs.max_parts as u8)?;
        plan::loops::choose(func, analysis, legality, &self.costs)
    }

    /// Returns whether it has changed anything.
    fn pack_straight_code(&self, func: &mut Function, blocks: impl Iterator<Item = Block>) -> bool {
        // Counted once, when first needed. A packed run uses nothing from outside that it did not depend on before.
        let mut uses = None;
        let mut changed = false;
        for block in blocks {
            let mut plans = Vec::new();
            for run in analysis::runs::find(func, block) {
                let body = analysis::of_run(func, &func.body(block)[run.clone()]);
                if legality::can_sink_stores(func, &body) {
                    let uses = uses.get_or_insert_with(|| func.uses());
                    plans.extend(plan::straight::choose(func, &body, uses, &self.costs).map(|plan| (run, plan)));
                }
            }
            if !plans.is_empty() {
                emit::straight::replace_runs(func, block, &plans);
                changed = true;
            }
        }
        changed
    }
}

fn widest_vector(func: &Function) -> Option<Width> {
    let width = |value: Value| if let Type::Vector(width) = func.ty(value) { Some(width) } else { None };
    func.values().filter_map(width).max()
}
