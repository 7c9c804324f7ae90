//! Makes vector code for a body, from its results back to its loads.
//!
//! A *pack* is a list of the body's values, the *items*. Its vector has a lane for each item of the first iteration,
//! then for each of the second, and so on; any further lanes mean nothing. Like items are computed together, each only
//! once, and shuffles bring them from there to where they are needed.

mod memory;
pub mod moves;
mod operations;
mod sums;
mod tables;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub use self::moves::shape_for;
use self::moves::{Byte, Bytes};
pub use self::sums::join;
use super::body::{Body, Kind, Place, Twins};
use super::cost::Costs;
use super::scalars::Scalars;
use crate::ir::{Access, Block, Builder, Inst, IntCond, Lane, Op, Shape, Type, Value};
use crate::remark::Obstacle;

/// An item whose lane is to be zero.
const HOLE: Value = Value::NONE;
/// How many operations may lie between a result and its loads. It bounds the recursion.
const MAX_DEPTH: u32 = 80;
/// How many packs may be computed. An item can be in several, if it leads to another of its own pack.
const MAX_PACKS: u32 = 1000;

type Items = SmallVec<[Value; 16]>;
pub type Packed<T = Value> = Result<T, Obstacle>;

/// The lanes that hold an item.
#[derive(Clone, Copy)]
struct Spot {
    vector: Value,
    lane_bytes: usize,
    first: usize,
    /// From one iteration's lane to the next one's.
    stride: usize,
}

/// How a body is laid into vectors.
#[derive(Clone, Copy)]
pub struct Layout {
    /// Holds an `i32`, or as many of its low bits as it has room for.
    pub int_lane: Lane,
    /// The most items in a pack.
    pub items: usize,
    pub iterations: usize,
}

impl Layout {
    /// The shape in which a reduction of `lane` is kept.
    pub fn accumulator(self, lane: Lane) -> Shape {
        shape_for(if lane == Lane::I32 { self.int_lane } else { lane }, self.items * self.iterations).with_lane(lane)
    }
}

pub struct Packer<'a, 'b> {
    pub body: &'a Body<'b>,
    pub out: &'a mut Builder,
    costs: &'a Costs,
    pub layout: Layout,
    /// The scalars of the first of the iterations. A stream that descends has the pointer of the last.
    pub scalars: Scalars,
    /// In a loop, the block before it and the scalars there.
    pub setup: Option<(Block, Scalars)>,
    /// For each parameter that is the previous iteration's value, that value and its vector in the last round.
    pub previous: FxHashMap<Value, (Value, Value)>,
    /// Only in straight code.
    pub twins: Option<&'a Twins>,
    /// For each stream, how far past its extent the loads reach.
    pub slack: Vec<i32>,
    spots: FxHashMap<Value, Spot>,
    hoisted: FxHashMap<(Items, Lane), Value>,
    chunks: FxHashMap<Place, Value>,
    /// For each stream of rows, the pointers of the first few.
    rows: FxHashMap<usize, Vec<Value>>,
    /// In straight code, the bytes of all the loads from a stream.
    streams: FxHashMap<usize, Bytes>,
    /// The stores that wait for all the loads: each one's shape, pointer, value and access.
    stores: Vec<(Shape, Value, Value, Access)>,
    depth: u32,
    packs: u32,
}

impl<'a, 'b> Packer<'a, 'b> {
    pub fn new(body: &'a Body<'b>, out: &'a mut Builder, costs: &'a Costs, layout: Layout, scalars: Scalars) -> Self {
        Packer {
            body,
            out,
            costs,
            layout,
            scalars,
            setup: None,
            twins: None,
            previous: FxHashMap::default(),
            slack: vec![0; body.streams.len()],
            spots: FxHashMap::default(),
            hoisted: FxHashMap::default(),
            chunks: FxHashMap::default(),
            rows: FxHashMap::default(),
            streams: FxHashMap::default(),
            stores: Vec::new(),
            depth: 0,
            packs: 0,
        }
    }

