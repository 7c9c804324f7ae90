//! Puts a vector version beside a run of straight code: superword-level parallelism.
//!
//! ```text
//! guard -> vector code -> what followed the run
//!   '----> the run -------^
//! ```

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Vectoriser;
use super::body::{self, Body, Kind, OverlapTest, Term, Twins, Window};
use super::cost::{Costs, INSTRUCTION, MAX_SHARE};
use super::guard::{self, Guard};
use super::pack::{Layout, Packed, Packer};
use super::scalars::Scalars;
use crate::ir::{Block, Builder, Cursor, Function, Inst, Lane, Op, Placement, Shape, Type, Uses, Value};

/// A run with less arithmetic and fewer narrow accesses than this cannot pay for a guard.
const MIN_WORK: usize = 32;
/// For each function, since to split a block takes time in proportion to that.
const MAX_RUNS: usize = 128;
/// The fewest stores, or terms of a sum, that are worth a vector.
const MIN_STORES: usize = 4;
const MIN_TERMS: usize = 8;
/// A vector load waits for scalar stores that are still on their way, and shuffles make long chains.
const WAITING: u32 = 10 * INSTRUCTION;

/// Of the square of stores that may be packed by columns.
const SIDE: usize = 4;

/// For scalars, on the targets that have fewest.
const REGISTERS: usize = 12;

/// A run, with what is to be done in vectors.
struct Work<'a> {
    body: Body<'a>,
    windows: Vec<Window>,
    /// The run's values that are used after it, each with the body's.
    results: Vec<(Value, Value)>,
    /// The long sums that no packed store needs.
    sums: Vec<Value>,
    twins: Twins,
    int_lane: Lane,
}

#[derive(Clone, Copy)]
struct Packing {
    /// The most bytes in a vector.
    bytes: usize,
    /// The stores of a pack are not neighbours, but lie in the same column of a square.
    is_by_columns: bool,
}

struct Plan {
    packing: Packing,
    tests: Vec<OverlapTest>,
    slack: Vec<i32>,
}

impl Vectoriser {
    pub(super) fn vectorise_runs(&mut self, func: &mut Function, blocks: impl Iterator<Item = Block>) {
        let (mut placements, mut uses, mut room) = (Vec::new(), None, MAX_RUNS);
        for block in blocks {
            // The last first, so that the others stay where they are.
            for run in runs(func, block).into_iter().rev() {
                if room == 0 {
                    break;
                }
                let Vectoriser { costs, source, draft, out } = self;
                let run_values = func.body(block)[run.clone()].to_vec();
                let Ok(body) = Body::of_run(source, func, &run_values) else { continue };
                // New code uses only what the run that it stands for used, so no other value comes to be used outside its own.
                let uses = uses.get_or_insert_with(|| func.uses());
                let Some(work) = Work::new(body, func, &run_values, uses) else { continue };
                let original =
                    run_values.iter().map(|&value| costs.of(func, value)).sum::<u32>() + spills(func, &run_values);
                if let Some(plan) = work.plan(original, draft, costs) {
                    room -= 1;
                    let (old_blocks, rest) = out.edit(func, |out| work.replace(out, costs, &plan, block, run));
                    placements.extend(func.layout()[old_blocks..].iter().map(|&new| (new, Placement::Before(rest))));
                }
            }
        }
        func.place_blocks(&placements);
    }
}

/// The stretches of a block that a body can hold, and that may be worth it.
fn runs(func: &Function, block: Block) -> Vec<Range<usize>> {
    let (values, mut runs, mut start) = (func.body(block), Vec::new(), 0);
    if values.len() < MIN_WORK || func.inst(func.terminator(block)).op == Op::Catch {
        return runs;
    }
    for stretch in values.split(|&value| !body::is_plain(func.inst(value))) {
        let insts = || stretch.iter().map(|&value| func.inst(value));
        let count = |op| insts().filter(|inst| inst.op == op).count();
        let is_work = |inst: &&Inst| match inst.op {
            Op::Load | Op::Store => inst.shape.bytes() < 4,
            Op::Add => func.constant(inst.args[1]).is_none(),
            _ => true,
        };
        if (MIN_WORK..=body::MAX_INSTRUCTIONS).contains(&stretch.len())
            && (count(Op::Store) >= MIN_STORES || count(Op::Load) >= MIN_TERMS)
            && insts().filter(is_work).count() >= MIN_WORK
        {
            runs.push(start..start + stretch.len());
        }
        start += stretch.len() + 1;
    }
    runs
}

