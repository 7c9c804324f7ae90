//! What is widened, as one run of instructions, with what is known about each of its values.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::bytes::{self, Bytes};
use super::exits::{self, Count, Test};
use super::recurrences::{self, Param, Recurrence};
use super::remark::Obstacle;
use super::streams::{Access, Streams};
use crate::cfg::{Cfg, Loop};
use crate::ir::{Edge, Effect, Function, Imm, Op, Region, Value};

/// In instructions. It bounds the growth of code, and the depth of all recursion here.
pub(super) const MAX_LENGTH: usize = 600;

/// A value in one of the iterations that run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Item {
    pub value: Value,
    pub iteration: u8,
}

/// A stream and a position in it.
pub(super) type Anchor = Option<(usize, i32)>;

#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// For a parameter, its position.
    pub param: Option<usize>,
    /// For a load or a store, its position among the accesses.
    pub access: Option<usize>,
    /// The uses within the body, tests and the back edge included.
    pub uses: u32,
    pub varies: bool,
    /// The cycles since a value that cannot be known before the previous iteration has computed it.
    pub serial: Option<u32>,
    /// Equal for values that are computed alike, but for constants and the positions of loads.
    pub signature: u64,
    /// Tells constants apart too.
    pub detail: u64,
    /// The first whole vector, and the first scalar, that are loaded on the way to the value.
    pub anchors: [Anchor; 2],
}

#[derive(Default)]
pub(super) struct Body {
    pub values: Vec<Value>,
    pub params: Vec<Param>,
    /// The inductions that are copies of another.
    pub followers: Vec<usize>,
    pub counts: Vec<Count>,
    pub tests: Vec<Test>,
    pub streams: Streams,
    pub facts: FxHashMap<Value, Facts>,
    pub bytes: FxHashMap<Value, Bytes>,
}

/// Why an instruction cannot be run out of order.
pub(super) fn obstacle(func: &Function, value: Value) -> Option<Obstacle> {
    let inst = func.inst(value);
    match (inst.op, inst.op.info().imm, inst.op.info().effect) {
        (Op::Load | Op::Store, ..) => (inst.access().region != Region::Heap).then_some(Obstacle::OtherMemory),
        (_, Imm::Call, _) => Some(Obstacle::Call),
        (.., Effect::Pure | Effect::Commutes) => None,
        _ => Some(Obstacle::MayTrap),
    }
}

impl Body {
    pub fn of_loop(func: &Function, cfg: &Cfg, id: Loop) -> Result<Body, Obstacle> {
        let data = cfg.loops[id];
        if data.blocks().any(|block| cfg.blocks[block].calls) {
            return Err(Obstacle::Call);
        }
        // Each condition, and the value for which the loop goes on.
        let (mut conditions, mut back_edge) = (Vec::new(), Edge::NONE);
        let mut body = Body::default();
        for block in data.blocks() {
            let mut onward = cfg.outgoing(block).enumerate().filter(|&(_, edge)| data.contains(cfg.edges[edge].to));
            let terminator = func.inst(func.terminator(block));
            let (Some((position, edge)), None) = (onward.next(), onward.next()) else { return Err(Obstacle::Branches) };
            if terminator.op == Op::Switch || block != data.header && !func.params(block).is_empty() {
                return Err(Obstacle::Branches);
            }
            conditions.extend(terminator.operands().first().map(|&condition| (condition, position == 0)));
            body.values.extend(func.body(block));
            back_edge = edge;
        }
        if body.values.len() + func.params(data.header).len() > MAX_LENGTH {
            return Err(Obstacle::TooLong);
        }
        body.values.iter().find_map(|&value| obstacle(func, value)).map_or(Ok(()), Err)?;

        for (position, (&value, &next)) in func.params(data.header).iter().zip(func.edge_args(back_edge)).enumerate() {
            body.params.push(Param { value, next, recurrence: Recurrence::Serial });
            body.facts.insert(value, Facts { param: Some(position), varies: true, ..Facts::default() });
        }
        body.count_uses(
            func,
            conditions.iter().map(|condition| condition.0).chain(func.edge_args(back_edge).iter().copied()),
        );
        recurrences::classify(func, &mut body);
        exits::classify(func, &mut body, &conditions);
        if body.counts.is_empty() {
            return Err(Obstacle::Uncounted);
        }
        body.streams = Streams::find(func, &body, true);
        let has_effects = !body.tests.is_empty() || body.streams.accesses.iter().any(|access| access.is_store);
        if has_effects && body.streams.list.iter().any(|stream| stream.step.is_none()) {
            return Err(Obstacle::IrregularAddress);
        }
        body.describe(func);
        Ok(body)
    }

