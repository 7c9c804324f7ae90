//! Scalar code as one block of a function of its own, with what is known of each value and access.
//!
//! The block's parameters are all that comes from outside. Its stores are kept aside, in [`Body::stores`].

mod facts;
mod flatten;
mod forms;
mod irregular;
mod recurrences;
mod streams;
mod twins;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::facts::{Fact, Kind};
pub use self::flatten::{Count, Iteration, MAX_INSTRUCTIONS};
pub use self::forms::Term;
pub use self::recurrences::{Carried, Recurrence, identity};
pub use self::streams::{OverlapTest, Place, Store, Stream, Walk, Window};
pub use self::twins::Twins;
use crate::entity::Table;
use crate::ir::{Builder, Effect, Function, Inst, Op, Region, Shape, Type, Value};
use crate::remark::Obstacle;

pub struct Body<'a> {
    builder: &'a mut Builder,
    is_loop: bool,
    facts: Table<Value, Fact>,
    /// What each value of the original has become.
    copies: FxHashMap<Value, Value>,
    /// Equal constants are one value, which the builder does not promise.
    constants: FxHashMap<Inst, Value>,
    /// The parameters, each with the original's value that it stands for.
    pub inputs: Vec<(Value, Value)>,
    /// For the parameters that grow by a uniform value, that value.
    strides: FxHashMap<Value, Value>,
    pub streams: Vec<Stream>,
    /// The last store to each place.
    pub stores: Vec<Store>,
    /// How many stores the original has made so far.
    stores_made: u32,
    /// Integers that the analysis has taken to be zero, in the first iteration.
    pub assumptions: Vec<Value>,
}

/// Whether a body can hold this instruction, whatever surrounds it.
pub fn is_plain(inst: &Inst) -> bool {
    !inst.shape.is_vector()
        && match inst.op {
            Op::Load | Op::Store => inst.access().region == Region::Heap,
            op => matches!(op.info().effect, Effect::Pure | Effect::Commutes),
        }
}

impl<'a> Body<'a> {
    fn new(builder: &'a mut Builder, is_loop: bool) -> Body<'a> {
        builder.begin(&[], &[]);
        Body {
            builder,
            is_loop,
            facts: Table::default(),
            copies: FxHashMap::default(),
            constants: FxHashMap::default(),
            inputs: Vec::new(),
            strides: FxHashMap::default(),
            streams: Vec::new(),
            stores: Vec::new(),
            stores_made: 0,
            assumptions: Vec::new(),
        }
    }

    /// The body of a run of instructions that are all [plain](is_plain).
    pub fn of_run(builder: &'a mut Builder, func: &Function, run: &[Value]) -> Result<Body<'a>, Obstacle> {
        let mut body = Body::new(builder, false);
        run.iter().try_for_each(|&value| body.copy(func, value, None))?;
        Ok(body)
    }

    pub fn func(&self) -> &Function {
        self.builder.func()
    }

    pub fn fact(&self, value: Value) -> &Fact {
        &self.facts[value]
    }

    /// What the original's `value` is here. One from outside becomes a parameter.
    pub fn import(&mut self, func: &Function, value: Value) -> Value {
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        match *func.inst(value) {
            inst @ Inst { op: Op::Const | Op::BoolConst, .. } => self.push(inst),
            _ => {
                let input = self.add_input(func, value, Kind::Uniform);
                if func.ty(value) == Type::I32 {
                    self.facts[input].range = func.range(value, Shape::I32, true);
                }
                input
            }
        }
    }

    fn add_input(&mut self, func: &Function, value: Value, kind: Kind) -> Value {
        let input = self.builder.add_param(self.func().entry(), func.ty(value));
        self.learn();
        (self.facts[input].kind, self.facts[input].is_closed) = (kind, kind != Kind::Varying);
        self.inputs.push((input, value));
        self.copies.insert(value, input);
        input
    }

    fn push(&mut self, inst: Inst) -> Value {
        let value = match inst.is_constant() {
            true => *self.constants.entry(inst).or_insert_with(|| self.builder.push(inst)),
            false => self.builder.push(inst),
        };
        self.learn();
        value
    }

    fn operation(&mut self, op: Op, shape: Shape, operands: &[Value]) -> Value {
        self.push(Inst::new(op, shape, operands, 0))
    }

    fn constant(&mut self, shape: Shape, bits: u64) -> Value {
        self.push(Inst::new(Op::Const, shape, &[], bits & shape.lane.ones()))
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.operation(Op::Select, Shape::of(self.func().ty(if_true)), &[condition, if_true, if_false])
    }

    fn not(&mut self, condition: Value) -> Value {
        self.operation(Op::MaskNot, Shape::I32, &[condition])
    }

    /// Copies a [plain](is_plain) instruction, which runs only if `predicate` holds.
    fn copy(&mut self, func: &Function, value: Value, predicate: Option<Value>) -> Result<(), Obstacle> {
        let inst = func.inst(value);
        let operands: SmallVec<[Value; 3]> =
            inst.operands().iter().map(|&operand| self.import(func, operand)).collect();
        let inst = Inst::new(inst.op, inst.shape, &operands, inst.imm);
        let copy = match inst.op {
            Op::Store => return self.store(inst, predicate),
            Op::Load => self.load(inst)?,
            _ => self.push(inst),
        };
        self.copies.insert(value, copy);
        Ok(())
    }

    /// The values that vector code for `roots` would compute, which are not those that are made from scalars.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let (mut seen, mut found) = (vec![false; self.facts.len()], Vec::new());
        let mut pending: Vec<Value> = roots.into_iter().collect();
        while let Some(value) = pending.pop() {
            let Fact { kind, form, .. } = &self.facts[value];
            if *kind != Kind::Uniform && !std::mem::replace(&mut seen[value.index()], true) {
                found.push(value);
                if *kind == Kind::Varying && (form.op != Op::Load || self.is_look_up(value)) {
                    pending.extend(form.operands());
                }
            }
        }
        found
    }

    /// Counts the uses that lead to `roots`.
    pub fn count_uses(&mut self, roots: impl IntoIterator<Item = Value> + Clone) {
        roots.clone().into_iter().for_each(|root| self.facts[root].uses += 1);
        for value in self.reached_from(roots) {
            let form = self.facts[value].form;
            form.operands().iter().for_each(|&operand| self.facts[operand].uses += 1);
        }
    }
}
