//! Puts vector loops in front of a scalar one.
//!
//! ```text
//! count -> guard -> wide loop -> narrow loop -> the last of those iterations' test -> exit
//!   '--------'---------'-------------'-------------'--------------------------------> scalar loop
//! ```

use super::body::{Body, Carried, Kind};
use super::choice::{self, Plan};
use super::guard::Guard;
use super::pack::join;
use super::scalars::Scalars;
use super::tier::{Progress, Site, Work};
use super::{Costs, Vectoriser};
use crate::cfg::{Cfg, Loop};
use crate::ir::{Block, Builder, Edge, Escapes, Exit, Function, IntCond, NewExits, Op, Placement, Shape, Type, Value};
use crate::remark::{Obstacle, Remarks, Summary};

/// How many blocks a producer puts between its own vector loop and the scalar one for the rest.
const MAX_BLOCKS_BEFORE_REMAINDER: usize = 6;
/// A remainder with fewer instructions gains nothing from the few iterations that it has.
const MIN_REMAINDER_INSTRUCTIONS: usize = 24;

/// The way out that vector code takes too.
struct Leaving {
    exit: Exit,
    /// As values of the body: the bool that takes it, and its arguments.
    condition: Value,
    args: Vec<Value>,
}

/// What has been added to the function.
#[derive(Default)]
struct Added {
    placements: Vec<(Block, Placement)>,
    exits: NewExits,
}

impl Vectoriser {
    /// Gives the loops that it has vectorised, in order.
    pub(super) fn vectorise_loops(&mut self, func: &mut Function, cfg: &Cfg, remarks: &mut Remarks) -> Vec<Loop> {
        let (mut vectorised, mut added, mut escapes) = (Vec::new(), Added::default(), None);
        let mut last_vector_loop = None;
        for id in cfg.blocks.keys().filter_map(|block| cfg.loop_headed_by(block)) {
            let data = cfg.loops[id];
            if !data.innermost {
                continue;
            } else if data.blocks().flat_map(|block| func.body(block)).any(|&value| func.inst(value).shape.is_vector())
            {
                last_vector_loop = Some(id);
                continue;
            }
            let mut entries: Vec<Edge> = cfg.incoming(data.header).to_vec();
            entries.retain(|&edge| !cfg.edges[edge].is_back_edge());
            entries.extend(added.exits.leading_to(data.header));
            let is_light =
                data.blocks().map(|block| func.body(block).len()).sum::<usize>() < MIN_REMAINDER_INSTRUCTIONS;
            let latch = cfg.latch(func, id);
            let outcome = match last_vector_loop {
                Some(before) if is_light && is_remainder(func, cfg, [before, id], &entries) => Err(Obstacle::Remainder),
                _ if data.always_calls => Err(Obstacle::Call),
                _ => self.vectorise_loop(func, cfg, id, &entries, &mut escapes, &mut added),
            };
            vectorised.extend(outcome.is_ok().then_some(id));
            remarks.add(func, latch, 0, outcome);
        }
        func.place_blocks(&added.placements);
        vectorised
    }

    fn vectorise_loop(
        &mut self,
        func: &mut Function,
        cfg: &Cfg,
        id: Loop,
        entries: &[Edge],
        escapes: &mut Option<Escapes>,
        added: &mut Added,
    ) -> Result<Summary, Obstacle> {
        let Vectoriser { costs, source, draft, out } = self;
        let data = cfg.loops[id];
        let (mut body, iteration) = Body::of_loop(source, func, cfg, id)?;
        let windows = body.windows();
        if func.context_layout().heap().is_some_and(|heap| heap.is_shared) && body.writes_back(&windows) {
            return Err(Obstacle::SharedStore);
        }
        let cost = |&(block, share): &(Block, f32)| (costs.of_block(func, block) as f32 * share) as u32;
        let original = iteration.shares.iter().map(cost).sum();
        let mut work = Work { body, iteration, windows, lasts: Vec::new() };
        work.body.count_uses(work.roots());
        let mut plan = choice::plan(&work, original, draft, costs)?;

        // This is done before any edit, while the function's blocks are those of `cfg`.
        let escapes = escapes.get_or_insert_with(|| Escapes::find(func, cfg));
        let mut leaving = work.iteration.last_exit.and_then(|(edge, condition)| {
            let exit = escapes.through(cfg, id, edge)?;
            let args = exit.args(func).into_iter().map(|arg| work.body.import(func, arg)).collect();
            Some(Leaving { exit, condition, args })
        });
        let is_last = |&arg: &Value| !work.body.fact(arg).is_closed && work.kept().all(|carried| carried.next != arg);
        work.lasts = leaving.iter().flat_map(|leaving| leaving.args.iter().copied().filter(is_last)).collect();
        if !work.lasts.is_empty() {
            let are_numbers = work.lasts.iter().all(|&last| work.body.func().ty(last) != Type::Bool);
            match are_numbers.then(|| choice::plan(&work, original, draft, costs).ok()).flatten() {
                Some(with_lasts) => plan = with_lasts,
                None => (leaving, work.lasts) = (None, Vec::new()),
            }
        }
        if leaving.is_none() {
            work.iteration.counts.iter_mut().for_each(|count| count.is_last = false);
        }

        let (old_blocks, header) = (func.layout().len(), data.header);
        func.derive_from(cfg.latch(func, id));
        let exit = out.edit(func, |out| {
            let emitter = Emitter { work: &work, plan: &plan, costs, header };
            if emitter.is_always_short(out, entries) {
                Err(Obstacle::Short)
            } else {
                Ok(emitter.emit(out, entries, leaving))
            }
        })?;
        added.exits.note(func, exit);
        added.placements.extend(func.layout()[old_blocks..].iter().map(|&block| (block, Placement::Before(header))));
        let unroll = plan.tiers.first().map_or(0, |wide| wide.iterations);
        Ok(Summary { bits: 8 * plan.bytes, unroll, least_trips: plan.least as usize, overlap_tests: plan.tests.len() })
    }
}

