//! Drafts the instructions that compute items: alone, or side by side in a pack of two or four.
//!
//! A draft is defined in the function but stands in no block, so that a plan which loses can be dropped.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::body::{Body, Item};
use super::cost::Costs;
use super::recurrences::Recurrence;
use crate::entity::Span;
use crate::ir::{Access, Effect, Function, Imm, Inst, IntCond, Lane, Op, Region, Role, Shape, Type, Value, Width};

pub(super) type Items = SmallVec<[Item; 4]>;

/// How many packs may be tried for each instruction and iteration.
const PACKS_PER_ITEM: usize = 2;

/// The shape of `parts` vectors side by side.
pub(super) fn widened(lane: Lane, parts: usize) -> Shape {
    Shape::vector(lane, Width::ALL[parts / 2])
}

/// Whether each 128-bit part of the result depends only on that part of the operands.
fn works_in_parts(inst: &Inst) -> bool {
    let info = inst.op.info();
    let keeps_lanes = match info.imm {
        Imm::None | Imm::IntCond | Imm::FloatCond => true,
        Imm::Source => inst.source().lane.bytes() == inst.shape.lane.bytes(),
        _ => false,
    };
    inst.shape.is_vector()
        && keeps_lanes
        && matches!(info.result, Role::Val | Role::Test)
        && info
            .operands
            .iter()
            .all(|role| matches!(role, Role::Val | Role::Test | Role::Source | Role::Count | Role::Bool))
}

/// The result of drafting.
#[derive(Default)]
pub(super) struct Draft {
    /// What is the same in every iteration.
    pub setup: Vec<Value>,
    pub steps: Vec<Value>,
    /// The price of the steps.
    pub cost: u32,
    /// The bytes of the widest vector that is computed, and not only put together.
    pub widest: usize,
    /// For each stream that the guard checks: the parameter that points to it, and how far from that it is accessed.
    pub pointers: Vec<Option<(Value, i32)>>,
    /// The parameter that stands for each of the loop's, for use as one vector or scalar.
    pub params: Vec<Value>,
}

pub(super) struct Packer<'a> {
    pub func: &'a mut Function,
    pub body: &'a Body,
    pub costs: &'a Costs,
    pub unroll: u8,
    pub draft: Draft,
    singles: FxHashMap<Item, Value>,
    packs: FxHashMap<Items, Value>,
    /// The pack and the part that each item has been computed in.
    placed: FxHashMap<Item, (Value, usize)>,
    numbered: FxHashMap<Inst, Value>,
    interned: FxHashMap<SmallVec<[u8; 64]>, u64>,
    varying: FxHashSet<Value>,
}

