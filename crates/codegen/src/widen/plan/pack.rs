//! Drafts the instructions that compute items: alone, or side by side in a pack of two or four.
//!
//! Packing works upwards from what is wanted, as superword-level parallelism does, and cannot fail: items that no wide
//! instruction computes are computed alone and put together.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cost::Costs;
use super::draft::{Node, PART_BYTES, widened};
use super::drafter::{Drafter, Mask};
use super::gather::{self, Gather, Shuffles, Source};
use super::round::{Item, Items, Round};
use crate::ir::{Effect, Imm, Inst, IntCond, Lane, Op, Role, Shape, Type, Value};
use crate::widen::analysis::recurrences::Recurrence;

/// How many packs may be tried for each instruction and iteration.
const PACKS_PER_ITEM: usize = 2;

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
        && info.operands.iter().all(|&role| is_shared(role) || matches!(role, Role::Val | Role::Test | Role::Source))
}

/// Whether all parts of a wide instruction have this operand in common.
fn is_shared(role: Role) -> bool {
    matches!(role, Role::Count | Role::Bool)
}

/// One part of a pack.
#[derive(Clone, Copy)]
pub struct PackPart {
    pub pack: Node,
    pub part: usize,
}

pub struct Packer<'a> {
    pub round: Round<'a>,
    pub drafter: Drafter<'a>,
    /// For each of the loop's parameters, one of the wide loop's that holds it alone. Not all are used.
    pub params: Vec<Node>,
    singles: FxHashMap<Item, Node>,
    packs: FxHashMap<Items, Node>,
    /// Where each item was first computed in a pack.
    packed: FxHashMap<Item, PackPart>,
}

