//! A lowered vector: sixteen names of bytes, and the code that makes scalars of them.

use smallvec::SmallVec;

use super::int_lane;
use super::rewrite::Rewriter;
use super::scalars::signed_bounds;
use crate::ir::{Lane, Op, Shape, Value};

/// A byte of an integer, or a constant. A float is named through its bitcast, which goes away if it is read whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Byte {
    pub source: Value,
    /// The byte's position in its source, or the constant.
    pub index: u8,
}

pub(super) type Vector = [Byte; 16];
pub(super) type Bytes = SmallVec<[Byte; 16]>;
pub(super) type Scalars = SmallVec<[Value; 16]>;

impl Byte {
    pub const ZERO: Byte = Byte::constant(0);

    pub const fn constant(value: u8) -> Byte {
        Byte { source: Value::NONE, index: value }
    }

    pub fn known(self) -> Option<u8> {
        (self.source == Value::NONE).then_some(self.index)
    }

    /// Whether `next` continues a run of constants, or of neighbouring bytes of one scalar.
    pub fn is_followed_by(self, next: Byte) -> bool {
        self.source == next.source && (self.known().is_some() || self.index + 1 == next.index)
    }
}

/// A vector of `bytes`, with zeros after them.
pub(super) fn vector_of(bytes: impl IntoIterator<Item = Byte>) -> Vector {
    let mut vector = [Byte::ZERO; 16];
    vector.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = byte);
    vector
}

/// The bytes of a scalar that come from one source by one shift or rotation.
struct Part {
    source: Value,
    /// How many bytes to the left they move.
    distance: i32,
    rotates: bool,
    /// Their bits after the move.
    mask: u64,
}

/// The least number of bytes of which `bytes` is a repetition.
fn period(bytes: &[Byte]) -> usize {
    [1, 2, 4]
        .into_iter()
        .find(|&size| size < bytes.len() && bytes[size..] == bytes[..bytes.len() - size])
        .unwrap_or(bytes.len())
}

/// The number that repeats a lane's bits through a word when they are multiplied by it.
pub(super) fn repeater(lane: Lane) -> u64 {
    u64::MAX / lane.ones()
}

