//! Builds a function, folding and numbering values on the way.
//!
//! Values are numbered within a block, and not across a call. `opt/value_numbering.rs` looks further, for those that
//! are worth a register.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::function::{Block, CallData, Callee, Edge, Function, pack_span};
use super::inst::{Access, FloatCond, Inst, IntCond, Region, TrapCode, Value};
use super::op::{Effect, Op};
use super::types::{Lane, Shape, Type, Width};
use crate::entity::Span;

const RECENT_SLOTS: usize = 1 << 12;
/// A multiplier that spreads its operand's bits well (Steele and Vigna, 2021).
const HASH_FACTOR: u64 = 0xf135_7aea_2e62_a9c5;

/// Builds one function after another in the same buffers.
///
/// The builder trusts its caller; the verifier finds what is ill-formed.
pub struct Builder {
    pub(crate) func: Function,
    pointer: Type,
    pub(super) current: Block,
    /// The last value made with each hash. It is never cleared: a hit counts only if the instruction is equal.
    pub(super) recent: Box<[Value; RECENT_SLOTS]>,
    /// Placed values before this one are not reused.
    pub(super) fence: Value,
    pub(super) interned_bytes: FxHashMap<SmallVec<[u8; 16]>, u64>,
    /// Folds must not bring back the float operations that legalisation takes apart.
    pub(crate) is_legalising: bool,
    /// For each block, its position among the targets of the last switch that had it.
    case_of_target: Vec<u32>,
}

impl Builder {
    /// A builder for a target whose pointers have the type `pointer`.
    pub fn new(pointer: Type) -> Builder {
        Builder {
            func: Function::default(),
            pointer,
            current: Block::NONE,
            recent: Box::new([Value::NONE; RECENT_SLOTS]),
            fence: Value::new(0),
            interned_bytes: FxHashMap::default(),
            is_legalising: false,
            case_of_target: Vec::new(),
        }
    }

    /// Starts a new function, and enters and returns its entry block.
    pub fn begin(&mut self, params: &[Type], results: &[Type]) -> Block {
        self.func.clear();
        self.func.results.extend_from_slice(results);
        self.interned_bytes.clear();
        self.func.define_unplaced(Op::Context, self.pointer);
        let entry = self.create_block();
        for &ty in params {
            self.add_param(entry, ty);
        }
        self.switch_to(entry);
        entry
    }

    /// The function so far.
    pub fn func(&self) -> &Function {
        &self.func
    }

    /// The function so far, for edits that add nothing through the builder.
    pub fn func_mut(&mut self) -> &mut Function {
        &mut self.func
    }

    /// The finished function, for the compiler to work on in place.
    pub fn finish(&mut self) -> &mut Function {
        &mut self.func
    }

    /// The type that the builder was made with.
    pub fn pointer_type(&self) -> Type {
        self.pointer
    }

    /// A block that is not part of the function until it is entered.
    pub fn create_block(&mut self) -> Block {
        self.func.create_block()
    }

