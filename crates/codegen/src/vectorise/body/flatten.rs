//! If-conversion: makes one block of a loop's iteration, on the assumption that it takes no exit.

use smallvec::SmallVec;

use super::{Body, Carried, Kind, is_plain};
use crate::cfg::{Cfg, Loop};
use crate::ir::{Block, Builder, Edge, FloatCond, Function, Inductions, Inst, IntCond, Lane, Op, Shape, Type, Value};
use crate::remark::Obstacle;

pub const MAX_INSTRUCTIONS: usize = 800;

/// A set of a loop's blocks, by their position in it.
type Blocks = u64;

/// A way out of the loop that a counter decides. The loop goes on while `low cond high`, and the two come `step` closer
/// in each iteration. For an order, only one of them moves, so neither wraps.
#[derive(Clone, Copy)]
pub struct Count {
    pub cond: IntCond,
    pub low: Value,
    pub high: Value,
    pub step: u32,
    /// It is tested when the iteration has done all its work.
    pub is_last: bool,
}

/// What an iteration does besides its stores.
#[derive(Default)]
pub struct Iteration {
    pub counts: Vec<Count>,
    /// Bools that the data decides, each of which leads to a trap or to rare code.
    pub failures: Vec<Value>,
    /// Bools that are the same in every iteration, each of which leaves the loop.
    pub fixed_exits: Vec<Value>,
    /// For each of the header's parameters.
    pub carried: Vec<Carried>,
    /// The exit that is tested last, with the bool that takes it, if a counter decides that.
    pub last_exit: Option<(Edge, Value)>,
    /// Its blocks, each with the share of iterations that it is taken to run in.
    pub shares: Vec<(Block, f32)>,
    /// The branches on data, weighted likewise.
    pub data_branches: f32,
}

struct Flattener<'a, 'b> {
    body: Body<'a>,
    func: &'b Function,
    cfg: &'b Cfg,
    id: Loop,
    /// The blocks that an iteration is assumed to keep to.
    blocks: &'b [Block],
    found: Iteration,
    /// For each edge within the loop, what holds if an iteration takes it, and in what share of them.
    taken: SmallVec<[(Edge, Option<Value>, f32); 8]>,
}

impl<'a> Body<'a> {
    pub fn of_loop(
        builder: &'a mut Builder,
        func: &Function,
        cfg: &Cfg,
        id: Loop,
    ) -> Result<(Body<'a>, Iteration), Obstacle> {
        let blocks = &common_blocks(cfg, id)?;
        check_instructions(func, cfg, blocks)?;
        let (header, inductions) = (cfg.loops[id].header, Inductions::of_loop(func, cfg, id));
        let mut body = Body::new(builder, true);
        let add = |&param: &Value| {
            let kind = inductions.variable(param).map_or(Kind::Varying, |found| Kind::with_step(found.step.into()));
            body.add_input(func, param, kind)
        };
        let params: Vec<Value> = func.params(header).iter().map(add).collect();
        params.iter().enumerate().for_each(|(position, &param)| body.find_stride(func, cfg, id, position, param));

        let mut flattener =
            Flattener { body, func, cfg, id, blocks, found: Iteration::default(), taken: SmallVec::new() };
        let mut predicates = SmallVec::<[Option<Value>; 8]>::new();
        for (&block, twin) in blocks.iter().zip(earliest_twins(cfg, blocks)) {
            let predicate = match predicates.get(twin) {
                _ if block == header => None,
                Some(&predicate) => predicate,
                None => flattener.any_edge_into(block),
            };
            predicates.push(predicate);
            flattener.add_block(block, predicate)?;
        }
        let nexts = flattener.arriving_at(header)?;
        let Flattener { mut body, mut found, .. } = flattener;
        found.carried = params.into_iter().zip(nexts).map(|pair| body.carried(pair)).collect::<Result<_, _>>()?;
        if found.counts.is_empty() { Err(Obstacle::Uncounted) } else { Ok((body, found)) }
    }
}

/// Those on a way round the loop that passes nothing rare.
fn common_blocks(cfg: &Cfg, id: Loop) -> Result<Vec<Block>, Obstacle> {
    let (data, mut blocks) = (cfg.loops[id], Vec::new());
    for block in data.blocks().rev().filter(|&block| !cfg.blocks[block].is_rare) {
        if cfg.outgoing(block).map(|edge| cfg.edges[edge].to).any(|to| to == data.header || blocks.contains(&to)) {
            blocks.push(block);
        }
        if blocks.len() > Blocks::BITS as usize {
            return Err(Obstacle::TooLong);
        }
    }
    let mut reached = Vec::new();
    for block in blocks.into_iter().rev() {
        if block == data.header || cfg.forward_edges(block).any(|edge| reached.contains(&edge.from)) {
            reached.push(block);
        }
    }
    if reached.is_empty() { Err(Obstacle::Short) } else { Ok(reached) }
}