impl Rewriter<'_> {
    /// The low `size` bytes of a scalar.
    pub(super) fn name(&mut self, scalar: Value, size: usize) -> impl Iterator<Item = Byte> + Clone + use<> {
        let source = self.bits_of(scalar);
        let known = self.known(source);
        (0..size as u8)
            .map(move |index| known.map_or(Byte { source, index }, |bits| Byte::constant((bits >> (8 * index)) as u8)))
    }

    /// The vector of these lanes, with zeros after them.
    pub(super) fn join(&mut self, lane: Lane, scalars: &[Value]) -> Vector {
        vector_of(scalars.iter().flat_map(|&scalar| self.name(scalar, lane.bytes())))
    }

    /// Every lane. The bits above a narrow one mean nothing.
    pub(super) fn split(&mut self, vector: &Vector, lane: Lane) -> Scalars {
        vector.chunks(lane.bytes()).map(|bytes| self.read(bytes, lane)).collect()
    }

    /// One lane. The bits above a narrow one mean nothing.
    pub(super) fn read(&mut self, bytes: &[Byte], lane: Lane) -> Value {
        if lane.is_float()
            && !self.tables.gathered.contains_key(bytes)
            && let Some(float) = self.read_again(bytes, lane)
        {
            let bits = self.bits_of(float);
            self.tables.gathered.insert(bytes.into(), bits);
            return float;
        }
        let bits = self.gather(bytes);
        self.cast(bits, lane)
    }

    pub(super) fn unsigned(&mut self, bytes: &[Byte]) -> Value {
        let bits = self.gather(bytes);
        self.with(Op::And, bits, int_lane(bytes.len()).ones())
    }

    pub(super) fn signed(&mut self, bytes: &[Byte]) -> Value {
        let (bits, lane) = (self.gather(bytes), int_lane(bytes.len()));
        let (min, max) = signed_bounds(lane);
        if self.fact(bits).within(min, max) {
            return bits;
        }
        // The top lane of a word needs only an arithmetic shift.
        let def = self.def(bits);
        let shift = if def.op == Op::Wrap { self.def(def.args[0]) } else { def };
        if shift.op == Op::UShr && self.known(shift.args[1]) == Some((shift.shape.lane.bits() - lane.bits()).into()) {
            let shifted = self.binary(Op::SShr, shift.args[0], shift.args[1]);
            return self.resize(shifted, lane);
        }
        self.builder.convert(Op::SExtend, Shape::I32, Shape::scalar(lane), bits)
    }

    /// The constant bits among `bytes`, and the rest.
    fn parts(&self, bytes: &[Byte]) -> (u64, SmallVec<[Part; 8]>) {
        let (mut constant, mut parts) = (0, SmallVec::<[Part; 8]>::new());
        let size = bytes.len() as i32;
        for (&Byte { source, index }, position) in bytes.iter().zip(0..) {
            if source == Value::NONE {
                constant |= u64::from(index) << (8 * position);
                continue;
            }
            let (distance, mask) = (position - i32::from(index), 0xff << (8 * position));
            let wraps = |part: &Part| part.distance == distance + size || part.distance == distance - size;
            let can_rotate = self.shape_of(source).bytes() == bytes.len();
            match parts
                .iter_mut()
                .find(|part| part.source == source && (part.distance == distance || can_rotate && wraps(part)))
            {
                Some(part) => (part.rotates, part.mask) = (part.rotates || part.distance != distance, part.mask | mask),
                None => parts.push(Part { source, distance, rotates: false, mask }),
            }
        }
        (constant, parts)
    }

    /// About how many instructions make one scalar of `bytes`.
    pub(super) fn cost(&self, bytes: &[Byte]) -> usize {
        let size = period(bytes);
        let (_, parts) = self.parts(&bytes[..size]);
        let is_masked = parts.len() > 1 || bytes.iter().any(|byte| byte.known().is_some());
        let moves = |part: &Part| {
            let is_cut_float = self.def(part.source).op == Op::Bitcast && self.shape_of(part.source).bytes() != size;
            usize::from(part.distance != 0) + usize::from(is_masked) + usize::from(is_cut_float) + 1
        };
        (parts.iter().map(moves).sum::<usize>() + usize::from(size < bytes.len())).saturating_sub(1)
    }

    /// Of some ways to cut `operands`, each with the cost of an operation on one piece, the first of the cheapest.
    pub(super) fn cheapest(&self, operands: &[&Vector], ways: &[(Lane, usize)]) -> Lane {
        let total = |&&(lane, cost): &&(Lane, usize)| {
            let pieces = operands.iter().flat_map(|operand| operand.chunks(lane.bytes()));
            pieces.map(|bytes| self.cost(bytes)).sum::<usize>() + cost * 16 / lane.bytes()
        };
        ways.iter().min_by_key(total).expect("there is a way").0
    }

    /// The pieces in which an operation that ignores lanes is cheapest.
    pub(super) fn grain(&self, operands: &[&Vector]) -> Lane {
        let long = if self.word == Lane::I64 { 1 } else { 2 };
        self.cheapest(operands, &[(Lane::I32, 1), (Lane::I64, long), (Lane::I16, 1), (Lane::I8, 1)])
    }

    /// An integer whose low bytes are `bytes`.
    fn gather(&mut self, bytes: &[Byte]) -> Value {
        let lane = int_lane(bytes.len());
        let (constant, parts) = self.parts(bytes);
        match &parts[..] {
            [] => return self.builder.constant(Shape::scalar(lane), constant),
            [part] if (part.distance, part.mask) == (0, lane.ones()) && self.shape_of(part.source).lane == lane => {
                return self.tables.gathered.get(bytes).copied().unwrap_or(part.source);
            }
            _ => {}
        }
        if let Some(&value) = self.tables.gathered.get(bytes) {
            return value;
        }
        let size = period(bytes);
        let value = if size < bytes.len() {
            let element = self.unsigned(&bytes[..size]);
            let element = self.resize(element, lane);
            self.with(Op::Mul, element, repeater(int_lane(size)) & lane.ones())
        } else if let Some(loaded) = self.read_again(bytes, lane) {
            loaded
        } else {
            let moved: Scalars = parts.iter().map(|part| self.place_run(bytes, part, lane)).collect();
            let joined = self.reduce(Op::Or, &moved);
            self.with(Op::Or, joined, constant)
        };
        self.tables.gathered.insert(bytes.into(), value);
        value
    }

    /// As [`Self::place`]. A narrow load is cheaper than a shift and a mask.
    fn place_run(&mut self, bytes: &[Byte], part: &Part, lane: Lane) -> Value {
        let (start, size) = (part.mask.trailing_zeros() as usize / 8, part.mask.count_ones() as usize / 8);
        let run = &bytes[start..start + size];
        if size.is_power_of_two()
            && size < bytes.len()
            && part.mask >> (8 * start) == int_lane(size).ones()
            && let Some(loaded) =
                self.tables.gathered.get(run).copied().or_else(|| self.read_again(run, int_lane(size)))
        {
            self.tables.gathered.insert(run.into(), loaded);
            if self.fact(loaded).bits <= int_lane(size).ones() {
                return self.place(&Part { source: loaded, distance: start as i32, rotates: false, ..*part }, lane);
            }
        }
        self.place(part, lane)
    }

    /// A part's bytes in their place, with zeros in the rest of the lane.
    fn place(&mut self, part: &Part, lane: Lane) -> Value {
        let count = 8 * u64::from(part.distance.unsigned_abs());
        let others = lane.ones() & !part.mask;
        let moved = if part.rotates {
            self.with(if part.distance > 0 { Op::Rotl } else { Op::Rotr }, part.source, count)
        } else if part.distance <= 0 {
            let shifted = self.with(Op::UShr, part.source, count);
            self.resize(shifted, lane)
        } else {
            // Masking first needs the smaller constant.
            let mut source = self.resize(part.source, lane);
            if (self.fact(source).bits << count) & others != 0 {
                source = self.with(Op::And, source, part.mask >> count);
            }
            return self.with(Op::Shl, source, count);
        };
        if self.fact(moved).bits & others == 0 { moved } else { self.with(Op::And, moved, part.mask) }
    }
}
