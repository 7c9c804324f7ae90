//! Takes bounds checks out of counted loops, for a heap with no guard pages.
//!
//! A copy of the loop has pointers that step, and a counter. It runs if a guard shows that all its iterations are in bounds,
//! and the original runs otherwise. So every trap still happens in its turn.

use std::ops::Range;

use smallvec::SmallVec;

use super::compared::{heap_pointer, hull, is_always_in_bounds};
use crate::abi::bare::MAX_MEMORY_BYTES;
use crate::cfg::{Cfg, Loop, LoopData};
use crate::ir::{
    Access, Block, Builder, Count, Cursor, Definitions, Edge, Escapes, Exit, Function, Inductions, Inst, IntCond,
    Linear, Op, Placement, Region, Shape, Type, Value,
};

const I32: Shape = Shape::I32;
/// More pointers than this would not find registers.
const MAX_STREAMS: usize = 6;
/// How far from its pointer an access may lie.
const MAX_DISTANCE: i64 = 255;
/// A copy costs flash, so it must save a check for every so many of its instructions.
const INSTRUCTIONS_PER_CHECK: usize = 24;
/// Neither a span, nor the way that it moves, is longer. So no sum of the guard's wraps.
const MAX_SPAN: u32 = MAX_MEMORY_BYTES / 2;
/// How many instructions deep a value of the first iteration is computed again.
const MAX_DEPTH: u32 = 6;

/// Accesses at constant distances from each other, which move by a constant.
struct Stream {
    terms: SmallVec<[(Value, i32); 4]>,
    step: i32,
    /// What must be in bounds, from the sum of the terms, unless that is known.
    span: Option<Range<i64>>,
    /// Each with its place from that sum. The pointer is to the first.
    accesses: Vec<(Value, i64)>,
}

struct Plan {
    data: LoopData,
    entry: Edge,
    back_edge: Edge,
    count: Count,
    low_step: i32,
    streams: Vec<Stream>,
    /// The `or`s that have been taken for additions.
    additions: Vec<Value>,
    /// One for each block that the loop leaves to.
    exits: Vec<(Block, Exit)>,
}

/// Needs the blocks to have been arranged. Returns whether it has changed anything, in which case they no longer are.
pub(crate) fn run(func: &mut Function) -> bool {
    let cfg = func.cfg();
    if cfg.loops.keys().next().is_none() || func.context_layout().heap().is_none() {
        return false;
    }
    let (definitions, escapes) = (func.definitions(), Escapes::find(func, &cfg));
    let (mut builder, mut reached) = (Builder::new(Type::I32), Vec::new());
    for id in cfg.loops.keys() {
        // An earlier loop's copy may have added a way in.
        let is_as_found = !reached.contains(&cfg.loops[id].header);
        if let Some(plan) = is_as_found.then(|| Plan::new(func, &cfg, &definitions, &escapes, id)).flatten() {
            reached.extend(plan.exits.iter().map(|&(target, _)| target));
            builder.edit(func, |builder| plan.apply(builder));
        }
    }
    !reached.is_empty()
}