    pub fn lane_of(&self, value: Value) -> Lane {
        match self.body.fact(value).sized_as {
            Type::I32 | Type::Bool => self.layout.int_lane,
            ty if self.body.func().ty(value) == Type::Bool => Shape::of(ty).lane.as_int(),
            ty => Shape::of(ty).lane,
        }
    }

    /// The shape of a pack of so many items.
    fn shape(&self, lane: Lane, items: usize) -> Shape {
        shape_for(lane, items * self.layout.iterations)
    }

    /// Runs `emit` before the loop, if there is one.
    fn hoist<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let Some((setup, scalars)) = self.setup.take() else { return emit(self) };
        let (block, own) = (self.out.current_block(), std::mem::replace(&mut self.scalars, scalars));
        self.out.resume(setup);
        let result = emit(self);
        self.out.resume(block);
        self.setup = Some((setup, std::mem::replace(&mut self.scalars, own)));
        result
    }

    /// `value` in the first of the iterations. It is taken from a vector that holds all its bits.
    pub fn scalar(&mut self, value: Value) -> Value {
        let (body, spots) = (self.body, &self.spots);
        let extract = |out: &mut Builder, value: Value| {
            let (spot, ty) = (spots.get(&value)?, body.func().ty(value));
            let fact = body.fact(value);
            let is_whole = ty != Type::Bool && spot.lane_bytes == Shape::of(ty).bytes();
            (is_whole && fact.kind == Kind::Varying && fact.form.op != Op::Load)
                .then(|| moves::extract(out, spot.vector, Shape::of(ty).lane, spot.first))
        };
        self.scalars.get_or_find(body, self.out, value, extract)
    }

    /// The vector of a pack whose items have one type. A bool's lane is all ones or all zeros, and may have any size.
    pub fn vector(&mut self, items: &[Value], lane: Lane) -> Packed {
        let body = self.body;
        if items.len() * self.layout.iterations * lane.bytes() > self.costs.max_bytes {
            return Err(Obstacle::NoGain);
        }
        let is_uniform = |&item: &Value| item == HOLE || body.fact(item).kind == Kind::Uniform;
        if self.setup.is_some() && items.iter().all(is_uniform) {
            let key = (Items::from_slice(items), lane);
            if !self.hoisted.contains_key(&key) {
                let vector = self.hoist(|packer| packer.vector(items, lane))?;
                self.hoisted.insert(key.clone(), vector);
            }
            return Ok(self.hoisted[&key]);
        }
        let bytes = self.lanes(items, lane)?;
        Ok(moves::assemble(self.out, &bytes))
    }

    /// Where the bytes of a pack's lanes are.
    fn lanes(&mut self, items: &[Value], lane: Lane) -> Packed<Bytes> {
        let used = items.len() * self.layout.iterations * lane.bytes();
        let whole = |vector: Value| Ok((0..used).map(|index| Byte::Of(vector, index)).collect());
        let constant = |item: Value| if item == HOLE { Some(0) } else { self.constant_bits(item) };
        let constants: SmallVec<[Option<u64>; 16]> = items.iter().map(|&item| constant(item)).collect();
        let bits = self.constant(lane, items.len(), |item, _| constants[item].unwrap_or(0));
        if constants.iter().all(Option::is_some) {
            return whole(bits);
        } else if items.iter().all(|&item| item == items[0]) && self.is_scalar(items[0]) {
            let element = self.element(items[0], lane);
            return whole(self.out.unary(Op::Splat, self.shape(lane, items.len()), element));
        } else if let Some(vector) = self.with_dropped_operation(items, lane)? {
            return whole(vector);
        }

        self.locate(items.iter().zip(&constants).filter(|(_, bits)| bits.is_none()).map(|(&item, _)| item))?;
        let mut bytes = Bytes::new();
        for iteration in 0..self.layout.iterations {
            for (&item, constant) in items.iter().zip(&constants) {
                for byte in 0..lane.bytes() {
                    bytes.push(match constant {
                        Some(0) => Byte::Zero,
                        Some(_) => Byte::Of(bits, bytes.len()),
                        None => self.spots[&item].byte(iteration, byte),
                    });
                }
            }
        }
        Ok(bytes)
    }

    /// A bool of the function that says whether any of these bools holds, in any of the iterations.
    pub fn any(&mut self, tests: &[Value]) -> Packed<Option<Value>> {
        let (lane, mut joined) = (self.layout.int_lane, None);
        let shape = self.shape(lane, 1);
        for &test in tests {
            let vector = self.vector(&[test], lane)?;
            joined = Some(joined.map_or(vector, |joined| self.out.binary(Op::Or, shape, joined, vector)));
        }
        Ok(joined.map(|joined| {
            let byte = |at| if at < self.layout.iterations * lane.bytes() { Byte::Of(joined, at) } else { Byte::Zero };
            let used = moves::assemble(self.out, &(0..shape.bytes()).map(byte).collect::<Bytes>());
            let mask = self.out.icmp_imm(IntCond::Ne, shape, used, 0);
            self.out.unary(Op::MaskAny, shape, mask)
        }))
    }

    fn constant_bits(&self, value: Value) -> Option<u64> {
        let bits = self.body.func().constant(value)?;
        Some(if self.body.func().ty(value) == Type::Bool { bits.wrapping_neg() } else { bits })
    }

    /// A constant vector, given the bits of each item in each iteration.
    fn constant(&mut self, lane: Lane, items: usize, bits: impl Fn(usize, usize) -> u64) -> Value {
        // The spare lanes go on in the same way, so that a constant which is the same in all lanes is seen to be.
        let lanes = (0..self.shape(lane, items).lanes()).map(|at| bits(at % items, at / items));
        let bytes: SmallVec<[u8; 64]> =
            lanes.flat_map(|bits| bits.to_le_bytes().into_iter().take(lane.bytes())).collect();
        self.out.vector_constant(&bytes)
    }

    /// The scalar that makes a `lane` for `item`.
    fn element(&mut self, item: Value, lane: Lane) -> Value {
        let scalar = self.scalar(item);
        if self.body.func().ty(item) != Type::Bool {
            return scalar;
        }
        let [ones, zero] = [u64::MAX, 0].map(|bits| self.out.constant(Shape::of(lane.ty()), bits));
        self.out.select(scalar, ones, zero)
    }

    /// Whether an item is best put into all the lanes from a scalar.
    fn is_scalar(&self, item: Value) -> bool {
        let is_lone = |twins: &Twins| {
            !self.spots.contains_key(&item) && (twins.of(item).is_none() || self.body.fact(item).form.op == Op::Load)
        };
        self.body.fact(item).kind == Kind::Uniform || self.twins.is_some_and(is_lone)
    }

    /// Whether like items are better computed as scalars.
    fn stays_scalar(&self, items: &[Value]) -> bool {
        let fact = self.body.fact(items[0]);
        let is_straight = self.layout.iterations == 1 && self.setup.is_none();
        let is_lone = items.len() == 1;
        fact.kind == Kind::Uniform || is_straight && (is_lone || !operations::has_vector_form(&fact.form, self.costs))
    }

    /// Computes those of `items` that no vector holds yet.
    fn locate(&mut self, items: impl Iterator<Item = Value>) -> Packed<()> {
        let mut classes = SmallVec::<[Items; 2]>::new();
        for item in items.filter(|item| !self.spots.contains_key(item)) {
            match classes.iter_mut().find(|class| self.are_alike(class[0], item)) {
                Some(class) if class.contains(&item) => {}
                Some(class) => class.push(item),
                None => classes.push(Items::from_slice(&[item])),
            }
        }
        let classes: SmallVec<[Items; 2]> = classes.into_iter().flat_map(|class| self.transposed(class)).collect();
        (self.depth, self.packs) = (self.depth + 1, self.packs + classes.len() as u32);
        if self.depth > MAX_DEPTH || self.packs > MAX_PACKS {
            return Err(Obstacle::TooLong);
        }
        let mut scalars = Items::new();
        for mut class in classes {
            // One class may have needed the items of another.
            class.retain(|item| !self.spots.contains_key(item));
            if class.is_empty() || self.stays_scalar(&class) {
                scalars.extend(class);
                continue;
            }
            let (lane, stride) = (self.lane_of(class[0]), class.len());
            if stride * self.layout.iterations * lane.bytes() > self.costs.max_bytes {
                return Err(Obstacle::NoGain);
            }
            let vector = self.compute(&class, lane)?;
            let spot = |first| Spot { vector, lane_bytes: lane.bytes(), first, stride };
            self.spots.extend(class.into_iter().zip((0..).map(spot)));
        }
        let (uniform, varying): (Items, Items) =
            scalars.into_iter().partition(|&item| self.setup.is_some() && self.body.fact(item).kind == Kind::Uniform);
        if !uniform.is_empty() {
            self.hoist(|packer| packer.insert(&uniform));
        }
        self.insert(&varying);
        self.depth -= 1;
        Ok(())
    }

    /// If the items all have twins, each is best computed with those. So a transform goes from columns to rows.
    fn transposed(&self, class: Items) -> SmallVec<[Items; 2]> {
        let groups = self.twins.and_then(|twins| class.iter().map(|&item| twins.of(item)).collect::<Option<Vec<_>>>());
        let Some(mut groups) = groups.filter(|_| self.body.fact(class[0]).form.op != Op::Load) else {
            return smallvec![class];
        };
        groups.sort_by_key(|group| group[0]);
        groups.dedup_by_key(|group| group[0]);
        let room = self.layout.items * self.layout.int_lane.bytes() / self.lane_of(class[0]).bytes();
        if groups.len() == 1 && class.len() >= room.min(groups[0].len()) {
            return smallvec![class];
        }
        let filled = |group: &[Value]| {
            let asked = group.iter().filter(|twin| class.contains(twin)).count();
            let mut spare = room.saturating_sub(asked);
            let mut fits = |twin: &Value| {
                !self.spots.contains_key(twin) && spare.checked_sub(1).map(|left| spare = left).is_some()
            };
            group.iter().copied().filter(|twin| class.contains(twin) || fits(twin)).collect()
        };
        groups.into_iter().map(filled).collect()
    }

    /// Whether one vector instruction can compute both.
    fn are_alike(&self, a: Value, b: Value) -> bool {
        let (first, second) = (self.body.fact(a), self.body.fact(b));
        let key = |&Inst { op, shape, imm, args }: &Inst| {
            let is_shift = matches!(op, Op::Shl | Op::SShr | Op::UShr | Op::Rotl | Op::Rotr);
            (op, shape, imm, if is_shift { args[1] } else { Value::NONE })
        };
        let are_sums = self.body.is_sum(a) && self.body.is_sum(b);
        let can_share = first.kind == Kind::Varying && second.kind == Kind::Varying && first.form.op != Op::Param;
        let read_alike = first.place == second.place || !self.body.is_look_up(a) && !self.body.is_look_up(b);
        a == b
            || can_share
                && read_alike
                && first.sized_as == second.sized_as
                && (are_sums || key(&first.form) == key(&second.form))
    }

    /// Puts scalars into vectors of 128 bits, for all the iterations.
    fn insert(&mut self, items: &[Value]) {
        let mut open: Option<Spot> = None;
        let mut filled = Items::new();
        for &item in items {
            let lane = self.lane_of(item);
            let shape = shape_for(lane, 1);
            let (vector, first) = match open {
                Some(spot) if spot.lane_bytes == lane.bytes() && spot.first + 1 < shape.lanes() => {
                    (spot.vector, spot.first + 1)
                }
                _ => {
                    filled.clear();
                    (self.out.constant(shape, 0), 0)
                }
            };
            let element = self.element(item, lane);
            let vector = self.out.insert(shape, vector, element, first as u8);
            filled.push(item);
            let spot = |first| Spot { vector, lane_bytes: lane.bytes(), first, stride: 0 };
            self.spots.extend(filled.iter().copied().zip((0..).map(spot)));
            open = Some(spot(first));
        }
    }
}

impl Spot {
    /// A bool's bytes are all the same, so it can fill a larger lane than its own.
    fn byte(self, iteration: usize, byte: usize) -> Byte {
        Byte::Of(self.vector, (self.first + iteration * self.stride) * self.lane_bytes + byte % self.lane_bytes)
    }
}