impl<'a> Work<'a> {
    fn new(mut body: Body<'a>, func: &Function, run: &[Value], uses: &Uses) -> Option<Work<'a>> {
        let mut inner: Vec<Value> = run.iter().flat_map(|&value| func.inst(value).operands()).copied().collect();
        inner.sort_unstable();
        let uses_within =
            |value| inner.partition_point(|&used| used <= value) - inner.partition_point(|&used| used < value);
        let escapes = |&&value: &&Value| uses.count(value) as usize > uses_within(value);
        let results: Vec<_> = run.iter().filter(escapes).map(|&value| (value, body.import(func, value))).collect();
        let windows = body.windows();
        let stored = |packed: bool| {
            let stores = windows.iter().filter(move |window| is_packed(window) == packed);
            stores.flat_map(|window| &body.stores[window.stores.clone()]).copied().collect::<Vec<_>>()
        };
        let (packed, lone) = (stored(true), stored(false));
        let scalar_roots: Vec<Value> =
            results.iter().map(|&(_, result)| result).chain(lone.iter().map(|store| store.value)).collect();
        body.count_uses(packed.iter().map(|store| store.value).chain(scalar_roots.iter().copied()));

        let sums = long_sums(&body, scalar_roots);
        if packed.len() < MIN_STORES && sums.is_empty() {
            return None;
        }
        let terms: Vec<Value> = sums.iter().flat_map(|&sum| body.terms(sum)).map(|term| term.value).collect();
        let reached = body.reached_from(packed.iter().map(|store| store.value).chain(terms.iter().copied()));
        let serves = |&lane: &Lane| {
            let is_summed = |&term: &Value| {
                body.func().ty(term) == Type::I32
                    && (body.signedness(&[term], lane).is_some()
                        || lane == Lane::I16 && body.short_factors(term).is_some())
            };
            packed.iter().all(|store| store.place.bytes as usize <= lane.bytes())
                && terms.iter().filter(|&&term| body.fact(term).kind == Kind::Varying).all(is_summed)
                && reached.iter().all(|&value| body.works_in(value, lane))
        };
        let int_lane = [Lane::I8, Lane::I16].into_iter().find(serves).unwrap_or(Lane::I32);
        let twins = body.twins(packed.iter().map(|store| store.value).chain(terms));
        Some(Work { body, windows, results, sums, twins, int_lane })
    }

    fn plan(&self, original: u32, out: &mut Builder, costs: &Costs) -> Option<Plan> {
        let (body, tests) = (&self.body, self.body.overlap_tests(&self.windows, 1).ok()?);
        let budget = (MAX_SHARE * original / 100).checked_sub(guard::cost(body, &tests) + WAITING)?;
        let mut draft = |packing: Packing| {
            let (entry, mut scalars) = (out.begin(&[], &[]), Scalars::default());
            scalars
                .values
                .extend(body.inputs.iter().map(|&(input, _)| (input, out.add_param(entry, body.func().ty(input)))));
            scalars.pointers.extend((0..body.streams.len()).map(|stream| (stream, out.add_param(entry, Type::I32))));
            let (_, slack) = self.emit(out, costs, packing, scalars).ok()?;
            out.ret(&[]);
            Some((costs.of_block(out.func(), entry), packing, slack))
        };
        // Rows of four are often better one to a vector than all in one.
        let packings =
            [(costs.max_bytes, false, costs.max_bytes > 16), (16, false, true), (16, true, self.is_square())];
        let drafts = packings
            .into_iter()
            .filter(|packing| packing.2)
            .map(|(bytes, is_by_columns, _)| Packing { bytes, is_by_columns });
        let drafts = drafts.filter_map(&mut draft).filter(|&(cost, ..)| cost <= budget);
        drafts.min_by_key(|&(cost, ..)| cost).map(|(_, packing, slack)| Plan { packing, tests, slack })
    }

    fn is_square(&self) -> bool {
        let (stores, all) = (self.body.stores.len(), 0..self.body.stores.len());
        stores == SIDE * SIDE && self.windows.iter().all(is_packed) && self.body.packs_of(all, |_| stores).len() == 1
    }

    /// Gives the results, and how far past its extent each stream is read.
    fn emit(
        &self,
        out: &mut Builder,
        costs: &Costs,
        packing: Packing,
        scalars: Scalars,
    ) -> Packed<(Vec<Value>, Vec<i32>)> {
        let (body, Packing { bytes, is_by_columns }) = (&self.body, packing);
        let layout = Layout { int_lane: self.int_lane, items: bytes / self.int_lane.bytes(), iterations: 1 };
        let mut packer = Packer::new(body, out, costs, layout, scalars);
        packer.twins = Some(&self.twins);
        let mut written = vec![Default::default(); body.stores.len()];
        let lanes = |packer: &Packer, value: Value| bytes / packer.lane_of(value).bytes();
        let mut packs: Vec<Vec<usize>> = Vec::new();
        for windows in
            self.windows.chunk_by(|a, b| is_packed(a) == is_packed(b)).filter(|windows| is_packed(&windows[0]))
        {
            let stores = windows[0].stores.start..windows[windows.len() - 1].stores.end;
            match is_by_columns {
                true => packs.extend((0..SIDE).map(|column| stores.clone().skip(column).step_by(SIDE).collect())),
                false => {
                    packs.extend(body.packs_of(stores, |value| lanes(&packer, value)).into_iter().map(Vec::from_iter))
                }
            }
        }
        for pack in packs {
            let bytes = packer.prepare_stores(&pack.iter().map(|&store| body.stores[store]).collect::<Vec<_>>())?;
            pack.into_iter().zip(bytes).for_each(|(store, bytes)| written[store] = bytes);
        }
        packer.join_windows(&self.windows, &mut written);
        for &sum in &self.sums {
            let (shape, terms) = (Shape::of(body.func().ty(sum)), body.terms(sum));
            let (varying, others): (Vec<Term>, Vec<Term>) =
                terms.into_iter().partition(|term| body.fact(term.value).kind == Kind::Varying);
            packer.layout.items = varying.len().next_power_of_two().min(lanes(&packer, sum));
            let wide = packer.layout.accumulator(shape.lane);
            let zero = packer.out.constant(wide, 0);
            let parts = packer.reduce(Op::Add, wide, zero, &varying)?;
            let mut total = Packer::across_lanes(packer.out, Op::Add, shape.lane, parts);
            for Term { value, is_negated } in others {
                let term = packer.scalar(value);
                total = packer.out.binary(if is_negated { Op::Sub } else { Op::Add }, shape, total, term);
            }
            packer.scalars.values.insert(sum, total);
        }
        for window in &self.windows {
            if is_packed(window) {
                packer.store_window(window, &written[window.stores.clone()]);
                continue;
            }
            for store in &body.stores[window.stores.clone()] {
                let (value, shape) = (packer.scalar(store.value), Shape::of(body.func().ty(store.value)));
                let shape = if store.place.bytes < 4 {
                    Shape::scalar(Lane::ALL[store.place.bytes as usize - 1])
                } else {
                    shape
                };
                packer.store_value(store.place, shape, value);
            }
        }
        let results = self.results.iter().map(|&(_, result)| packer.scalar(result)).collect();
        packer.finish_stores();
        Ok((results, packer.slack))
    }

    /// Gives the number of blocks that the function had, and the block with what followed the run. The new blocks that
    /// lead to that one stand last.
    fn replace(
        &self,
        out: &mut Builder,
        costs: &Costs,
        plan: &Plan,
        block: Block,
        run: Range<usize>,
    ) -> (usize, Block) {
        let values = out.func().body(block)[run.clone()].to_vec();
        let mut cursor = Cursor::new(out.func_mut());
        cursor.enter(block);
        for position in 0..run.end {
            cursor.next_inst();
            if position >= run.start {
                cursor.remove();
            }
        }
        let into_guard = cursor.split_block();
        let rest = cursor.block();
        drop(cursor);

        let (old_blocks, start) = (out.func().layout().len(), out.create_block());
        out.func_mut().redirect(into_guard, start);
        out.switch_to(start);
        let mut scalars = Scalars::default();
        scalars.values.extend(self.body.inputs.iter().copied());
        let mut guard = Guard::new(&self.body, out, scalars);
        for (stream, &slack) in plan.slack.iter().enumerate() {
            guard.require_in_bounds(stream, None, slack);
        }
        guard.require_assumptions();
        plan.tests.iter().for_each(|test| guard.require_apart(test));
        let Guard { scalars, refused, .. } = guard;
        let (results, _) = self.emit(out, costs, plan.packing, scalars).expect("it has been drafted");
        let (func, ending) = (out.func(), out.func().inst(out.func().terminator(rest)));
        if func.body(rest).is_empty() && ending.op == Op::Return {
            // So only the original builds the frame that its spills need.
            let own = |&value: &Value| {
                self.results.iter().position(|result| result.0 == value).map_or(value, |at| results[at])
            };
            let returned: Vec<Value> = func.list_operands(ending).iter().map(own).collect();
            out.ret(&returned);
        } else {
            out.jump(rest, &results);
        }

        // The run's results become parameters of the rest, so the run itself needs other names for them.
        out.switch_to(refused);
        out.mark_rare();
        let func = out.func_mut();
        let mut rename = |&(result, _): &(Value, Value)| {
            func.derive_from(result);
            func.define(*func.inst(result), func.ty(result))
        };
        let copies: Vec<Value> = self.results.iter().map(&mut rename).collect();
        let renamed =
            |value: Value| self.results.iter().position(|result| result.0 == value).map_or(value, |at| copies[at]);
        for value in values.into_iter().map(renamed) {
            func.map_operands(value, renamed);
            func.append(refused, value);
        }
        for &(result, _) in &self.results {
            func.replace(result, Inst::new(Op::Param, Shape::I32, &[], 0));
            func.adopt_param(rest, result);
        }
        out.jump(rest, &copies);
        (old_blocks, rest)
    }
}

/// A store and a load for each value that finds no register, where the most are live.
fn spills(func: &Function, run: &[Value]) -> u32 {
    let (mut live, mut most) = (FxHashSet::<Value>::default(), 0);
    for value in run.iter().rev() {
        live.remove(value);
        live.extend(func.inst(*value).operands().iter().filter(|&&operand| !func.inst(operand).is_constant()));
        most = live.len().max(most);
    }
    most.saturating_sub(REGISTERS) as u32 * 3 * INSTRUCTION
}

fn is_packed(window: &Window) -> bool {
    window.stores.len() > 1
}

/// The sums of many terms that `roots` need, short of those within such a sum.
fn long_sums(body: &Body, mut pending: Vec<Value>) -> Vec<Value> {
    let (mut sums, mut seen) = (Vec::new(), vec![false; body.func().value_count()]);
    while let Some(value) = pending.pop() {
        let fact = body.fact(value);
        if fact.kind != Kind::Varying || fact.form.op == Op::Load || std::mem::replace(&mut seen[value.index()], true) {
            continue;
        } else if !body.is_sum(value) {
            pending.extend(fact.form.operands());
            continue;
        }
        let terms = body.terms(value);
        if terms.iter().filter(|term| body.fact(term.value).kind == Kind::Varying).count() >= MIN_TERMS {
            sums.push(value);
        } else {
            pending.extend(terms.iter().map(|term| term.value));
        }
    }
    sums.sort_unstable();
    sums
}