impl Plan {
    fn new(func: &Function, cfg: &Cfg, definitions: &Definitions, escapes: &Escapes, id: Loop) -> Option<Plan> {
        let data = cfg.loops[id];
        let &[entry, back_edge] = cfg.incoming(data.header) else { return None };
        let is_skipped = |block: Block| cfg.blocks[block].calls || cfg.blocks[block].cold;
        let (latch, start) = (cfg.edges[back_edge].from, cfg.blocks[data.header]);
        let branch = Some(func.inst(func.terminator(latch))).filter(|inst| inst.op == Op::Branch)?;
        let leaves = |edge: &Edge| !data.contains(cfg.edges[*edge].to);
        if !data.innermost
            || start.is_rare
            || data.blocks().any(is_skipped)
            || !cfg.outgoing(latch).any(|edge| leaves(&edge))
        {
            return None;
        }
        let inductions = Inductions::of_loop(func, cfg, id);
        let count = inductions.count(func, branch.args[0], func.edges(latch).next() == Some(back_edge))?;
        let is_inside = |value: Value| data.contains(definitions.block(value));
        let is_regular = |sum: &Linear| {
            let is_wrap_around = |value| inductions.variable(value).is_some_and(|variable| variable.is_wrap_around);
            sum.terms.iter().all(|&(value, _)| !is_wrap_around(value) && is_shallow(func, value, &is_inside, MAX_DEPTH))
        };
        let ends = [count.low, count.high];
        if func.ty(count.low) != Type::I32
            || !ends
                .iter()
                .all(|&end| is_regular(&Linear::of(func, end)) && is_shallow(func, end, &is_inside, MAX_DEPTH))
        {
            return None;
        }

        let (mut streams, mut additions) = (Vec::<Stream>::new(), Vec::new());
        let values = || data.blocks().flat_map(|block| func.body(block)).copied();
        for (value, inst) in values().map(|value| (value, func.inst(value))) {
            if !matches!(inst.op, Op::Load | Op::Store) || !inst.access().region.is_indexed() {
                continue;
            }
            let sum = inductions.address(func, inst.args[0]);
            let is_settled = |&or: &Value| is_shallow(func, or, &is_inside, MAX_DEPTH);
            let Some(step) =
                inductions.step(&sum).filter(|_| is_regular(&sum) && sum.assumed_additions.iter().all(is_settled))
            else {
                continue;
            };
            let place = i64::from(sum.constant) + i64::from(inst.access().offset);
            let span = sum.constant.into()..place + inst.shape.bytes() as i64;
            let is_proved =
                inst.access().region == Region::InBounds || is_always_in_bounds(func, inst, inst.shape.bytes());
            if step == 0 && is_proved
                || span.end - span.start > (MAX_SPAN / 4).into()
                || sum.constant.unsigned_abs() > MAX_SPAN / 4
            {
                continue;
            }
            let joins = |stream: &&mut Stream| {
                stream.terms == sum.terms && (place - stream.accesses[0].1).abs() <= MAX_DISTANCE
            };
            let (span, has_room) = ((!is_proved).then_some(span), streams.len() < MAX_STREAMS);
            match streams.iter_mut().find(joins) {
                Some(stream) => {
                    stream.span = stream.span.take().into_iter().chain(span).reduce(hull);
                    stream.accesses.push((value, place));
                }
                None if has_room => {
                    streams.push(Stream { terms: sum.terms, step, span, accesses: vec![(value, place)] })
                }
                None => continue,
            }
            additions.extend(sum.assumed_additions);
        }
        let saved: usize = streams.iter().map(|stream| stream.accesses.len().div_ceil(2)).sum();
        if saved * INSTRUCTIONS_PER_CHECK < values().count().max(1) {
            return None;
        }

        let mut exits = Vec::new();
        for edge in data.blocks().flat_map(|block| cfg.outgoing(block)).filter(leaves) {
            if exits.iter().all(|&(target, _)| target != cfg.edges[edge].to) {
                exits.push((cfg.edges[edge].to, escapes.through(cfg, id, edge)?));
            }
        }
        let low_step = inductions.step(&Linear::of(func, count.low))?;
        Some(Plan { data, entry, back_edge, count, low_step, streams, additions, exits })
    }