impl<'a> Packer<'a> {
    pub fn new(func: &'a mut Function, body: &'a Body, costs: &'a Costs, unroll: u8) -> Packer<'a> {
        let mut packer = Packer {
            func,
            body,
            costs,
            unroll,
            draft: Draft::default(),
            singles: FxHashMap::default(),
            packs: FxHashMap::default(),
            placed: FxHashMap::default(),
            numbered: FxHashMap::default(),
            interned: FxHashMap::default(),
            varying: FxHashSet::default(),
        };
        for stream in &body.streams.list {
            let pointer = stream.step.map(|step| match step == 0 && !stream.has_stores {
                true => packer.func.define_unplaced(Op::Param, Type::I32),
                false => packer.param(Type::I32),
            });
            let reach = stream.span.1 + stream.step.unwrap_or(0).abs() * (i32::from(unroll) - 1);
            packer.draft.pointers.push(pointer.map(|pointer| (pointer, reach)));
        }
        for param in &body.params {
            let copy = packer.param(packer.func.ty(param.value));
            packer.draft.params.push(copy);
        }
        packer
    }

    /// A parameter of the wide loop.
    pub fn param(&mut self, ty: Type) -> Value {
        let param = self.func.define_unplaced(Op::Param, ty);
        self.varying.insert(param);
        param
    }

    pub fn emit(&mut self, inst: Inst) -> Value {
        if let Some(&known) = self.numbered.get(&inst).filter(|_| inst.op != Op::Store) {
            return known;
        }
        let info = inst.op.info();
        let value = self.func.define(inst, info.result.ty(inst.shape).expect("only plain values are drafted"));
        self.numbered.insert(inst, value);
        // In straight code nothing is a parameter, and nothing moves.
        let varies =
            self.body.params.is_empty() || inst.operands().iter().any(|operand| self.varying.contains(operand));
        if info.effect == Effect::Unplaced {
        } else if varies || inst.op == Op::Store {
            self.varying.insert(value);
            self.draft.steps.push(value);
            self.draft.cost += self.costs.of(self.func, &inst);
            if !matches!(inst.op, Op::Concat | Op::LowHalf | Op::HighHalf | Op::Store | Op::Splat) {
                self.draft.widest = self.draft.widest.max(inst.shape.bytes());
            }
        } else {
            self.draft.setup.push(value);
        }
        value
    }

    pub fn op(&mut self, op: Op, shape: Shape, operands: &[Value]) -> Value {
        self.emit(Inst::new(op, shape, operands, 0))
    }

    pub fn i32(&mut self, value: i32) -> Value {
        self.emit(Inst::new(Op::Const, Shape::I32, &[], (value as u32).into()))
    }

    /// A constant, or a shuffle.
    pub fn with_bytes(&mut self, op: Op, operands: &[Value], bytes: &[u8]) -> Value {
        let pool = &mut self.func.bytes;
        let interned = self.interned.entry(SmallVec::from_slice(bytes));
        let imm = *interned.or_insert_with(|| Span::append(pool, bytes.iter().copied()).start.into());
        self.emit(Inst::new(op, widened(Lane::I8, bytes.len() / 16), operands, imm))
    }

    pub fn against_zero(&mut self, cond: IntCond, shape: Shape, lanes: Value) -> Value {
        let zero = self.with_bytes(Op::VectorConst, &[], &[0; 64][..shape.bytes()]);
        self.emit(Inst::new(Op::ICmp, shape, &[lanes, zero], cond as u64))
    }

    pub fn parts_of(&self, value: Value) -> usize {
        Shape::of(self.func.ty(value)).bytes() / 16
    }

    /// Where `position` of an iteration lies, from the stream's pointer. That points to the lowest iteration.
    pub fn offset(&self, stream: usize, position: i32, iteration: u8) -> i32 {
        let step = self.body.streams.list[stream].step.unwrap_or(0);
        position + step * i32::from(iteration) - (step * (i32::from(self.unroll) - 1)).min(0)
    }

    /// A load from a stream that the guard checks, or with `stored` a store.
    pub fn access(&mut self, stream: usize, offset: i32, shape: Shape, stored: Option<Value>) -> Value {
        let (pointer, reach) = self.draft.pointers[stream].as_mut().expect("the stream is checked");
        *reach = (offset + shape.bytes() as i32).max(*reach);
        let (pointer, access) = (*pointer, Access::new(Region::Heap, offset as u32).pack());
        self.emit(match stored {
            Some(stored) => Inst::new(Op::Store, shape, &[pointer, stored], access),
            None => Inst::new(Op::Load, shape, &[pointer], access),
        })
    }

    pub fn operand(&self, item: Item, position: usize) -> Item {
        self.body.item(self.func.inst(item.value).args[position], item.iteration)
    }

    pub fn is_drafted(&self, item: Item) -> bool {
        self.singles.contains_key(&item) || self.placed.contains_key(&item)
    }

    /// The item on its own: out of a pack that has it already, or else computed as the original does.
    pub fn single(&mut self, item: Item) -> Value {
        let Some(facts) = self.body.facts.get(&item.value) else { return item.value };
        if let Some(&known) = self.singles.get(&item) {
            return known;
        }
        self.func.derive_from(item.value);
        let mut inst = *self.func.inst(item.value);
        let checked = self.body.access(item.value).filter(|access| self.draft.pointers[access.stream].is_some());
        let is_vector = self.func.ty(item.value) == Type::V128;
        let value = match (checked, self.placed.get(&item), facts.param) {
            (Some(load), ..) => {
                self.access(load.stream, self.offset(load.stream, load.position, item.iteration), inst.shape, None)
            }
            (_, Some(&(pack, part)), _) if is_vector && (inst.op != Op::Load || part == 0) => self.part(pack, part),
            (.., Some(position)) => self.draft.params[position],
            _ => {
                for position in 0..inst.operands().len() {
                    inst.args[position] = self.single(self.operand(item, position));
                }
                self.func.derive_from(item.value);
                self.emit(inst)
            }
        };
        self.singles.insert(item, value);
        value
    }

    pub fn part(&mut self, mut pack: Value, part: usize) -> Value {
        while let parts @ 2.. = self.parts_of(pack) {
            let half = if part % parts < parts / 2 { Op::LowHalf } else { Op::HighHalf };
            pack = self.op(half, widened(Lane::I8, parts), &[pack]);
        }
        pack
    }

    pub fn concat(&mut self, parts: &[Value]) -> Value {
        if let [only] = parts {
            return *only;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let halves = [self.concat(low), self.concat(high)];
        self.op(Op::Concat, widened(Lane::I8, 2 * self.parts_of(halves[0])), &halves)
    }

    pub fn record(&mut self, items: &[Item], pack: Value) {
        self.packs.insert(items.into(), pack);
        for (part, &item) in items.iter().enumerate() {
            self.placed.entry(item).or_insert((pack, part));
        }
    }

    /// The items side by side.
    pub fn pack(&mut self, items: &[Item]) -> Value {
        if let [only] = items {
            return self.single(*only);
        } else if let Some(&known) = self.packs.get(items) {
            return known;
        }
        self.func.derive_from(items[0].value);
        let is_worth_trying = self.packs.len() < PACKS_PER_ITEM * self.body.values.len() * usize::from(self.unroll);
        match is_worth_trying.then(|| self.compute(items)).flatten() {
            Some(pack) => {
                self.record(items, pack);
                pack
            }
            None => {
                let pack = self.assemble(items);
                self.packs.insert(items.into(), pack);
                pack
            }
        }
    }

    fn compute(&mut self, items: &[Item]) -> Option<Value> {
        let constants: Option<SmallVec<[&[u8]; 4]>> =
            items.iter().map(|item| self.func.vector_constant(item.value)).collect();
        if let Some(bytes) = constants.map(|parts| parts.concat()) {
            return Some(self.with_bytes(Op::VectorConst, &[], &bytes));
        }
        let first = *self.func.inst(items[0].value);
        let is_repeated = items.iter().all(|&item| item == items[0]);
        if is_repeated && first.op == Op::Splat {
            let element = self.single(self.operand(items[0], 0));
            return Some(self.op(Op::Splat, widened(first.shape.lane, items.len()), &[element]));
        }
        let is_parallel = |item: &Item| self.unroll == 1 || self.body.of(item.value).serial.is_none();
        if is_repeated || !items.iter().all(|item| self.body.computes(item.value) && is_parallel(item)) {
            return self.shift_in(items);
        }
        self.gather(items).or_else(|| self.side_by_side(items))
    }

    /// What each iteration has from the one before it is the same pack, moved up by one part.
    fn shift_in(&mut self, items: &[Item]) -> Option<Value> {
        let param = &self.body.params[self.body.of(items[0].value).param?];
        let in_order = (0..).zip(items).all(|(iteration, &item)| item == self.body.item(param.value, iteration));
        if param.recurrence != Recurrence::Delayed
            || !in_order
            || items.len() > self.unroll.into()
            || !self.body.computes(param.next)
            || self.func.ty(param.value) != Type::V128
        {
            return None;
        }
        let sources: Items = (0..items.len() as u8).map(|iteration| self.body.item(param.next, iteration)).collect();
        let (later, first) = (self.pack(&sources), self.single(items[0]));
        let (first, len) = (self.concat(&[first; 4][..items.len()]), 16 * items.len() as u8);
        let mask: SmallVec<[u8; 64]> = (0..len).map(|byte| if byte < 16 { byte } else { len + byte - 16 }).collect();
        Some(self.with_bytes(Op::Shuffle, &[first, later], &mask))
    }

    fn side_by_side(&mut self, items: &[Item]) -> Option<Value> {
        let mut wide = *self.func.inst(items[0].value);
        let info = wide.op.info();
        let is_alike = |item: &Item| {
            let inst = self.func.inst(item.value);
            (inst.op, inst.shape, inst.imm) == (wide.op, wide.shape, wide.imm)
        };
        if !works_in_parts(&wide) || !items.iter().all(is_alike) {
            return None;
        }
        let signature =
            |item: Item, position| self.body.likeness(self.func, self.func.inst(item.value).args[position]).signature;
        let wanted = signature(items[0], 0);
        let operand = |item: Item, position: usize| {
            let swaps = info.effect == Effect::Commutes
                && position < 2
                && signature(item, 0) != wanted
                && signature(item, 1) == wanted;
            self.operand(item, position ^ usize::from(swaps))
        };
        let operands: SmallVec<[Items; 3]> = (0..info.operands.len())
            .map(|position| items.iter().map(|&item| operand(item, position)).collect())
            .collect();
        let is_scalar = |position: usize| matches!(info.operands[position], Role::Count | Role::Bool);
        let is_same = |a: Item, b: Item| {
            a == b || self.func.constant(a.value).is_some_and(|bits| Some(bits) == self.func.constant(b.value))
        };
        if operands
            .iter()
            .enumerate()
            .any(|(position, items)| is_scalar(position) && items.iter().any(|&item| !is_same(item, items[0])))
        {
            return None;
        }
        for (position, operands) in operands.iter().enumerate() {
            wide.args[position] = self.pack(if is_scalar(position) { &operands[..1] } else { operands });
        }
        if info.imm == Imm::Source {
            wide.imm = widened(wide.source().lane, items.len()).pack();
        }
        wide.shape = widened(wide.shape.lane, items.len());
        self.func.derive_from(items[0].value);
        Some(self.emit(wide))
    }

    /// Puts the items together from their 128-bit forms.
    fn assemble(&mut self, items: &[Item]) -> Value {
        let mut parts: SmallVec<[Value; 4]> = items.iter().map(|&item| self.single(item)).collect();
        let Type::Mask(lane, _) = self.func.ty(parts[0]) else { return self.concat(&parts) };
        parts.iter_mut().for_each(|part| *part = self.op(Op::MaskSExtend, widened(lane, 1), &[*part]));
        let lanes = self.concat(&parts);
        self.against_zero(IntCond::SLt, widened(lane, items.len()), lanes)
    }
}