impl<'a> Packer<'a> {
    /// What does the work of no item is derived from `source`.
    pub fn new(round: Round<'a>, costs: &'a Costs, source: Value) -> Packer<'a> {
        let mut drafter = Drafter::new(round, costs, source);
        let params = round.body.flow.params.iter().map(|param| drafter.param(round.func.ty(param.value))).collect();
        let (singles, packs, packed) = Default::default();
        Packer { round, drafter, params, singles, packs, packed }
    }

    pub fn is_drafted(&self, item: Item) -> bool {
        self.singles.contains_key(&item) || self.packed.contains_key(&item)
    }

    /// The item on its own: out of a pack that has it already, or else computed as the original does.
    pub fn single(&mut self, item: Item) -> Node {
        if !self.round.body.flow.defines(item.value) {
            return self.drafter.live_in(item.value);
        } else if let Some(&known) = self.singles.get(&item) {
            return known;
        }
        self.drafter.derive_from(item.value);
        let node = self.compute_single(item);
        self.singles.insert(item, node);
        node
    }

    fn compute_single(&mut self, item: Item) -> Node {
        let round @ Round { func, body, .. } = self.round;
        let inst = round.inst(item);
        if let Some(load) = body.streams.access(item.value).filter(|load| round.has_pointer(load.stream)) {
            return self.drafter.load(
                load.stream,
                round.offset(load.stream, load.position, item.iteration),
                inst.shape,
            );
        }
        // Loading again is cheaper than extracting, except from the lowest part, which is free.
        if let Some(&PackPart { pack, part }) = self.packed.get(&item)
            && func.ty(item.value) == Type::V128
            && (inst.op != Op::Load || part == 0)
        {
            return self.drafter.part(pack, part);
        }
        if let Some(position) = body.flow.param_position(item.value) {
            return self.params[position];
        }
        let operands: SmallVec<[Node; 3]> =
            (0..inst.operands().len()).map(|position| self.single(round.operand(item, position))).collect();
        self.drafter.derive_from(item.value);
        self.drafter.op_with_imm(inst.op, inst.shape, &operands, inst.imm)
    }

    /// Notes that `pack` has the items side by side.
    pub fn record(&mut self, items: &[Item], pack: Node) {
        self.packs.insert(items.into(), pack);
        for (part, &item) in items.iter().enumerate() {
            self.packed.entry(item).or_insert(PackPart { pack, part });
        }
    }

    /// The items side by side.
    pub fn pack(&mut self, items: &[Item]) -> Node {
        if let [only] = items {
            return self.single(*only);
        } else if let Some(&known) = self.packs.get(items) {
            return known;
        }
        self.drafter.derive_from(items[0].value);
        let budget = PACKS_PER_ITEM * self.round.body.flow.insts.len() * usize::from(self.round.unroll);
        if self.packs.len() < budget
            && let Some(pack) = self.compute_pack(items)
        {
            self.record(items, pack);
            return pack;
        }
        let pack = self.assemble(items);
        self.packs.insert(items.into(), pack);
        pack
    }

    fn compute_pack(&mut self, items: &[Item]) -> Option<Node> {
        let round @ Round { func, body, .. } = self.round;
        let constants: Option<SmallVec<[&[u8]; 4]>> =
            items.iter().map(|item| func.vector_constant(item.value)).collect();
        if let Some(constants) = constants {
            return Some(self.drafter.vector_constant(&constants.concat()));
        }
        let first = round.inst(items[0]);
        let is_repeated = items.iter().all(|&item| item == items[0]);
        if is_repeated && first.op == Op::Splat {
            let element = self.single(round.operand(items[0], 0));
            return Some(self.drafter.op(Op::Splat, widened(first.shape.lane, items.len()), &[element]));
        }
        if is_repeated && let Some(pack) = self.splats_of_lane(items) {
            return Some(pack);
        }
        let is_parallel = |item: &Item| round.unroll == 1 || !body.recurrences.is_serial(item.value);
        if is_repeated || !items.iter().all(|item| body.flow.computes(item.value) && is_parallel(item)) {
            return self.splice(items);
        } else if items.len() == 4 && items[..2] == items[2..] {
            return None;
        }
        match gather::find(round, items) {
            Some(gather) => Some(self.gather(items, &gather)),
            None => self.side_by_side(items).or_else(|| self.splats_of_lane(items)),
        }
    }

    /// Splats of one lane, each of its own vector. Those vectors are packed instead, once for all their lanes.
    fn splats_of_lane(&mut self, items: &[Item]) -> Option<Node> {
        let round = self.round;
        let mask_of = |item: &Item| {
            let inst = round.inst(*item);
            (inst.op == Op::Shuffle && round.body.flow.computes(item.value)).then(|| round.func.bytes(inst))
        };
        let mask = mask_of(&items[0]).filter(|&mask| items.iter().all(|item| mask_of(item) == Some(mask)))?;
        let is_splat = mask[..PART_BYTES / 2] == mask[PART_BYTES / 2..];
        if !is_splat || mask.iter().any(|&entry| usize::from(entry) >= PART_BYTES) {
            return None;
        }
        let vectors = self.pack(&items.iter().map(|&item| round.operand(item, 0)).collect::<Items>());
        let in_part = |part: usize| mask.iter().map(move |entry| entry + (part * PART_BYTES) as u8);
        self.drafter.derive_from(items[0].value);
        Some(self.drafter.shuffle(vectors, vectors, &(0..items.len()).flat_map(in_part).collect::<Mask>()))
    }

    /// A first-order recurrence in successive iterations: the pack of its next values, moved up by one part.
    fn splice(&mut self, items: &[Item]) -> Option<Node> {
        let round @ Round { func, body, .. } = self.round;
        let position = body.flow.param_position(items[0].value)?;
        let param = body.flow.params[position];
        let in_order = (0..).zip(items).all(|(iteration, &item)| item == round.item(param.value, iteration));
        if body.recurrences.kinds[position] != Recurrence::FirstOrder
            || !in_order
            || items.len() > round.unroll.into()
            || !body.flow.computes(param.next)
            || func.ty(param.value) != Type::V128
        {
            return None;
        }
        let next_values: Items = (0..items.len() as u8).map(|iteration| round.item(param.next, iteration)).collect();
        let later = self.pack(&next_values);
        let carried = self.single(items[0]);
        let carried = self.drafter.concat(&[carried; 4][..items.len()]);
        let (part, whole) = (PART_BYTES as u8, (PART_BYTES * items.len()) as u8);
        let (lowest_of_carried, all_but_highest_of_later) = (0..part, whole..2 * whole - part);
        Some(self.drafter.shuffle(carried, later, &lowest_of_carried.chain(all_but_highest_of_later).collect::<Mask>()))
    }

    fn gather(&mut self, items: &[Item], gather: &Gather) -> Node {
        let parts = items.len();
        match *gather {
            Gather::AdjacentLoads => {
                let (address, access) = (self.single(self.round.operand(items[0], 0)), self.round.inst(items[0]).imm);
                self.drafter.op_with_imm(Op::Load, widened(Lane::I32, parts), &[address], access)
            }
            Gather::ExtendedLoad { stream, offset, bytes, loaded, op, lane } => {
                let narrow_lanes = match bytes < PART_BYTES {
                    true => self.drafter.load_low_half(stream, offset),
                    false => self.drafter.load(stream, offset, loaded),
                };
                self.drafter.convert(op, widened(lane, parts), loaded, narrow_lanes)
            }
            Gather::ExtendedPack { ref sources, from, op, to } => {
                let narrow_lanes = self.pack(sources);
                self.drafter.convert(op, widened(to, parts), widened(from, sources.len()), narrow_lanes)
            }
            Gather::Shuffles(ref shuffles) => self.shuffles(shuffles),
            Gather::Extended { ref shuffles, lane, shift } => {
                let (spread, count) = (self.shuffles(shuffles), self.drafter.i32(shift));
                if shift == 0 { spread } else { self.drafter.op(Op::SShr, widened(lane, parts), &[spread, count]) }
            }
        }
    }

    fn shuffles(&mut self, shuffles: &Shuffles) -> Node {
        let mut result = self.source(&shuffles.first);
        for (source, mask) in &shuffles.steps {
            let other = source.as_ref().map_or(result, |source| self.source(source));
            result = self.drafter.shuffle(result, other, mask);
        }
        result
    }

    fn source(&mut self, source: &Source) -> Node {
        match source {
            Source::Memory { stream, offsets } => self.drafter.load_windows(*stream, offsets),
            &Source::Repeated { stream, offset, shape } => {
                let element = self.drafter.load(stream, offset, Shape::scalar(shape.lane));
                self.drafter.op(Op::Splat, shape, &[element])
            }
            Source::Vectors(items) => self.pack(items),
        }
    }

    /// Like instructions as one, whose operands are packs of theirs.
    fn side_by_side(&mut self, items: &[Item]) -> Option<Node> {
        let round = self.round;
        let first = round.inst(items[0]);
        let kind = |inst: &Inst| (inst.op, inst.shape, inst.imm);
        if !works_in_parts(first) || items.iter().any(|&item| kind(round.inst(item)) != kind(first)) {
            return None;
        }
        let info = first.op.info();
        let mut operands = self.matched_operands(items);
        let constant = |item: Item| round.func.constant(item.value);
        let is_same = |a: Item, b: Item| a == b || constant(a).is_some() && constant(a) == constant(b);
        for (column, _) in operands.iter_mut().zip(info.operands).filter(|&(_, &role)| is_shared(role)) {
            if !column.iter().all(|&item| is_same(item, column[0])) {
                return None;
            }
            column.truncate(1);
        }
        let operands: SmallVec<[Node; 3]> = operands.iter().map(|column| self.pack(column)).collect();
        let imm = if info.imm == Imm::Source { widened(first.source().lane, items.len()).pack() } else { first.imm };
        self.drafter.derive_from(items[0].value);
        Some(self.drafter.op_with_imm(first.op, widened(first.shape.lane, items.len()), &operands, imm))
    }

    /// For each operand of like instructions, its item in each. Two that commute are swapped if they then match the
    /// first instruction's.
    fn matched_operands(&self, items: &[Item]) -> SmallVec<[Items; 3]> {
        let round @ Round { func, body, .. } = self.round;
        let info = round.inst(items[0]).op.info();
        let signature =
            |item: Item, position: usize| body.likenesses.of(func, round.inst(item).args[position]).signature;
        let wanted = signature(items[0], 0);
        let mut columns: SmallVec<[Items; 3]> = info.operands.iter().map(|_| Items::new()).collect();
        for &item in items {
            let swaps = info.effect == Effect::Commutes && signature(item, 0) != wanted && signature(item, 1) == wanted;
            for (column, position) in columns.iter_mut().zip(if swaps { [1, 0, 2] } else { [0, 1, 2] }) {
                column.push(round.operand(item, position));
            }
        }
        columns
    }

    /// Puts the items together from their 128-bit forms, or from two packs where they repeat.
    fn assemble(&mut self, items: &[Item]) -> Node {
        if let &[a, b, c, d] = items
            && (c == d || (a, b) == (c, d))
            && self.round.func.ty(a.value) == Type::V128
        {
            let halves = [self.pack(&[a, b]), self.pack(&[c, d])];
            return self.drafter.concat(&halves);
        }
        let mut parts: SmallVec<[Node; 4]> = items.iter().map(|&item| self.single(item)).collect();
        let Type::Mask(lane, _) = self.drafter.ty(parts[0]) else { return self.drafter.concat(&parts) };
        for part in &mut parts {
            *part = self.drafter.op(Op::MaskSExtend, widened(lane, 1), &[*part]);
        }
        let lanes = self.drafter.concat(&parts);
        self.drafter.compare_with_zero(IntCond::SLt, widened(lane, items.len()), lanes)
    }
}