    fn apply(&self, out: &mut Builder) {
        let (blocks, header): (Vec<Block>, _) = (self.data.blocks().collect(), self.data.header);
        let func = out.func_mut();
        self.exits.iter().for_each(|(_, exit)| _ = exit.open(func));
        let (latch, starts) = (func.edge_source(self.back_edge), func.edge_args(self.entry).to_vec());
        let stays_if = func.edges(latch).next() == Some(self.back_edge);
        let inside: Vec<Value> = blocks.iter().flat_map(|&block| func.body(block)).copied().collect();
        let copy = Cursor::new(func).clone_region(&blocks);

        let (old_blocks, start, refused) = (out.func().layout().len(), out.create_block(), out.create_block());
        out.func_mut().redirect(self.entry, start);
        out.func_mut().set_edge_args(self.entry, &[]);
        out.switch_to(start);
        let mut guard = Guard { params: out.func().params(header).to_vec(), out, starts: &starts, inside, refused };
        let (last, pointers) = guard.of(self);
        let iterations = out.binary_imm(Op::Add, I32, last, 1);
        out.jump(copy.block(header), &[&starts[..], &pointers, &[iterations]].concat());
        out.switch_to(refused);
        out.mark_rare();
        out.jump(header, &starts);

        let (fast, latch, func) = (copy.block(header), copy.block(latch), out.func_mut());
        let placements: Vec<_> =
            func.layout()[old_blocks..].iter().map(|&block| (block, Placement::Before(fast))).collect();
        func.place_blocks(&placements);
        let back_edge = func.edges(latch).nth(usize::from(!stays_if)).expect("it is a branch");
        let constant =
            |func: &mut Function, number: i32| func.create(Inst::new(Op::Const, I32, &[], (number as u32).into()));
        let append = |func: &mut Function, op, operands: &[Value], imm| {
            let value = func.create(Inst::new(op, I32, operands, imm));
            func.append(latch, value);
            value
        };
        for stream in &self.streams {
            let pointer = func.add_param(fast, Type::I32);
            for &(access, place) in &stream.accesses {
                let mut inst = *func.inst(copy.value(access));
                (inst.args[0], inst.imm) =
                    (pointer, Access::new(Region::Memory, (place - stream.accesses[0].1) as u32).pack());
                func.replace(copy.value(access), inst);
            }
            let step = constant(func, stream.step);
            let next = if stream.step == 0 { pointer } else { append(func, Op::Advance, &[pointer, step], 0) };
            func.add_arg(back_edge, next);
        }
        let (counter, zero) = (func.add_param(fast, Type::I32), constant(func, 0));
        let left = append(func, Op::CountDown, &[counter], 0);
        let test = append(func, Op::ICmp, &[left, zero], if stays_if { IntCond::Ne } else { IntCond::Eq } as u64);
        func.add_arg(back_edge, left);
        func.map_operands(func.terminator(latch), |_| test);
    }
}

/// Whether few instructions of the loop lead to `value`, which is linear in its induction variables.
fn is_shallow(func: &Function, value: Value, is_inside: &impl Fn(Value) -> bool, depth: u32) -> bool {
    let inst = func.inst(value);
    !is_inside(value)
        || inst.op == Op::Param
        || depth > 0 && inst.operands().iter().all(|&operand| is_shallow(func, operand, is_inside, depth - 1))
}

struct Guard<'a> {
    out: &'a mut Builder,
    /// The header's, and what they start as.
    params: Vec<Value>,
    starts: &'a [Value],
    /// The loop's instructions.
    inside: Vec<Value>,
    refused: Block,
}

