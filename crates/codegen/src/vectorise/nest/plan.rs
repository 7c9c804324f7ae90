//! Says whether a nest can run in lanes, and in how many that pays.

use rustc_hash::FxHashSet;

use super::lanes::{Spread, Spreads, UNIFORM};
use crate::cfg::{Cfg, Loop, LoopData};
use crate::ir::{Block, Edge, Function, Inst, Lane, Linear, Op, Shape, Type, Value, Width, stride_of_param};
use crate::vectorise::body::is_plain;
use crate::vectorise::cost::{Costs, INSTRUCTION, MAX_SHARE};

const MAX_INSTRUCTIONS: usize = 300;
/// Each load is tested against each of them.
const MAX_STORES: usize = 2;
/// With larger offsets or addends, a position could overflow.
const MAX_POSITION: i64 = 1 << 28;
/// Loads further apart than this get tests of their own.
const MAX_SPREAD: i64 = 256;
/// Where each lane needs a load of its own, more lanes than this gain nothing.
const MAX_GATHERED_LANES: usize = 8;
/// The tests of a group of loads.
const TESTS: u32 = 6 * INSTRUCTION;
/// How long a step of a float recurrence makes the next one wait, beyond its own price.
const WAITING: u32 = 5 * INSTRUCTION;

/// Accesses of one block at small, constant distances from each other. One test covers them.
pub struct Group {
    pub root: Value,
    /// The *pointer* is the root plus this, which wraps.
    pub addend: i32,
    /// Each with its offset from the pointer.
    pub accesses: Vec<(Value, u32)>,
    /// The offsets that one lane touches.
    pub extent: std::ops::Range<i64>,
    /// The store that writes just where this loads, afterwards and in the same lane.
    pub updated_by: Option<usize>,
}

pub struct Nest {
    pub id: Loop,
    pub data: LoopData,
    pub back_edge: Edge,
    pub exit: Edge,
    /// What an iteration adds to each of the header's parameters.
    pub strides: Vec<Linear>,
    pub spreads: Spreads,
    /// The values of the nest that follow from those parameters alone.
    pub closed: FxHashSet<Value>,
    pub loads: Vec<Group>,
    /// Each has one store.
    pub stores: Vec<Group>,
    /// Of the largest lanes.
    pub lane_bytes: usize,
    /// The lanes of each version, the widest first.
    pub tiers: Vec<usize>,
}

impl Nest {
    pub fn plan(func: &Function, cfg: &Cfg, id: Loop, costs: &Costs) -> Option<Nest> {
        let data = cfg.loops[id];
        let values = || data.blocks().flat_map(|block| func.body(block)).copied();
        let mut back_edges = cfg.incoming(data.header).iter().filter(|&&edge| cfg.edges[edge].is_back_edge());
        let (&back_edge, None) = (back_edges.next()?, back_edges.next()) else { return None };
        let latch =
            Some(cfg.edges[back_edge].from).filter(|&latch| latch == data.last && cfg.blocks[latch].in_loop == id)?;
        let exit = cfg.outgoing(latch).find(|&edge| !data.contains(cfg.edges[edge].to))?;
        if values().nth(MAX_INSTRUCTIONS).is_some() || !values().all(|value| is_plain(func.inst(value))) {
            return None;
        }
        let strides = (0..func.params(data.header).len()).map(|position| stride_of_param(func, cfg, id, position));
        let strides: Vec<Linear> = strides.collect::<Option<_>>()?;
        let outer =
            |stride: &Linear| if stride.terms.is_empty() { Spread::Step(stride.constant) } else { Spread::Stride };
        let spreads = Spreads::find(func, cfg, id, strides.iter().map(outer));

        let mut open: FxHashSet<Value> = data.blocks().skip(1).flat_map(|block| func.params(block)).copied().collect();
        let mut closed = FxHashSet::default();
        for (value, inst) in values().map(|value| (value, func.inst(value))) {
            let is_open = inst.op == Op::Load || inst.operands().iter().any(|operand| open.contains(operand));
            if is_open {
                open.insert(value)
            } else {
                closed.insert(value)
            };
        }
        let is_long = |value: Value| spreads.of(value) == Spread::Varying && func.inst(value).shape.bytes() == 8;
        let lane_bytes = if values().any(is_long) { 8 } else { 4 };
        let (loads, stores, tiers) = Default::default();
        let mut nest = Nest { id, data, back_edge, exit, strides, spreads, closed, loads, stores, lane_bytes, tiers };
        let ending = func.inst(func.terminator(latch));
        let is_counted = ending.op == Op::Branch && nest.closed.contains(&ending.args[0]);
        if !is_counted || !data.blocks().all(|block| nest.has_vector_form(func, block)) {
            return None;
        }
        nest.group_accesses(func, cfg, &open)?;

        let gathers =
            nest.loads.iter().flat_map(|group| &group.accesses).any(|&(load, _)| nest.is_gathered(func, load));
        let widest = (costs.max_bytes / lane_bytes).min(if gathers { MAX_GATHERED_LANES } else { usize::MAX });
        let mut tiers = vec![widest, widest.min(Width::V128.bytes() / Lane::F32.bytes())];
        tiers.dedup();
        tiers.retain(|&lanes| nest.pays(func, cfg, costs, lanes));
        (!tiers.is_empty()).then_some(Nest { tiers, ..nest })
    }