/// Whether the second loop takes up where the first has left off, if that has run.
fn is_remainder(func: &Function, cfg: &Cfg, loops: [Loop; 2], entries: &[Edge]) -> bool {
    let [before, own] = loops.map(|id| cfg.loops[id]);
    let is_between = |block: Block| before.header <= block && block < own.header;
    let is_merged = |&arg: &Value| func.inst(arg).op == Op::Param && is_between(func.param_position(arg).0);
    before.parent == own.parent
        && own.header.index() - before.last.index() <= MAX_BLOCKS_BEFORE_REMAINDER
        && (entries.len() > 1 || func.edge_args(entries[0]).iter().any(is_merged))
}

struct Emitter<'a, 'b> {
    work: &'a Work<'b>,
    plan: &'a Plan,
    costs: &'a Costs,
    header: Block,
}

impl<'b> Emitter<'_, 'b> {
    /// The scalars of the first iteration, whose parameters are `entry`.
    fn first_scalars(&self, entry: &[Value]) -> Scalars {
        let mut scalars = Scalars::default();
        scalars.values.extend(self.work.body.inputs.iter().copied());
        scalars
            .values
            .extend(self.work.iteration.carried.iter().map(|carried| carried.param).zip(entry.iter().copied()));
        scalars
    }

    /// Tests the streams that stay in place, whose loads the count may need, and gives the count.
    fn count(&self, guard: &mut Guard) -> Value {
        for (index, _) in self.work.body.streams.iter().enumerate().filter(|(_, stream)| stream.is_fixed()) {
            guard.require_in_bounds(index, None, 0);
        }
        let counts: Vec<Value> = self.work.iteration.counts.iter().map(|&count| guard.iterations(count)).collect();
        counts.into_iter().reduce(|a, b| join(guard.out, Op::UMin, a, b)).expect("the loop is counted")
    }

    /// Counts in blocks that do not become part of the function.
    fn is_always_short(&self, out: &mut Builder, entries: &[Edge]) -> bool {
        let &[only] = entries else { return false };
        let (scalars, aside, blocks) =
            (self.first_scalars(out.func().edge_args(only)), out.create_block(), out.func().layout().len());
        out.resume(aside);
        let count = self.count(&mut Guard::new(&self.work.body, out, scalars));
        out.func_mut().truncate_layout(blocks);
        out.func().range(count, Shape::I32, false).high < self.plan.least.into()
    }

    /// Gives the edge by which the new code leaves the loop, if it does.
    fn emit(&self, out: &mut Builder, entries: &[Edge], leaving: Option<Leaving>) -> Option<Edge> {
        let Emitter { work, plan, header, .. } = *self;
        let start = out.create_block();
        let mut entry = out.func().edge_args(entries[0]).to_vec();
        if let &[only] = entries {
            out.func_mut().set_edge_args(only, &[]);
        } else {
            entry.iter_mut().for_each(|arg| *arg = out.add_param(start, out.func().ty(*arg)));
        }
        entries.iter().for_each(|&edge| out.func_mut().redirect(edge, start));
        out.switch_to(start);

        let mut guard = Guard::new(&work.body, out, self.first_scalars(&entry));
        let count = self.count(&mut guard);
        let (is_long, checks) =
            (guard.out.icmp_imm(IntCond::UGe, Shape::I32, count, plan.least.into()), guard.out.create_block());
        let [_, short] = guard.out.branch(is_long, checks, header);
        guard.out.func_mut().set_edge_args(short, &entry);
        guard.out.switch_to(checks);
        self.check(&mut guard, count);
        let Guard { scalars: first, refused, .. } = guard;

        let site = Site { first: &first, count, resume: out.create_block() };
        let mut progress =
            Progress { left: count, state: work.kept().map(|carried| first.values[&carried.param]).collect() };
        let resumed = progress.params_like(out, site.resume);
        // At least one round gives these their values.
        progress.state.extend(work.lasts.iter().map(|&last| out.constant(Shape::of(work.body.func().ty(last)), 0)));
        let mut progress = self.run_tiers(out, &site, progress);

        let exit = leaving.map(|leaving| self.leave(out, &site, &progress, leaving));
        progress.state.truncate(resumed.state.len());
        out.jump(site.resume, &progress.args());
        out.switch_to(site.resume);
        let done = out.binary(Op::Sub, Shape::I32, count, resumed.left);
        let mut scalars = work.scalars_after(out, &first, done);
        scalars.values.extend(work.kept().map(|carried| carried.param).zip(resumed.state));
        let params: Vec<Value> = work.iteration.carried.iter().map(|carried| scalars.values[&carried.param]).collect();
        out.jump(header, &params);
        out.switch_to(refused);
        out.mark_rare();
        out.jump(header, &entry);
        exit
    }

    fn check(&self, guard: &mut Guard, count: Value) {
        for &leaves in &self.work.iteration.fixed_exits {
            let leaves = guard.scalar(leaves);
            let stays = guard.out.unary(Op::MaskNot, Shape::I32, leaves);
            guard.require(stays);
        }
        guard.require_assumptions();
        let later = guard.out.binary_imm(Op::Sub, Shape::I32, count, 1);
        for (index, _) in self.work.body.streams.iter().enumerate().filter(|(_, stream)| !stream.is_fixed()) {
            guard.require_in_bounds(index, Some(later), self.plan.slack[index]);
        }
        self.plan.tests.iter().for_each(|test| guard.require_apart(test));
    }

    fn run_tiers(&self, out: &mut Builder, site: &Site, mut progress: Progress) -> Progress {
        if self.plan.tiers.is_empty() {
            progress.left = out.i32(0);
        }
        for &layout in &self.plan.tiers {
            let at_once = layout.iterations as u64;
            let is_sure = progress.left == site.count && u64::from(self.plan.least) >= at_once;
            let runs =
                if is_sure { out.bool(true) } else { out.icmp_imm(IntCond::UGe, Shape::I32, progress.left, at_once) };
            let run = |out: &mut Builder| {
                self.work.emit(out, self.costs, layout, site, &progress).expect("it has been drafted").progress
            };
            progress = match out.func().constant(runs) {
                Some(0) => continue,
                Some(_) => run(out),
                None => {
                    let [setup, join] = [(); 2].map(|()| out.create_block());
                    let [_, skip] = out.branch(runs, setup, join);
                    out.func_mut().set_edge_args(skip, &progress.args());
                    out.switch_to(setup);
                    let after = run(out);
                    out.jump(join, &after.args());
                    out.switch_to(join);
                    after.params_like(out, join)
                }
            };
        }
        progress
    }

    /// Makes the test of the last iteration that has run. Gives the edge that leaves, and goes on along the other.
    fn leave(&self, out: &mut Builder, site: &Site, progress: &Progress, leaving: Leaving) -> Edge {
        let work = self.work;
        let done = out.binary(Op::Sub, Shape::I32, site.count, progress.left);
        let before_last = out.binary_imm(Op::Sub, Shape::I32, done, 1);
        let mut scalars = work.scalars_after(out, site.first, before_last);
        let is_open = |&(value, _): &(Value, &Value)| work.body.fact(value).kind == Kind::Varying;
        let known = work.kept().map(|carried: &Carried| carried.next).chain(work.lasts.iter().copied());
        scalars.values.extend(known.zip(&progress.state).filter(is_open).map(|(value, &scalar)| (value, scalar)));
        let leaves = scalars.get(&work.body, out, leaving.condition);

        let [last, onward] = [(); 2].map(|()| out.create_block());
        out.branch(leaves, last, onward);
        out.switch_to(last);
        let args: Vec<Value> = leaving.args.iter().map(|&arg| scalars.get(&work.body, out, arg)).collect();
        let target = leaving.exit.open(out.func_mut());
        let edge = out.jump(target, &args);
        out.switch_to(onward);
        edge
    }
}