fn check_instructions(func: &Function, cfg: &Cfg, blocks: &[Block]) -> Result<(), Obstacle> {
    let blocks = || blocks.iter().copied();
    if blocks().any(|block| cfg.blocks[block].calls) {
        return Err(Obstacle::Call);
    } else if blocks().map(|block| func.body(block).len()).sum::<usize>() > MAX_INSTRUCTIONS {
        return Err(Obstacle::TooLong);
    }
    blocks().flat_map(|block| func.instructions(block)).try_for_each(|value| match func.inst(value) {
        inst if is_plain(inst) => Ok(()),
        Inst { op: Op::Jump | Op::Branch | Op::TrapIf, .. } => Ok(()),
        Inst { op: Op::FloatToS | Op::FloatToU, shape: Shape::I32, .. } => Ok(()),
        Inst { op: Op::Switch, .. } => Err(Obstacle::Switch),
        Inst { op: Op::Load | Op::Store | Op::StackLoad | Op::StackStore, .. } => Err(Obstacle::OtherMemory),
        inst if inst.op.is_atomic() || inst.op == Op::Fence => Err(Obstacle::Atomic),
        _ => Err(Obstacle::MayTrap),
    })
}

/// For each of an iteration's blocks, the position of the first that runs in just the same iterations.
fn earliest_twins(cfg: &Cfg, blocks: &[Block]) -> SmallVec<[usize; 8]> {
    let (position, count) = (|block: Block| blocks.binary_search(&block).ok(), blocks.len());
    let mut dominators = SmallVec::<[Blocks; 8]>::from_elem(1, count);
    let mut post_dominators = SmallVec::<[Blocks; 8]>::from_elem(0, count);
    for (own, &block) in blocks.iter().enumerate().skip(1) {
        let sources = cfg.forward_edges(block).filter_map(|edge| position(edge.from));
        dominators[own] = sources.fold(Blocks::MAX, |set, from| set & dominators[from]) | 1 << own;
    }
    for (own, &block) in blocks.iter().enumerate().rev() {
        let targets = cfg.outgoing(block).filter_map(|edge| position(cfg.edges[edge].to));
        // The header's set is still empty, as that of the iteration's end would be.
        post_dominators[own] = targets.fold(Blocks::MAX, |set, to| set & post_dominators[to]) | 1 << own;
    }
    let are_twins = |first: usize, own: usize| dominators[own] >> first & post_dominators[first] >> own & 1 != 0;
    (0..count).map(|own| (0..own).find(|&first| are_twins(first, own)).unwrap_or(own)).collect()
}

impl Flattener<'_, '_> {
    fn edges_into(&self, block: Block) -> SmallVec<[(Edge, Option<Value>, f32); 4]> {
        self.taken.iter().copied().filter(|&(edge, ..)| self.func.edge_target(edge) == block).collect()
    }

    fn any_edge_into(&mut self, block: Block) -> Option<Value> {
        let predicates: Option<Vec<Value>> = self.edges_into(block).iter().map(|&(_, taken, _)| taken).collect();
        predicates?.into_iter().reduce(|a, b| self.body.operation(Op::MaskOr, Shape::I32, &[a, b]))
    }

    fn both(&mut self, predicate: Option<Value>, condition: Value) -> Value {
        predicate.map_or(condition, |predicate| self.body.operation(Op::MaskAnd, Shape::I32, &[predicate, condition]))
    }

    /// What the edges within the loop give to the parameters of `block`.
    fn arriving_at(&mut self, block: Block) -> Result<Vec<Value>, Obstacle> {
        let (func, edges) = (self.func, self.edges_into(block));
        let merge = |(position, &param): (usize, &Value)| {
            if !matches!(func.ty(param), Type::I32 | Type::I64 | Type::F32 | Type::F64) {
                return Err(Obstacle::Operation);
            }
            let mut merged = Value::NONE;
            for &(edge, taken, _) in edges.iter().rev() {
                let arg = self.body.import(func, func.edge_args(edge)[position]);
                merged =
                    taken.filter(|_| merged != Value::NONE).map_or(arg, |taken| self.body.select(taken, arg, merged));
            }
            Ok(merged)
        };
        func.params(block).iter().enumerate().map(merge).collect()
    }