    /// Whether the lanes of an access are neither adjacent nor the same.
    pub fn is_gathered(&self, func: &Function, access: Value) -> bool {
        let inst = func.inst(access);
        ![UNIFORM, Spread::Step(inst.shape.bytes() as i32)].contains(&self.spreads.of(inst.args[0]))
    }

    fn has_vector_form(&self, func: &Function, block: Block) -> bool {
        let is_uniform = |value: Value| self.spreads.of(value) == UNIFORM;
        let can_vary = |value: Value| matches!(func.ty(value), Type::I32 | Type::F32 | Type::F64);
        let compared_bytes = |mut test: Value| {
            while func.inst(test).op == Op::MaskNot {
                test = func.inst(test).args[0];
            }
            func.inst(test).shape.bytes()
        };
        let has_form = |value: Value| {
            use Op::*;
            let inst @ &Inst { op, shape, args: [a, b, _], .. } = func.inst(value);
            match op {
                _ if self.spreads.of(value) != Spread::Varying => true,
                _ if shape == Shape::I64 => false,
                Load | Store | Add | Sub | Mul | Neg | And | Or | Xor | AndNot | Not | ICmp | FCmp | MaskNot => true,
                FAdd | FSub | FMul | FDiv | FMin | FMax | FPseudoMin | FPseudoMax | FNeg | FAbs | FSqrt => true,
                FCeil | FFloor | FTrunc | FNearest | FConvert | Bitcast | FloatToSSat | FloatToUSat => true,
                SExtend | SToFloat | UToFloat => inst.source() != Shape::I64,
                Shl | SShr | UShr => is_uniform(b),
                Select => can_vary(value) && (is_uniform(a) || compared_bytes(a) == shape.bytes()),
                _ => false,
            }
        };
        let ending = func.inst(func.terminator(block));
        let staying = func.edges(block).filter(|&edge| self.data.contains(func.edge_target(edge))).count();
        func.params(block).iter().all(|&param| is_uniform(param) || can_vary(param))
            && func.body(block).iter().all(|&value| has_form(value))
            && (ending.op == Op::Jump || ending.op == Op::Branch && (staying == 1 || is_uniform(ending.args[0])))
    }

