//! Adds one version of a nest: a copy of its blocks, in which each value stands for all the lanes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lanes::{Spread, UNIFORM, lane_of};
use super::plan::{Group, Nest};
use crate::ir::{Access, Block, Builder, Edge, Imm, Inst, IntCond, Lane, Op, Region, Shape, Type, Value, Width};
use crate::vectorise::pack::moves::{self, assemble, shape_for};
use crate::vectorise::scalars::{strode, sum_of};

const I32: Shape = Shape::I32;
const I64: Shape = Shape::I64;

/// What a value of the nest has become.
#[derive(Clone, Copy)]
enum Lanes {
    /// That of the first lane, and an `i32` by which it grows from each to the next.
    Linear { first: Value, stride: Value },
    /// A vector, or for a bool a mask.
    Vector(Value),
}

struct Version<'a> {
    out: &'a mut Builder,
    nest: &'a Nest,
    lanes: usize,
    values: FxHashMap<Value, Lanes>,
    blocks: FxHashMap<Block, Block>,
    /// Where a failed test leads.
    gives_up: Block,
    heap_size: Value,
    /// For each store, the first byte that the round writes and the end, as `i64`s.
    written: Vec<[Value; 2]>,
}

/// It starts at `head`, gives up to `fallback`, and leaves to `target` with the last lanes of `results`.
pub fn add_version(
    out: &mut Builder,
    nest: &Nest,
    lanes: usize,
    [head, fallback, target]: [Block; 3],
    results: &[Value],
) {
    let params = out.func().params(nest.data.header).to_vec();
    let starts: Vec<Value> = params.iter().map(|_| out.add_param(head, Type::I32)).collect();
    out.switch_to(head);
    let strides: Vec<Value> = nest.strides.iter().map(|stride| sum_of(out, &stride.terms, stride.constant)).collect();
    let linear = starts.iter().zip(&strides).map(|(&first, &stride)| Lanes::Linear { first, stride });
    let (values, blocks) = (params.into_iter().zip(linear).collect(), FxHashMap::default());
    let (gives_up, is_short, heap_size) = (out.create_block(), out.create_block(), out.heap_size());
    let mut version = Version { out, nest, lanes, values, blocks, gives_up, heap_size, written: Vec::new() };

    let func = version.out.func();
    let (test, leaves_if) = (func.inst(func.terminator(nest.data.last)).args[0], is_first_edge(version.out, nest.exit));
    version.compute_closed(test);
    let leaving = version.lanes_where(test, leaves_if);
    let leaves_early = version.any_of(leaving, lanes - 1);
    version.leave_if(leaves_early, is_short);
    version.test_stores();
    version.copy_blocks();
    version.make_stores();

    let (leaves, last) = (version.any_of(leaving, lanes), version.out.create_block());
    let count = version.out.i32(lanes as i32);
    let next: Vec<Value> =
        starts.iter().zip(strides).map(|(&start, stride)| strode(version.out, start, count, stride)).collect();
    let [_, again] = version.out.branch(leaves, last, head);
    version.out.func_mut().set_edge_args(again, &next);
    version.out.switch_to(last);
    let results: Vec<Value> = results.iter().map(|&result| version.in_lane(result, lanes - 1)).collect();
    out.jump(target, &results);
    for block in [is_short, gives_up] {
        out.switch_to(block);
        if block == gives_up {
            out.mark_rare();
        }
        out.jump(fallback, &starts);
    }
}

fn is_first_edge(out: &Builder, edge: Edge) -> bool {
    out.func().edges(out.func().edge_source(edge)).next() == Some(edge)
}