    /// Adds a parameter to any block, finished or not. Every edge to the block needs an argument for it.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        self.func.add_param(block, ty)
    }

    /// Makes a parameter that is not yet any block's the last of this one's.
    pub(crate) fn adopt_param(&mut self, block: Block, param: Value) {
        self.func.adopt_param(block, param);
    }

    /// Adds an argument to any edge.
    pub fn add_arg(&mut self, edge: Edge, value: Value) {
        self.func.add_arg(edge, value);
    }

    /// Enters `block`, which becomes the last in the function. A block is entered once.
    pub fn switch_to(&mut self, block: Block) {
        self.func.lay_out_last(block);
        self.resume(block);
    }

    /// The block that instructions are added to.
    pub fn current_block(&self) -> Block {
        self.current
    }

    /// The pinned context pointer.
    pub fn context(&self) -> Value {
        // `begin` defines it first, so this also holds of a function that the builder only edits.
        Value::new(0)
    }

    /// A constant of a scalar shape, or a vector with `bits` in every lane.
    #[inline]
    pub fn constant(&mut self, shape: Shape, bits: u64) -> Value {
        if shape.is_vector() {
            let lane = &bits.to_le_bytes()[..shape.lane.bytes()];
            let bytes: SmallVec<[u8; 64]> = lane.iter().copied().cycle().take(shape.bytes()).collect();
            return self.vector_constant(&bytes);
        }
        self.number(Inst::new(Op::Const, Shape::of(shape.ty()), &[], bits & shape.lane.ones()))
    }

    /// An `i32` constant.
    #[inline]
    pub fn i32(&mut self, value: i32) -> Value {
        self.constant(Shape::I32, value as u64)
    }

    /// An `i64` constant.
    #[inline]
    pub fn i64(&mut self, value: i64) -> Value {
        self.constant(Shape::I64, value as u64)
    }

    /// A bool constant.
    pub fn bool(&mut self, value: bool) -> Value {
        self.number(Inst::new(Op::BoolConst, Shape::I32, &[], value.into()))
    }

    /// A vector constant of 16, 32 or 64 bytes.
    pub fn vector_constant(&mut self, bytes: &[u8]) -> Value {
        let imm = self.intern(bytes);
        self.number(Inst::new(Op::VectorConst, byte_shape(bytes), &[], imm))
    }

    /// An operation with one operand.
    #[inline]
    pub fn unary(&mut self, op: Op, shape: Shape, a: Value) -> Value {
        self.push(Inst::new(op, shape, &[a], 0))
    }

    /// An operation with two operands.
    #[inline]
    pub fn binary(&mut self, op: Op, shape: Shape, a: Value, b: Value) -> Value {
        self.push(Inst::new(op, shape, &[a, b], 0))
    }

    /// `a op bits`, where the second operand is a constant of the type that `op` needs.
    pub fn binary_imm(&mut self, op: Op, shape: Shape, a: Value, bits: u64) -> Value {
        let is_count = shape.is_vector() && op.info().operands[1] == super::Role::Count;
        let b = self.constant(if is_count { Shape::I32 } else { shape }, bits);
        self.binary(op, shape, a, b)
    }

    /// An operation with three operands.
    pub fn ternary(&mut self, op: Op, shape: Shape, a: Value, b: Value, c: Value) -> Value {
        self.push(Inst::new(op, shape, &[a, b, c], 0))
    }

    /// An operation whose operand has another shape than its result.
    pub fn convert(&mut self, op: Op, to: Shape, from: Shape, a: Value) -> Value {
        self.push(Inst::conversion(op, to, from, a))
    }

    /// Compares integers. Gives a bool, or for vectors a mask.
    #[inline]
    pub fn icmp(&mut self, cond: IntCond, shape: Shape, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::ICmp, shape, &[a, b], cond as u64))
    }

    /// As [`Self::icmp`], with a constant that has `bits` in every lane.
    #[inline]
    pub fn icmp_imm(&mut self, cond: IntCond, shape: Shape, a: Value, bits: u64) -> Value {
        let b = self.constant(shape, bits);
        self.icmp(cond, shape, a, b)
    }

    /// Compares floats. Gives a bool, or for vectors a mask.
    pub fn fcmp(&mut self, cond: FloatCond, shape: Shape, a: Value, b: Value) -> Value {
        self.push(Inst::new(Op::FCmp, shape, &[a, b], cond as u64))
    }

    /// One of two values, as the bool `cond` says.
    pub fn select(&mut self, cond: Value, if_true: Value, if_false: Value) -> Value {
        self.ternary(Op::Select, Shape::of(self.func.ty(if_true)), cond, if_true, if_false)
    }

    /// One lane of a vector.
    pub fn extract(&mut self, shape: Shape, vector: Value, lane: u8) -> Value {
        self.push(Inst::new(Op::Extract, shape, &[vector], lane.into()))
    }

    /// A vector with one lane replaced.
    pub fn insert(&mut self, shape: Shape, vector: Value, element: Value, lane: u8) -> Value {
        self.push(Inst::new(Op::Insert, shape, &[vector, element], lane.into()))
    }

    /// The bytes that `mask` picks. Those of `b` are numbered after those of `a`.
    pub fn shuffle(&mut self, a: Value, b: Value, mask: &[u8]) -> Value {
        let inst = self.shuffle_inst(a, b, mask);
        self.push(inst)
    }

    /// The upper 64 bits of a 128-bit vector, in both halves.
    pub fn upper_half(&mut self, vector: Value) -> Value {
        self.shuffle(vector, vector, &[8, 9, 10, 11, 12, 13, 14, 15, 8, 9, 10, 11, 12, 13, 14, 15])
    }

    /// The lower 64 bits of two 128-bit vectors, side by side.
    pub fn join_lower_halves(&mut self, low: Value, high: Value) -> Value {
        self.shuffle(low, high, &[0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23])
    }

    pub(crate) fn shuffle_inst(&mut self, a: Value, b: Value, mask: &[u8]) -> Inst {
        Inst::new(Op::Shuffle, byte_shape(mask), &[a, b], self.intern(mask))
    }

    /// Reads memory.
    #[inline]
    pub fn load(&mut self, shape: Shape, address: Value, access: Access) -> Value {
        self.push(Inst::new(Op::Load, shape, &[address], access.pack()))
    }

    /// The integer `start` after so many steps. `times` is an unsigned `i32`.
    pub(crate) fn stepped(&mut self, start: Value, times: Value, step: i64) -> Value {
        let shape = Shape::of(self.func.ty(start));
        let times = if shape == Shape::I32 { times } else { self.convert(Op::UExtend, shape, Shape::I32, times) };
        let travel = self.binary_imm(Op::Mul, shape, times, step.unsigned_abs());
        self.binary(if step < 0 { Op::Sub } else { Op::Add }, shape, start, travel)
    }

    /// The bytes that the heap has now, as an `i64`. The function's context must have a heap.
    pub(crate) fn heap_size(&mut self) -> Value {
        let heap = *self.func.context_layout().heap().expect("the function has a heap");
        let (pointer, context) = (Shape::of(self.pointer), self.context());
        let size = self.load(pointer, context, Access::new(Region::Constant, heap.size_address));
        self.load(Shape::I64, size, Access::new(Region::State, 0))
    }

    /// Writes memory.
    #[inline]
    pub fn store(&mut self, shape: Shape, address: Value, value: Value, access: Access) {
        self.push(Inst::new(Op::Store, shape, &[address, value], access.pack()));
    }

    /// Traps if the bool `cond` is true, and otherwise goes on in the same block.
    pub fn trap_if(&mut self, cond: Value, code: TrapCode) {
        if self.func.constant(cond) != Some(0) {
            self.append(Inst::new(Op::TrapIf, Shape::I32, &[cond], code as u64));
        }
    }

    /// Says that the block which has just been entered hardly ever runs.
    pub fn mark_rare(&mut self) {
        self.append(Inst::new(Op::Rarely, Shape::I32, &[], 0));
    }

    /// Gives `index`, or traps unless it is below `length`. Both have the type of a pointer.
    pub fn check_index(&mut self, index: Value, length: Value, code: TrapCode) -> Value {
        match [index, length].map(|value| self.func.constant(value)) {
            [Some(known), Some(length)] if known < length => index,
            _ => self.append(Inst::new(Op::CheckIndex, Shape::I32, &[index, length], code as u64)),
        }
    }

    /// Adds a call of any kind, and gives its results. `pointer` is the operand of the kinds that have one. A tail
    /// call ends the block and takes no `results`.
    pub fn call(
        &mut self,
        op: Op,
        callee: Callee,
        pointer: Option<Value>,
        args: &[Value],
        results: &[Type],
    ) -> &[Value] {
        let args = Span::append(&mut self.func.lists, args.iter().copied());
        let start = self.func.lists.len();
        for &ty in results {
            let result = self.func.define_unplaced(Op::CallResult, ty);
            self.func.lists.push(result);
        }
        let results = Span::new(start, self.func.lists.len());
        let inst = Inst::new(op, Shape::I32, pointer.as_slice(), self.func.calls.len() as u64);
        self.func.calls.push(CallData { callee, args, results });
        if op.info().effect == Effect::Terminator {
            self.terminate(inst, &[]);
        } else {
            self.fence = self.append(inst);
        }
        results.of(&self.func.lists)
    }

    /// Ends the block, and goes to `target` with these values for its parameters.
    pub fn jump(&mut self, target: Block, args: &[Value]) -> Edge {
        let edge = self.terminate(Inst::new(Op::Jump, Shape::I32, &[], 0), &[target]);
        self.func.set_edge_args(edge, args);
        edge
    }

    /// Gives the edges taken if `cond` is true and if it is false, which have no arguments yet.
    pub fn branch(&mut self, cond: Value, if_true: Block, if_false: Block) -> [Edge; 2] {
        let first = self.terminate(Inst::new(Op::Branch, Shape::I32, &[cond], 0), &[if_true, if_false]);
        [first, Edge::new(first.index() + 1)]
    }

    /// Ends a block whose last effect is a call. Gives the edges taken if that throws and if it returns, which have no
    /// arguments yet.
    pub fn catch(&mut self, if_thrown: Block, if_returned: Block) -> [Edge; 2] {
        let first = self.terminate(Inst::new(Op::Catch, Shape::I32, &[], 0), &[if_thrown, if_returned]);
        [first, Edge::new(first.index() + 1)]
    }

    /// Goes to `targets[index]`, or to the last target if there are not so many. Gives one edge for each distinct
    /// target, with no arguments yet.
    pub fn switch(&mut self, index: Value, targets: &[Block]) -> impl Iterator<Item = Edge> + use<> {
        let mut distinct = SmallVec::<[Block; 32]>::new();
        let cases = targets.iter().map(|&target| {
            self.case_of_target.resize(self.case_of_target.len().max(target.index() + 1), 0);
            let case = &mut self.case_of_target[target.index()];
            if distinct.get(*case as usize) != Some(&target) {
                *case = distinct.len() as u32;
                distinct.push(target);
            }
            *case
        });
        let cases = Span::append(&mut self.func.cases, cases);
        self.terminate(Inst::new(Op::Switch, Shape::I32, &[index], pack_span(cases)), &distinct);
        self.func.edges(self.current)
    }

    /// Ends the block, and returns these values.
    pub fn ret(&mut self, values: &[Value]) {
        let values = Span::append(&mut self.func.lists, values.iter().copied());
        self.terminate(Inst::new(Op::Return, Shape::I32, &[], pack_span(values)), &[]);
    }

    /// Ends the block in a trap.
    pub fn trap(&mut self, code: TrapCode) {
        self.terminate(Inst::new(Op::Trap, Shape::I32, &[], code as u64), &[]);
    }

    /// Adds an instruction that has only fixed operands, or gives an equal value that is cheaper or already there.
    pub fn push(&mut self, mut inst: Inst) -> Value {
        if let Some(value) = self.fold(&mut inst) {
            return value;
        }
        match inst.op.info().effect {
            Effect::Reads if inst.access().region != Region::Constant => self.append(inst),
            Effect::Ordered => self.append(inst),
            _ => self.number(inst),
        }
    }

    /// Adds an instruction just as it is, with no folding or numbering.
    #[inline]
    pub fn append(&mut self, inst: Inst) -> Value {
        let info = inst.op.info();
        let value = self.func.define(inst, info.result.ty(inst.shape).unwrap_or(self.pointer));
        if info.effect != Effect::Unplaced {
            self.func.append(self.current, value);
        }
        value
    }

    #[inline]
    fn number(&mut self, inst: Inst) -> Value {
        let [a, b, c] = inst.args.map(|arg| arg.index() as u64);
        let key = (a << 32 | b, (c << 16 | (inst.op as u64) << 8 | inst.shape.pack()) ^ inst.imm.rotate_left(48));
        // A library's hash would depend on the host's word size, and with it the code.
        let hash = (key.0.wrapping_mul(HASH_FACTOR).wrapping_add(key.1)).wrapping_mul(HASH_FACTOR);
        // Only a product's top bits depend on all of its factors'.
        let slot = (hash >> (u64::BITS - RECENT_SLOTS.ilog2())) as usize;
        let known = self.recent[slot];
        if known.index() < self.func.value_count()
            && *self.func.inst(known) == inst
            && (known >= self.fence || inst.is_constant())
        {
            return known;
        }
        self.recent[slot] = self.append(inst);
        self.recent[slot]
    }

    fn intern(&mut self, bytes: &[u8]) -> u64 {
        let offset = self.interned_bytes.entry(SmallVec::from_slice(bytes));
        *offset.or_insert_with(|| self.func.add_bytes(bytes))
    }

    /// Ends the current block, and gives the first of its edges.
    fn terminate(&mut self, inst: Inst, targets: &[Block]) -> Edge {
        self.func.terminate(self.current, inst, targets)
    }
}

fn byte_shape(bytes: &[u8]) -> Shape {
    let width = Width::ALL.into_iter().find(|width| width.bytes() == bytes.len());
    Shape::vector(Lane::I8, width.expect("a vector has 16, 32 or 64 bytes"))
}