    /// `None` unless each iteration makes each store once, after all its loads, at an address that is known at its start.
    fn group_accesses(&mut self, func: &Function, cfg: &Cfg, open: &FxHashSet<Value>) -> Option<()> {
        let mut furthest = self.data.header;
        for block in self.data.blocks() {
            let (first_group, always_runs) =
                (self.loads.len(), furthest <= block && cfg.blocks[block].in_loop == self.id);
            let onward = cfg.outgoing(block).map(|edge| cfg.edges[edge].to).filter(|&to| self.data.contains(to));
            furthest = onward.fold(furthest, Block::max);
            for (value, inst) in func.body(block).iter().map(|&value| (value, func.inst(value))) {
                if !matches!(inst.op, Op::Load | Op::Store) {
                    continue;
                }
                let (address, bytes) = (func.heap_address(inst), inst.shape.bytes() as i64);
                let (root, addend) =
                    if address.root == Value::NONE { (inst.args[0], 0) } else { (address.root, address.addend) };
                let (offset, spread) = (i64::from(address.offset), self.spreads.of(root));
                let ascends = match spread {
                    Spread::Step(step) => i64::from(step) >= if inst.op == Op::Store { bytes } else { 0 },
                    Spread::Stride => inst.op == Op::Load,
                    Spread::Varying => false,
                };
                if !ascends || offset.max(i64::from(addend).abs()) > MAX_POSITION {
                    return None;
                }
                let (accesses, extent) = (vec![(value, address.offset)], offset..offset + bytes);
                let own = Group { root, addend, accesses, extent, updated_by: None };
                match inst.op {
                    Op::Store if always_runs && !open.contains(&root) => self.stores.push(own),
                    Op::Load if self.stores.is_empty() => {
                        match self.loads[first_group..].iter_mut().find(|group| group.is_near(&own)) {
                            Some(group) => group.add(own),
                            None => self.loads.push(own),
                        }
                    }
                    _ => return None,
                }
            }
        }
        for load in &mut self.loads {
            let place = |group: &Group| (group.root, group.addend, group.extent.clone());
            load.updated_by = self.stores.iter().position(|store| place(store) == place(load));
        }
        let interleave = matches!(&self.stores[..], [first, second] if first.is_near(second));
        ((1..=MAX_STORES).contains(&self.stores.len()) && !interleave).then_some(())
    }

    /// Judged by the inner loops, whose time the scalar nest spends waiting as much as working.
    fn pays(&self, func: &Function, cfg: &Cfg, costs: &Costs, lanes: usize) -> bool {
        let inner = self.data.blocks().filter(|&block| cfg.blocks[block].in_loop != self.id);
        let (mut scalar, mut vector, lanes) = (0, 0, lanes as u32);
        for value in inner.flat_map(|block| func.instructions(block)) {
            let (op, own, varies) =
                (func.inst(value).op, costs.of(func, value), self.spreads.of(value) == Spread::Varying);
            scalar += lanes * (own + if varies && matches!(op, Op::FAdd | Op::FSub) { WAITING } else { 0 });
            vector += match op {
                Op::Load if self.is_gathered(func, value) => lanes * 3 * INSTRUCTION,
                _ if varies => 2 * own.max(INSTRUCTION),
                _ => own,
            };
            vector += TESTS * u32::from(self.loads.iter().any(|group| group.accesses[0].0 == value));
        }
        100 * vector <= MAX_SHARE * scalar
    }
}

impl Group {
    fn is_near(&self, other: &Group) -> bool {
        let distance = i64::from(other.addend - self.addend) + other.extent.start - self.extent.start;
        self.root == other.root && distance.abs() <= MAX_SPREAD
    }

    fn add(&mut self, mut other: Group) {
        let addend = self.addend.min(other.addend);
        for group in [&mut *self, &mut other] {
            let shift = (std::mem::replace(&mut group.addend, addend) - addend) as u32;
            group.accesses.iter_mut().for_each(|(_, offset)| *offset += shift);
            group.extent = group.extent.start + i64::from(shift)..group.extent.end + i64::from(shift);
        }
        self.extent = self.extent.start.min(other.extent.start)..self.extent.end.max(other.extent.end);
        self.accesses.extend(other.accesses);
    }
}