impl Guard<'_> {
    /// What `value` is in the first iteration.
    fn first(&mut self, value: Value) -> Value {
        if let Some(position) = self.params.iter().position(|&param| param == value) {
            return self.starts[position];
        } else if !self.inside.contains(&value) {
            return value;
        }
        let mut inst = *self.out.func().inst(value);
        (0..inst.operands().len()).for_each(|position| inst.args[position] = self.first(inst.args[position]));
        self.out.push(inst)
    }

    fn require(&mut self, cond: IntCond, a: Value, b: Value) {
        let holds = self.out.icmp(cond, I32, a, b);
        if self.out.func().constant(holds) != Some(1) {
            let next = self.out.create_block();
            self.out.branch(holds, next, self.refused);
            self.out.switch_to(next);
        }
    }

    fn with(&mut self, op: Op, value: Value, number: i64) -> Value {
        self.out.binary_imm(op, I32, value, number as u64)
    }

    /// The number of the last iteration, from zero.
    fn last_iteration(&mut self, Plan { count: Count { cond, low, high, step }, low_step, .. }: &Plan) -> Value {
        let (cond, step, [low, high]) = (*cond, i64::from(*step), [*low, *high].map(|end| self.first(end)));
        let distance = self.out.binary(Op::Sub, I32, high, low);
        let last = if cond == IntCond::Ne {
            self.with(Op::UDiv, distance, step)
        } else {
            let short = self.with(Op::Sub, distance, matches!(cond, IntCond::ULt | IntCond::SLt).into());
            let whole = self.with(Op::UDiv, short, step);
            let (more, goes_on, none) =
                (self.with(Op::Add, whole, 1), self.out.icmp(cond, I32, low, high), self.out.i32(0));
            self.out.select(goes_on, more, none)
        };
        // An end could be stepped over, or wrap.
        if step != 1 || matches!(cond, IntCond::ULe | IntCond::SLe) {
            let [low, high] = [(low, i64::from(*low_step)), (high, i64::from(*low_step) - step)].map(|(end, step)| {
                let travel = self.with(Op::Mul, last, step);
                self.out.binary(Op::Add, I32, end, travel)
            });
            self.require(cond.inverse(), low, high);
        }
        last
    }

    /// Makes the tests. Gives the number of the last iteration, and the streams' first pointers.
    fn of(&mut self, plan: &Plan) -> (Value, Vec<Value>) {
        let (last, zero) = (self.last_iteration(plan), self.out.i32(0));
        let longest_step = plan.streams.iter().map(|stream| stream.step.unsigned_abs()).fold(1, u32::max);
        let most = self.out.i32(1 << (MAX_SPAN / longest_step).max(1).ilog2());
        self.require(IntCond::ULt, last, most);
        for &or in &plan.additions {
            let [index, bits, _] = self.out.func().inst(or).args;
            let index = self.first(index);
            let common = self.out.binary(Op::And, I32, index, bits);
            self.require(IntCond::Eq, common, zero);
        }
        let heap = *self.out.func().context_layout().heap().expect("the loop accesses it");
        let size = plan.streams.iter().any(|stream| stream.span.is_some()).then(|| self.out.memory_size(&heap));
        let sums: Vec<Value> = plan.streams.iter().map(|stream| self.test_stream(stream, last, size)).collect();
        let pointer = |(stream, sum): (&Stream, Value)| {
            let index = self.with(Op::Add, sum, stream.accesses[0].1);
            self.out.append(heap_pointer(index, 0))
        };
        (last, plan.streams.iter().zip(sums).map(pointer).collect())
    }

    /// Gives the sum of its terms in the first iteration.
    fn test_stream(&mut self, stream: &Stream, last: Value, size: Option<Value>) -> Value {
        let mut sum = self.out.i32(0);
        for &(value, factor) in &stream.terms {
            let value = self.first(value);
            let term = self.with(Op::Mul, value, factor.into());
            sum = self.out.binary(Op::Add, I32, sum, term);
        }
        if let (Some(span), Some(size)) = (&stream.span, size) {
            let (start, travel) = (self.with(Op::Add, sum, span.start), self.with(Op::Mul, last, stream.step.into()));
            let moved = self.out.binary(Op::Add, I32, start, travel);
            let (lowest, highest) = if stream.step < 0 { (moved, start) } else { (start, moved) };
            // From a start that is not negative, the end has not wrapped.
            let (end, is_negative) =
                (self.with(Op::Add, highest, span.end - span.start), self.with(Op::SShr, lowest, 31));
            let end = self.out.binary(Op::Or, I32, end, is_negative);
            self.require(IntCond::ULe, end, size);
        }
        sum
    }
}