    /// A part of a block, in which nothing is known to be in bounds.
    pub fn of_run(func: &Function, values: &[Value]) -> Body {
        let mut body = Body { values: values.to_vec(), ..Body::default() };
        body.count_uses(func, std::iter::empty());
        body.facts.values_mut().for_each(|facts| facts.varies = true);
        body.streams = Streams::find(func, &body, false);
        body.describe(func);
        body
    }

    fn count_uses(&mut self, func: &Function, last_uses: impl Iterator<Item = Value>) {
        for &value in &self.values {
            let inst = func.inst(value);
            let varies = matches!(inst.op, Op::Load | Op::Store)
                || inst.operands().iter().any(|&operand| self.of(operand).varies);
            self.facts.insert(value, Facts { varies, ..Facts::default() });
        }
        for value in self.values.iter().flat_map(|&value| func.inst(value).operands()).copied().chain(last_uses) {
            self.facts.entry(value).and_modify(|facts| facts.uses += 1);
        }
    }

    fn describe(&mut self, func: &Function) {
        for (position, access) in self.streams.accesses.iter().enumerate() {
            self.facts.entry(access.value).and_modify(|facts| facts.access = Some(position));
        }
        for position in 0..self.values.len() {
            let value = self.values[position];
            let (inst, mut facts) = (func.inst(value), self.facts[&value]);
            let operands = inst.operands().iter().map(|&operand| self.likeness(func, operand));
            if let Some(access) = self.access(value) {
                facts.signature = FxBuildHasher.hash_one((inst.shape, access.stream));
                facts.anchors[usize::from(access.bytes < 16)] = Some((access.stream, access.position));
            } else {
                facts.signature = FxBuildHasher.hash_one((inst.op, inst.shape, inst.imm));
                for (position, operand) in operands.enumerate() {
                    let position = if inst.op.info().effect == Effect::Commutes { position / 2 } else { position };
                    let mix = |hash: u64| FxBuildHasher.hash_one((position, hash, hash >> 32));
                    facts.signature = facts.signature.wrapping_add(mix(operand.signature));
                    facts.detail = facts.detail.wrapping_add(mix(operand.detail));
                    for (own, other) in facts.anchors.iter_mut().zip(operand.anchors) {
                        *own = own.iter().chain(&other).min().copied();
                    }
                }
            }
            let waited = inst.operands().iter().filter_map(|&operand| self.of(operand).serial).max();
            facts.serial = waited.map(|cycles| cycles + super::cost::latency(inst));
            self.facts.insert(value, facts);
            if let Some(described) = bytes::describe(func, self, value) {
                self.bytes.insert(value, described);
            }
        }
    }

    pub fn likeness(&self, func: &Function, value: Value) -> Facts {
        let identity = value.index() as u64 + 1;
        match self.facts.get(&value) {
            Some(&facts) => facts,
            None if func.inst(value).is_constant() => Facts { detail: identity, ..Facts::default() },
            None => Facts { signature: identity, ..Facts::default() },
        }
    }

    /// Nothing holds of a value from outside.
    pub fn of(&self, value: Value) -> Facts {
        self.facts.get(&value).copied().unwrap_or_default()
    }

    /// Whether `value` is the result of one of the body's instructions.
    pub fn computes(&self, value: Value) -> bool {
        self.facts.get(&value).is_some_and(|facts| facts.param.is_none())
    }

    pub fn access(&self, value: Value) -> Option<&Access> {
        self.of(value).access.map(|position| &self.streams.accesses[position])
    }

    /// The one name of `value` in an iteration: a parameter is what the iteration before has passed.
    pub fn item(&self, mut value: Value, mut iteration: u8) -> Item {
        loop {
            let facts = self.of(value);
            match facts.param {
                Some(position) if iteration > 0 => (value, iteration) = (self.params[position].next, iteration - 1),
                _ => return Item { value, iteration: if facts.varies { iteration } else { 0 } },
            }
        }
    }

    /// The operands of a tree of `joins` whose inner nodes nothing else uses, each with whether it is subtracted.
    pub fn terms(&self, func: &Function, root: Value, joins: impl Fn(&crate::ir::Inst) -> bool) -> Vec<(Value, bool)> {
        let (mut terms, mut pending) = (Vec::new(), vec![(root, false)]);
        while let Some((value, negated)) = pending.pop() {
            let inst = func.inst(value);
            if self.computes(value) && joins(inst) && (value == root || self.of(value).uses == 1) {
                pending.extend([(inst.args[1], negated != (inst.op == Op::Sub)), (inst.args[0], negated)]);
            } else {
                terms.push((value, negated));
            }
        }
        terms
    }
}
