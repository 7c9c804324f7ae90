//! Adds instructions to a draft: each only once, in the setup if it is the same in every round, and else at its price.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cost::{Costs, INSTRUCTION};
use super::draft::{Draft, Immediate, Node, NodeData, Operation, PART_BYTES, Pointer, Recipe, parts_in, widened};
use super::round::Round;
use crate::entity::Span;
use crate::ir::{Access, Effect, Inst, IntCond, Lane, Op, Region, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Type, Value};

/// A shuffle's mask, or the bytes of a constant.
pub type Mask = SmallVec<[u8; 64]>;

pub struct Drafter<'a> {
    round: Round<'a>,
    pub costs: &'a Costs,
    draft: Draft,
    derived_from: Value,
    numbered: FxHashMap<Recipe, Node>,
    interned: FxHashMap<Mask, u32>,
}

impl<'a> Drafter<'a> {
    /// Starts a draft that has only the streams' pointers. Those are derived from `source`.
    pub fn new(round: Round<'a>, costs: &'a Costs, source: Value) -> Drafter<'a> {
        let (numbered, interned) = Default::default();
        let mut drafter = Drafter { round, costs, draft: Draft::default(), derived_from: source, numbered, interned };
        for stream in &round.body.streams.list {
            let pointer = stream.step.map(|step| Pointer {
                param: drafter.push(Recipe::Param, round.func.ty(stream.base), step != 0 || stream.has_stores),
                base: stream.base,
                step,
                start: stream.start,
                end: stream.end + step.abs() * i32::from(round.unroll - 1),
            });
            drafter.draft.pointers.push(pointer);
        }
        drafter
    }

    pub fn finish(self) -> Draft {
        self.draft
    }

    pub fn step_count(&self) -> usize {
        self.draft.steps.len()
    }

    pub fn ty(&self, node: Node) -> Type {
        self.draft.nodes[node].ty
    }

    pub fn parts_of(&self, node: Node) -> usize {
        parts_in(self.ty(node))
    }

    /// Says that the nodes made from now on do the work of `value`.
    pub fn derive_from(&mut self, value: Value) {
        self.derived_from = value;
    }

    fn push(&mut self, recipe: Recipe, ty: Type, varies: bool) -> Node {
        self.draft.nodes.push(NodeData { recipe, ty, varies, derived_from: self.derived_from })
    }

    /// A parameter of the wide loop.
    pub fn param(&mut self, ty: Type) -> Node {
        self.push(Recipe::Param, ty, true)
    }

    pub fn live_in(&mut self, value: Value) -> Node {
        let recipe = Recipe::LiveIn(value);
        if let Some(&known) = self.numbered.get(&recipe) {
            return known;
        }
        let node = self.push(recipe, self.round.func.ty(value), false);
        self.numbered.insert(recipe, node);
        node
    }

    fn add(&mut self, op: Op, shape: Shape, operands: &[Node], imm: Immediate) -> Node {
        let mut args = [Node::NONE; 3];
        args[..operands.len()].copy_from_slice(operands);
        let recipe = Recipe::Operation(Operation { op, shape, args, imm });
        if let Some(&known) = self.numbered.get(&recipe).filter(|_| op != Op::Store) {
            return known;
        }
        let is_constant = op.info().effect == Effect::Unplaced;
        let can_hoist = self.round.is_in_loop() && op != Op::Store;
        let varies = !is_constant && (!can_hoist || operands.iter().any(|&operand| self.draft.nodes[operand].varies));
        let node = self.push(recipe, op.info().result.ty(shape).expect("only plain values are drafted"), varies);
        self.numbered.insert(recipe, node);
        if varies {
            self.draft.steps.push(node);
            let is_load =
                |node: Node| matches!(self.draft.nodes[node].recipe, Recipe::Operation(Operation { op: Op::Load, .. }));
            let is_part_of_load = op == Op::Splat && is_load(operands[0]);
            self.draft.cost += if is_part_of_load { 0 } else { self.costs.of(op, shape, || self.mask(shape, imm)) };
            if !matches!(op, Op::Concat | Op::LowHalf | Op::HighHalf | Op::Store | Op::Splat) {
                self.draft.widest = self.draft.widest.max(shape.bytes());
            }
        } else if !is_constant {
            self.draft.setup.push(node);
        }
        node
    }

    /// The mask of a shuffle, be it a new one or a copy of one of the function's.
    fn mask(&self, shape: Shape, imm: Immediate) -> &[u8] {
        match imm {
            Immediate::Bytes(start) => &self.draft.bytes[start as usize..][..shape.bytes()],
            Immediate::Plain(imm) => self.round.func.bytes(&Inst::new(Op::Shuffle, shape, &[], imm)),
        }
    }

    pub fn op(&mut self, op: Op, shape: Shape, operands: &[Node]) -> Node {
        self.op_with_imm(op, shape, operands, 0)
    }

    pub fn op_with_imm(&mut self, op: Op, shape: Shape, operands: &[Node], imm: u64) -> Node {
        self.add(op, shape, operands, Immediate::Plain(imm))
    }

    fn op_with_bytes(&mut self, op: Op, operands: &[Node], bytes: &[u8]) -> Node {
        let interned = self.interned.entry(Mask::from_slice(bytes));
        let start = *interned.or_insert_with(|| Span::append(&mut self.draft.bytes, bytes.iter().copied()).start);
        self.add(op, widened(Lane::I8, bytes.len() / PART_BYTES), operands, Immediate::Bytes(start))
    }

    pub fn convert(&mut self, op: Op, to: Shape, from: Shape, operand: Node) -> Node {
        self.op_with_imm(op, to, &[operand], from.pack())
    }

    pub fn i32(&mut self, value: i32) -> Node {
        self.op_with_imm(Op::Const, Shape::I32, &[], (value as u32).into())
    }

    pub fn vector_constant(&mut self, bytes: &[u8]) -> Node {
        self.op_with_bytes(Op::VectorConst, &[], bytes)
    }

    /// Steps an induction variable on. That has no price, since few are used as data, and the others will be dropped.
    pub fn advance(&mut self, variable: Node, by: i64) -> Node {
        let (cost, shape) = (self.draft.cost, Shape::of(self.ty(variable)));
        let by = self.op_with_imm(Op::Const, shape, &[], by as u64 & shape.lane.ones());
        let next = self.op(Op::Add, shape, &[variable, by]);
        self.draft.cost = cost;
        next
    }

    pub fn compare_with_zero(&mut self, cond: IntCond, shape: Shape, lanes: Node) -> Node {
        let zero = self.vector_constant(&[0; 64][..shape.bytes()]);
        self.op_with_imm(Op::ICmp, shape, &[lanes, zero], cond as u64)
    }

    pub fn shuffle(&mut self, a: Node, b: Node, mask: &[u8]) -> Node {
        if (0..).zip(mask).all(|(byte, &entry)| entry == byte || entry == SHUFFLE_ANY) {
            return a;
        }
        let from_first = |&entry: &u8| if a == b && entry < SHUFFLE_ZERO { entry % mask.len() as u8 } else { entry };
        self.op_with_bytes(Op::Shuffle, &[a, b], &mask.iter().map(from_first).collect::<Mask>())
    }

    /// One of the vectors that stand side by side in `pack`.
    pub fn part(&mut self, mut pack: Node, part: usize) -> Node {
        while let parts @ 2.. = self.parts_of(pack) {
            let half = if part % parts < parts / 2 { Op::LowHalf } else { Op::HighHalf };
            pack = self.op(half, widened(Lane::I8, parts), &[pack]);
        }
        pack
    }

    pub fn concat(&mut self, parts: &[Node]) -> Node {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let halves = [self.concat(low), self.concat(high)];
        self.op(Op::Concat, widened(Lane::I8, 2 * self.parts_of(halves[0])), &halves)
    }

    /// The address and the immediate of an access at `offset` from a stream's pointer, which the guard then covers.
    fn address(&mut self, stream: usize, offset: i32, shape: Shape) -> (Node, u64) {
        let pointer = self.draft.pointers[stream].as_mut().expect("the stream has a step");
        pointer.end = pointer.end.max(offset + shape.bytes() as i32);
        (pointer.param, Access::new(Region::Heap, offset as u32).pack())
    }

    pub fn load(&mut self, stream: usize, offset: i32, shape: Shape) -> Node {
        let (pointer, access) = self.address(stream, offset, shape);
        self.op_with_imm(Op::Load, shape, &[pointer], access)
    }

    /// Eight bytes in a vector. An extension takes that in, which it cannot do with a load of more bytes than it reads.
    pub fn load_low_half(&mut self, stream: usize, offset: i32) -> Node {
        let (cost, zero) = (self.draft.cost, self.vector_constant(&[0; PART_BYTES]));
        let half = self.load(stream, offset, Shape::I64);
        let vector = self.op_with_imm(Op::Insert, Shape::I64X2, &[zero, half], 0);
        self.draft.cost = self.draft.cost.min(cost + INSTRUCTION);
        vector
    }

    pub fn store(&mut self, stream: usize, offset: i32, shape: Shape, data: Node) {
        let (pointer, access) = self.address(stream, offset, shape);
        self.op_with_imm(Op::Store, shape, &[pointer, data], access);
    }

    /// A pack of the vectors at these offsets: one load and one shuffle if that does it, and else a load for each.
    pub fn load_windows(&mut self, stream: usize, offsets: &[i32]) -> Node {
        let whole = widened(Lane::I32, offsets.len());
        let least = offsets.iter().copied().fold(i32::MAX, i32::min);
        let starts = || offsets.iter().map(|offset| (offset - least) as usize);
        if starts().all(|start| start + PART_BYTES <= whole.bytes()) {
            let mask: Mask = starts().flat_map(|start| start as u8..(start + PART_BYTES) as u8).collect();
            if self.costs.shuffle_instructions(&mask) == 1 {
                let loaded = self.load(stream, least, whole);
                return self.shuffle(loaded, loaded, &mask);
            }
        }
        let parts: SmallVec<[Node; 4]> =
            offsets.iter().map(|&offset| self.load(stream, offset, Shape::I32X4)).collect();
        self.concat(&parts)
    }
}