impl Version<'_> {
    fn shape(&self, lane: Lane) -> Shape {
        shape_for(lane, self.lanes)
    }

    fn get(&mut self, value: Value) -> Lanes {
        self.values.get(&value).copied().unwrap_or_else(|| Lanes::Linear { first: value, stride: self.out.i32(0) })
    }

    fn linear(&mut self, value: Value) -> [Value; 2] {
        let Lanes::Linear { first, stride } = self.get(value) else { unreachable!("the plan has found it linear") };
        [first, stride]
    }

    fn vector(&mut self, value: Value) -> Value {
        let (first, stride) = match self.get(value) {
            Lanes::Vector(vector) => return vector,
            Lanes::Linear { first, stride } => (first, stride),
        };
        let shape = self.shape(lane_of(self.out.func(), value));
        let firsts = self.out.unary(Op::Splat, shape, first);
        if self.nest.spreads.of(value) == UNIFORM {
            return firsts;
        }
        let factor = self.out.func().constant(stride).map(|bits| bits as u32);
        let numbers = (0..shape.lanes() as u32).flat_map(|lane| lane.wrapping_mul(factor.unwrap_or(1)).to_le_bytes());
        let mut travel = self.out.vector_constant(&numbers.collect::<Vec<u8>>());
        if factor.is_none() {
            let strides = self.out.unary(Op::Splat, shape, stride);
            travel = self.out.binary(Op::Mul, shape, strides, travel);
        }
        self.out.binary(Op::Add, shape, firsts, travel)
    }

    /// The scalar of one lane.
    fn in_lane(&mut self, value: Value, lane: usize) -> Value {
        match self.get(value) {
            Lanes::Linear { first, .. } if self.nest.spreads.of(value) == UNIFORM => first,
            Lanes::Linear { first, stride } => {
                let lane = self.out.i32(lane as i32);
                strode(self.out, first, lane, stride)
            }
            Lanes::Vector(_) if self.out.func().ty(value) == Type::Bool => {
                let bits = self.lanes_where(value, true);
                let own = self.out.binary_imm(Op::And, I32, bits, 1 << lane);
                self.out.icmp_imm(IntCond::Ne, I32, own, 0)
            }
            Lanes::Vector(vector) => {
                let of = lane_of(self.out.func(), value);
                moves::extract(self.out, vector, of, lane)
            }
        }
    }

    /// An `i32` with a bit for each lane in which the bool `test` equals `truth`.
    fn lanes_where(&mut self, test: Value, truth: bool) -> Value {
        let bits = match self.get(test) {
            Lanes::Vector(mask) => self.out.unary(Op::MaskToBits, Shape::of(self.out.func().ty(mask)), mask),
            Lanes::Linear { first, .. } => {
                let [all, none] = [-1, 0].map(|bits| self.out.i32(bits));
                self.out.select(first, all, none)
            }
        };
        if truth { bits } else { self.out.unary(Op::Not, I32, bits) }
    }

    /// Whether one of the first so many lanes has its bit.
    fn any_of(&mut self, bits: Value, lanes: usize) -> Value {
        let own = self.out.binary_imm(Op::And, I32, bits, (1 << lanes) - 1);
        self.out.icmp_imm(IntCond::Ne, I32, own, 0)
    }

    fn leave_if(&mut self, condition: Value, to: Block) {
        let onward = self.out.create_block();
        self.out.branch(condition, to, onward);
        self.out.switch_to(onward);
    }

    /// Computes a value of the nest ahead of its turn.
    fn compute_closed(&mut self, value: Value) {
        if self.nest.closed.contains(&value) && !self.values.contains_key(&value) {
            let inst = *self.out.func().inst(value);
            inst.operands().iter().for_each(|&operand| self.compute_closed(operand));
            self.compute(value);
        }
    }

    fn pointer(&mut self, group: &Group) -> [Value; 2] {
        let [root, stride] = self.linear(group.root);
        [self.out.binary_imm(Op::Add, I32, root, group.addend as u64), stride]
    }

    /// Gives up unless the group's accesses are in bounds in all lanes, and apart from those of the `stores`. Gives their
    /// first byte and their end. A stride is taken to be unsigned, so no address wraps.
    fn test(&mut self, group: &Group, stores: impl Iterator<Item = usize>) -> [Value; 2] {
        let [pointer, stride] = self.pointer(group).map(|number| self.out.convert(Op::UExtend, I64, I32, number));
        let out = &mut *self.out;
        let travel = out.binary_imm(Op::Mul, I64, stride, self.lanes as u64 - 1);
        let reach = out.binary_imm(Op::Add, I64, travel, group.extent.end as u64);
        let (start, end) = (
            out.binary_imm(Op::Add, I64, pointer, group.extent.start as u64),
            out.binary(Op::Add, I64, pointer, reach),
        );
        // The sign is set if any test fails.
        let mut signs = out.binary(Op::Sub, I64, self.heap_size, end);
        for [written_start, written_end] in stores.map(|store| self.written[store]) {
            let (below, above) =
                (out.binary(Op::Sub, I64, written_start, end), out.binary(Op::Sub, I64, start, written_end));
            let overlaps = out.binary(Op::And, I64, below, above);
            signs = out.binary(Op::Or, I64, signs, overlaps);
        }
        let fails = out.icmp_imm(IntCond::SLt, I64, signs, 0);
        self.leave_if(fails, self.gives_up);
        [start, end]
    }

    fn test_stores(&mut self) {
        for store in &self.nest.stores {
            self.compute_closed(store.root);
            let extent = self.test(store, 0..self.written.len());
            self.written.push(extent);
        }
    }

    /// Leaves the builder at the end of the last.
    fn copy_blocks(&mut self) {
        let nest = self.nest;
        for block in nest.data.blocks().skip(1) {
            let copy = self.out.create_block();
            self.blocks.insert(block, copy);
            for param in self.out.func().params(block).to_vec() {
                let ty = self.out.func().ty(param);
                let lanes = match nest.spreads.of(param) {
                    Spread::Varying => Lanes::Vector(self.out.add_param(copy, self.shape(Shape::of(ty).lane).ty())),
                    Spread::Step(step) => {
                        Lanes::Linear { first: self.out.add_param(copy, ty), stride: self.out.i32(step) }
                    }
                    Spread::Stride => {
                        Lanes::Linear { first: self.out.add_param(copy, ty), stride: self.out.add_param(copy, ty) }
                    }
                };
                self.values.insert(param, lanes);
            }
        }
        for block in nest.data.blocks() {
            self.blocks.get(&block).into_iter().for_each(|&copy| self.out.switch_to(copy));
            for value in self.out.func().body(block).to_vec() {
                if let Some(group) = nest.loads.iter().find(|group| group.accesses[0].0 == value) {
                    self.test(group, (0..nest.stores.len()).filter(|&store| Some(store) != group.updated_by));
                    self.load(group);
                } else if !self.values.contains_key(&value) && self.out.func().inst(value).op != Op::Store {
                    self.compute(value);
                }
            }
            if block != nest.data.last {
                self.copy_terminator(block);
            }
        }
    }

    fn copy_terminator(&mut self, block: Block) {
        let func = self.out.func();
        let ending = *func.inst(func.terminator(block));
        let staying: SmallVec<[Edge; 2]> =
            func.edges(block).filter(|&edge| self.nest.data.contains(func.edge_target(edge))).collect();
        let ways: SmallVec<[_; 2]> = staying.iter().map(|&edge| self.copy_edge(edge)).collect();
        if let [(if_true, true_args), (if_false, false_args)] = &ways[..] {
            let [test, _] = self.linear(ending.args[0]);
            let edges = self.out.branch(test, *if_true, *if_false);
            edges
                .into_iter()
                .zip([true_args, false_args])
                .for_each(|(edge, args)| self.out.func_mut().set_edge_args(edge, args));
            return;
        } else if ending.op == Op::Branch {
            let leaving = self.lanes_where(ending.args[0], !is_first_edge(self.out, staying[0]));
            let leaves = self.any_of(leaving, self.lanes);
            self.leave_if(leaves, self.gives_up);
        }
        self.out.jump(ways[0].0, &ways[0].1);
    }

    fn copy_edge(&mut self, edge: Edge) -> (Block, Vec<Value>) {
        let (func, mut args) = (self.out.func(), Vec::new());
        let target = func.edge_target(edge);
        for (param, arg) in func.params(target).to_vec().into_iter().zip(func.edge_args(edge).to_vec()) {
            match self.nest.spreads.of(param) {
                Spread::Varying => args.push(self.vector(arg)),
                Spread::Step(_) => args.push(self.linear(arg)[0]),
                Spread::Stride => args.extend(self.linear(arg)),
            }
        }
        (self.blocks[&target], args)
    }

    fn compute(&mut self, value: Value) {
        let inst @ Inst { op, args: [_, b, _], .. } = *self.out.func().inst(value);
        self.out.func_mut().derive_from(value);
        let spread = self.nest.spreads.of(value);
        if spread == Spread::Varying {
            let vector = self.compute_vector(&inst);
            self.values.insert(value, Lanes::Vector(vector));
            return;
        }
        let operands: SmallVec<[[Value; 2]; 3]> = inst.operands().iter().map(|&operand| self.linear(operand)).collect();
        let firsts: SmallVec<[Value; 3]> = operands.iter().map(|&[first, _]| first).collect();
        let first = self.out.push(Inst::new(op, inst.shape, &firsts, inst.imm));
        let stride = match (spread, op) {
            (Spread::Step(step), _) => self.out.i32(step),
            (_, Op::Add | Op::Sub) => self.out.binary(op, I32, operands[0][1], operands[1][1]),
            _ if self.nest.spreads.of(b) == UNIFORM => self.out.binary(op, I32, operands[0][1], firsts[1]),
            _ => self.out.binary(op, I32, operands[1][1], firsts[0]),
        };
        self.values.insert(value, Lanes::Linear { first, stride });
    }

    fn compute_vector(&mut self, inst: &Inst) -> Value {
        let (Inst { op, args: [a, b, c], .. }, shape) = (*inst, self.shape(inst.shape.lane));
        match op {
            Op::Select => {
                let (test, if_true, if_false) = (self.get(a), self.vector(b), self.vector(c));
                match test {
                    Lanes::Linear { first, .. } => self.out.select(first, if_true, if_false),
                    Lanes::Vector(mask) => self.out.ternary(Op::Blend, shape.as_int(), mask, if_true, if_false),
                }
            }
            Op::Shl | Op::SShr | Op::UShr => {
                let (shifted, [count, _]) = (self.vector(a), self.linear(b));
                self.out.binary(op, shape, shifted, count)
            }
            Op::MaskNot => {
                let mask = self.vector(a);
                self.out.unary(op, Shape::of(self.out.func().ty(mask)), mask)
            }
            Op::Bitcast => self.vector(a),
            Op::SExtend => {
                let (vector, unused) = (self.vector(a), shape.lane.bits() - inst.source().lane.bits());
                let raised = self.out.binary_imm(Op::Shl, shape, vector, unused.into());
                self.out.binary_imm(Op::SShr, shape, raised, unused.into())
            }
            _ if op.info().imm == Imm::Source => {
                let vector = self.vector(a);
                moves::converted(self.out, op, shape, inst.source().lane, vector)
            }
            _ => {
                let operands: SmallVec<[Value; 3]> =
                    inst.operands().iter().map(|&operand| self.vector(operand)).collect();
                self.out.push(Inst::new(op, shape, &operands, inst.imm))
            }
        }
    }

    /// The pointer of a group in each lane.
    fn pointers(&mut self, group: &Group) -> Vec<Value> {
        let [first, stride] = self.pointer(group);
        let next = |&pointer: &Value| Some(self.out.binary(Op::Add, I32, pointer, stride));
        std::iter::successors(Some(first), next).take(self.lanes).collect()
    }

    fn load(&mut self, group: &Group) {
        let pointers = self.pointers(group);
        for &(load, offset) in &group.accesses {
            self.out.func_mut().derive_from(load);
            let (element, access) = (self.out.func().inst(load).shape, Access::new(Region::Heap, offset));
            if self.nest.spreads.of(load) == UNIFORM {
                let first = self.out.load(element, pointers[0], access);
                self.values.insert(load, Lanes::Linear { first, stride: self.out.i32(0) });
                continue;
            }
            let (packed, bytes) = (self.shape(element.lane), element.bytes() * self.lanes);
            let mut vector = if !self.nest.is_gathered(self.out.func(), load) && bytes >= Width::V128.bytes() {
                self.out.load(packed, pointers[0], access)
            } else {
                let (lane, count) = match self.nest.is_gathered(self.out.func(), load) {
                    true => (element.lane, self.lanes),
                    false => (Lane::ALL[bytes.ilog2() as usize], 1),
                };
                let bytes = moves::load_each(self.out, lane, count, |out, shape, index| {
                    out.load(shape, pointers[index], access)
                });
                assemble(self.out, &bytes)
            };
            if element.bytes() < I32.bytes() {
                vector = self.out.convert(Op::UExtend, self.shape(Lane::I32), packed, vector);
            }
            self.values.insert(load, Lanes::Vector(vector));
        }
    }

    fn make_stores(&mut self) {
        for group in &self.nest.stores {
            let ((store, offset), pointers) = (group.accesses[0], self.pointers(group));
            self.out.func_mut().derive_from(store);
            let (Inst { shape: element, args: [_, value, _], .. }, access) =
                (*self.out.func().inst(store), Access::new(Region::Heap, offset));
            let is_whole =
                element == Shape::of(self.out.func().ty(value)) && element.bytes() * self.lanes >= Width::V128.bytes();
            if is_whole && !self.nest.is_gathered(self.out.func(), store) {
                let vector = self.vector(value);
                self.out.store(self.shape(element.lane), pointers[0], vector, access);
                continue;
            }
            for (lane, pointer) in pointers.into_iter().enumerate() {
                let value = self.in_lane(value, lane);
                self.out.store(element, pointer, value, access);
            }
        }
    }
}