    fn add_block(&mut self, block: Block, predicate: Option<Value>) -> Result<(), Obstacle> {
        let (func, data) = (self.func, self.cfg.loops[self.id]);
        let mut share = 1.0;
        if block != data.header {
            share = self.edges_into(block).iter().map(|&(.., share)| share).sum();
            let args = self.arriving_at(block)?;
            self.body.copies.extend(func.params(block).iter().copied().zip(args));
        }
        self.found.shares.push((block, share));
        for &value in func.body(block) {
            match *func.inst(value) {
                Inst { op: Op::TrapIf, args: [condition, ..], .. } => {
                    let condition = self.body.import(func, condition);
                    self.add_exit(predicate, condition, true)?;
                }
                inst @ Inst { op: Op::FloatToS | Op::FloatToU, .. } => self.add_truncation(value, inst, predicate),
                _ => self.body.copy(func, value, predicate)?,
            }
        }

        let mut edges = func.edges(block);
        let (first, Some(second)) = (edges.next().expect("it is in a loop"), edges.next()) else {
            self.taken.extend(func.edges(block).map(|edge| (edge, predicate, share)));
            return Ok(());
        };
        let condition = self.body.import(func, func.inst(func.terminator(block)).args[0]);
        let ways = [(first, condition), (second, self.body.not(condition))];
        let Some(leaving) = ways.iter().position(|&(edge, _)| !self.blocks.contains(&func.edge_target(edge))) else {
            self.found.data_branches += if self.body.facts[condition].is_closed { 0.0 } else { share };
            for (edge, condition) in ways {
                let taken = self.both(predicate, condition);
                self.taken.push((edge, Some(taken), share / 2.0));
            }
            return Ok(());
        };
        let ((exit, leaves), (onward, _)) = (ways[leaving], ways[1 - leaving]);
        self.taken.push((onward, predicate, share));
        let counts = self.found.counts.len();
        let is_detour = data.contains(func.edge_target(exit));
        self.add_exit(predicate, leaves, is_detour || self.cfg.blocks[func.edge_target(exit)].cold)?;
        if let Some(count) = self.found.counts.get_mut(counts)
            && predicate.is_none()
            && !is_detour
            && func.edge_target(onward) == data.header
        {
            count.is_last = true;
            self.found.last_exit = Some((exit, leaves));
        }
        Ok(())
    }

    fn add_exit(&mut self, predicate: Option<Value>, leaves: Value, is_failure: bool) -> Result<(), Obstacle> {
        if let Some(count) = self.count(leaves) {
            self.found.counts.push(count);
            return Ok(());
        }
        let taken = self.both(predicate, leaves);
        match [taken, leaves].into_iter().find(|&condition| self.body.facts[condition].kind == Kind::Uniform) {
            Some(condition) => self.found.fixed_exits.push(condition),
            None if is_failure => self.found.failures.push(taken),
            None => return Err(Obstacle::Search),
        }
        Ok(())
    }

    fn count(&self, leaves: Value) -> Option<Count> {
        let compare = Some(self.body.func().inst(leaves)).filter(|compare| compare.op == Op::ICmp)?;
        let ([a, b, _], cond) = (compare.args, compare.int_cond().inverse());
        let (a_step, b_step) = (self.body.facts[a].kind.step()?, self.body.facts[b].kind.step()?);
        let (cond, low, high) = if a_step > b_step { (cond, a, b) } else { (cond.swapped(), b, a) };
        let is_order = matches!(cond, IntCond::ULt | IntCond::ULe | IntCond::SLt | IntCond::SLe);
        let ends = a_step != b_step && (cond == IntCond::Ne || is_order && (a_step == 0 || b_step == 0));
        ends.then_some(Count { cond, low, high, step: a_step.abs_diff(b_step) as u32, is_last: false })
    }

    /// A conversion that may trap becomes one that cannot, and a failure where the two might differ.
    fn add_truncation(&mut self, value: Value, inst: Inst, predicate: Option<Value>) {
        let (from, body) = (inst.source(), &mut self.body);
        let float = body.import(self.func, inst.args[0]);
        let mut compare = |cond: FloatCond, operand: Value, bound: f64| {
            let bits = if from.lane == Lane::F32 { (bound as f32).to_bits().into() } else { bound.to_bits() };
            let bound = body.constant(from, bits);
            body.push(Inst::new(Op::FCmp, from, &[operand, bound], cond as u64))
        };
        let limit = -f64::from(i32::MIN);
        let least = if inst.op == Op::FloatToS { -limit } else { -1.0 };
        let tests = [compare(FloatCond::Gt, float, least), compare(FloatCond::Lt, float, limit)];
        let is_in_range = body.operation(Op::MaskAnd, Shape::I32, &tests);
        let fails = body.not(is_in_range);
        let converted = body.push(Inst::conversion(Op::FloatToSSat, Shape::I32, from, float));
        body.copies.insert(value, converted);
        let failure = self.both(predicate, fails);
        self.found.failures.push(failure);
    }
}
