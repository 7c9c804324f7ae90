//! Chooses the scalars in which each vector is loaded, and crosses from block to block.
//!
//! Values that only pass their lanes on to each other form a class. Each operation that makes or reads a member votes
//! for its own lanes, with more weight in a loop. Narrow lanes travel in words.

use super::int_lane;
use crate::entity::Table;
use crate::ir::{Block, Function, Imm, Inst, Lane, Op, Shape, Value};

/// From this depth on, loops weigh alike.
const MAX_DEPTH: u32 = 8;

#[derive(Default)]
pub(super) struct Layouts {
    /// The block's number of enclosing loops, taking a loop as all from its header to its last branch back.
    depths: Table<Block, u32>,
    /// The same for the block that defines a value.
    value_depths: Table<Value, u32>,
    used_in_inner_loop: Table<Value, bool>,
    /// A union-find forest.
    parents: Table<Value, Value>,
    votes: Vec<(Value, Lane, u32)>,
    lanes: Table<Value, Option<Lane>>,
}

impl Layouts {
    /// The pieces of a vector, or of a scalar load that goes into one. `None` if nothing reads its lanes.
    pub fn of(&self, value: Value) -> Option<Lane> {
        self.lanes[value]
    }

    pub fn is_used_in_inner_loop(&self, value: Value) -> bool {
        self.used_in_inner_loop[value]
    }

    pub fn infer(&mut self, func: &Function, word: Lane) {
        self.find_depths(func);
        self.value_depths.reset(func.value_count(), 0);
        self.used_in_inner_loop.reset(func.value_count(), false);
        self.parents.reset(func.value_count(), Value::NONE);
        self.votes.clear();
        for &block in func.layout() {
            let depth = self.depths[block];
            for &value in func.body(block) {
                self.value_depths[value] = depth;
                self.visit(func, value, depth);
            }
            for edge in func.edges(block) {
                for (&param, &arg) in func.params(func.edge_target(edge)).iter().zip(func.edge_args(edge)) {
                    self.link(func, param, arg);
                }
            }
        }
        self.count_votes(func, word);
    }

    fn find_depths(&mut self, func: &Function) {
        // Backwards, a loop opens at the last edge to a block that is yet to come, and closes at that block.
        const UNSEEN: u32 = u32::MAX;
        const HEADER: u32 = u32::MAX - 1;
        self.depths.reset(func.block_count(), UNSEEN);
        let mut depth = 0;
        for &block in func.layout().iter().rev() {
            for target in func.edges(block).map(|edge| func.edge_target(edge)) {
                if self.depths[target] == UNSEEN {
                    (self.depths[target], depth) = (HEADER, depth + 1);
                }
            }
            depth -= u32::from(std::mem::replace(&mut self.depths[block], depth) == HEADER);
        }
    }

    fn visit(&mut self, func: &Function, value: Value, depth: u32) {
        let inst = func.inst(value);
        if !inst.shape.is_vector() {
            return;
        }
        let weight = 1 << (2 * depth.min(MAX_DEPTH));
        let (made, read) = lanes_of(func, inst);
        self.votes.extend(made.map(|lane| (value, lane, weight)));
        for (position, &operand) in inst.operands().iter().enumerate() {
            self.used_in_inner_loop[operand] |= self.value_depths[operand] < depth;
            let is_element = matches!(inst.op, Op::Splat | Op::Insert) && position == inst.operands().len() - 1;
            match read {
                _ if is_element && made.is_none() && !func.inst(operand).is_constant() => self.unite(value, operand),
                _ if !Shape::of(func.ty(operand)).is_vector() => {}
                Some(lane) => self.votes.push((operand, lane, weight)),
                None => self.link(func, value, operand),
            }
        }
    }

    /// A constant has every layout for nothing, so it must not tie classes together.
    fn link(&mut self, func: &Function, value: Value, source: Value) {
        if Shape::of(func.ty(source)).is_vector() && !func.inst(source).is_constant() {
            self.unite(value, source);
        }
    }

    fn unite(&mut self, a: Value, b: Value) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            self.parents[a.max(b)] = a.min(b);
        }
    }

    fn root(&mut self, mut value: Value) -> Value {
        let mut root = value;
        while self.parents[root] != Value::NONE {
            root = self.parents[root];
        }
        while value != root {
            value = std::mem::replace(&mut self.parents[value], root);
        }
        root
    }

    fn count_votes(&mut self, func: &Function, word: Lane) {
        let mut votes = std::mem::take(&mut self.votes);
        votes.retain(|vote| !func.inst(vote.0).is_constant());
        votes.iter_mut().for_each(|vote| vote.0 = self.root(vote.0));
        votes.sort_unstable_by_key(|vote| vote.0);
        self.lanes.reset(func.value_count(), None);
        for class in votes.chunk_by(|a, b| a.0 == b.0) {
            let mut totals = [0u64; Lane::ALL.len()];
            for &(_, lane, weight) in class {
                totals[if lane.bytes() < 4 { word } else { lane } as usize] += u64::from(weight);
            }
            self.lanes[class[0].0] = Lane::ALL.into_iter().max_by_key(|&lane| totals[lane as usize]);
        }
        // A parent is an earlier value.
        for value in self.lanes.keys().filter(|&value| self.parents[value] != Value::NONE) {
            self.lanes[value] = self.lanes[self.parents[value]];
        }
        self.votes = votes;
    }
}

/// The lanes that an instruction makes and those that it reads. With none to read, it passes its operands' lanes on.
fn lanes_of(func: &Function, inst: &Inst) -> (Option<Lane>, Option<Lane>) {
    let lane = inst.shape.lane;
    let is_only_moved = |element| matches!(func.inst(element).op, Op::Load | Op::Extract | Op::Const);
    match inst.op {
        Op::Load | Op::Store | Op::Select | Op::BitSelect | Op::LaneSelectRelaxed | Op::Blend | Op::MaskSExtend => {
            (None, None)
        }
        Op::And | Op::Or | Op::Xor | Op::AndNot | Op::Not => (None, None),
        Op::MaskAnd | Op::MaskOr | Op::MaskXor | Op::MaskNot | Op::MaskAny => (None, None),
        Op::Splat | Op::Insert if lane.bytes() >= 4 && inst.operands().last().copied().is_some_and(is_only_moved) => {
            (None, None)
        }
        Op::Splat | Op::Insert => (Some(lane), None),
        // Producers move any lanes as integers.
        Op::Extract if !lane.is_float() => (None, None),
        Op::Shuffle if moves_quarters(func.bytes(inst)) => (None, None),
        Op::SNarrow | Op::UNarrow => (Some(lane), Some(int_lane(2 * lane.bytes()))),
        Op::SAddPairs | Op::UAddPairs | Op::Dot | Op::DotRelaxed => (Some(lane), Some(int_lane(lane.bytes() / 2))),
        Op::FCmp => (Some(lane.as_int()), Some(lane)),
        _ if inst.op.info().imm == Imm::Source => (Some(lane), Some(inst.source().lane)),
        _ => (Some(lane), Some(lane)),
    }
}

/// Whether a shuffle keeps each aligned group of four bytes together.
fn moves_quarters(mask: &[u8]) -> bool {
    let is_whole = |quarter: &[u8]| {
        quarter.iter().zip(0..).all(|(&entry, offset)| entry >= 32 || entry == (quarter[0] & !3) + offset)
    };
    mask.chunks(4).all(is_whole)
}
