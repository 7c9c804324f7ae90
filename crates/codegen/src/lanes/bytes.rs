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

/// Whether `bytes` are neighbours in one scalar, in their order.
#[inline]
pub(super) fn is_run(bytes: &[Byte]) -> bool {
    let Byte { source, index } = bytes[0];
    source != Value::NONE && bytes.iter().zip(index..).all(|(&byte, index)| byte == Byte { source, index })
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

type Parts = SmallVec<[Part; 8]>;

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
        let mut vector = [Byte::ZERO; 16];
        for (slots, &scalar) in vector.chunks_mut(lane.bytes()).zip(scalars) {
            slots.iter_mut().zip(self.name(scalar, lane.bytes())).for_each(|(slot, byte)| *slot = byte);
        }
        vector
    }

    /// Every lane. The bits above a narrow one mean nothing.
    pub(super) fn split(&mut self, vector: &Vector, lane: Lane) -> Scalars {
        vector.chunks(lane.bytes()).map(|bytes| self.read(bytes, lane)).collect()
    }

    /// One lane. The bits above a narrow one mean nothing.
    pub(super) fn read(&mut self, bytes: &[Byte], lane: Lane) -> Value {
        if lane.is_float()
            && self.tables.gathered.get(bytes).is_none()
            && let Some(float) = self.read_again(bytes, lane)
        {
            let bits = self.bits_of(float);
            self.tables.gathered.note(bytes, bits);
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

    /// Gives the constant bits among `bytes`, and puts the rest in `parts`.
    fn divide(&self, bytes: &[Byte], parts: &mut Parts) -> u64 {
        let (mut constant, size) = (0, bytes.len() as i32);
        for (&Byte { source, index }, position) in bytes.iter().zip(0..) {
            if source == Value::NONE {
                constant |= u64::from(index) << (8 * position);
                continue;
            }
            let (distance, mask) = (position - i32::from(index), 0xff << (8 * position));
            let wraps = |part: &Part| part.distance == distance + size || part.distance == distance - size;
            let can_rotate = || self.shape_of(source).bytes() == bytes.len();
            match parts
                .iter_mut()
                .find(|part| part.source == source && (part.distance == distance || wraps(part) && can_rotate()))
            {
                Some(part) => (part.rotates, part.mask) = (part.rotates || part.distance != distance, part.mask | mask),
                None => parts.push(Part { source, distance, rotates: false, mask }),
            }
        }
        constant
    }

    /// About how many instructions make one scalar of `bytes`.
    pub(super) fn cost(&self, bytes: &[Byte]) -> usize {
        let is_cut_float = |source, size| self.def(source).op == Op::Bitcast && self.shape_of(source).bytes() != size;
        if is_run(bytes) {
            return usize::from(bytes[0].index != 0) + usize::from(is_cut_float(bytes[0].source, bytes.len()));
        }
        let (size, mut parts) = (period(bytes), Parts::new());
        self.divide(&bytes[..size], &mut parts);
        let is_masked = parts.len() > 1 || bytes.iter().any(|byte| byte.known().is_some());
        let moves = |part: &Part| {
            usize::from(part.distance != 0) + usize::from(is_masked) + usize::from(is_cut_float(part.source, size)) + 1
        };
        (parts.iter().map(moves).sum::<usize>() + usize::from(size < bytes.len())).saturating_sub(1)
    }

    /// Of some ways to cut `operands`, each with the cost of an operation on one piece, the first of the cheapest.
    pub(super) fn cheapest(&self, operands: &[&Vector], ways: &[(Lane, usize)]) -> Lane {
        let (mut best, mut least) = (ways[0].0, usize::MAX);
        for &(lane, cost) in ways {
            let mut pieces = operands.iter().flat_map(|operand| operand.chunks(lane.bytes()));
            let below_least = |total| (total < least).then_some(total);
            let total = below_least(cost * 16 / lane.bytes())
                .and_then(|start| pieces.try_fold(start, |total, bytes| below_least(total + self.cost(bytes))));
            if let Some(total) = total {
                (best, least) = (lane, total);
            }
        }
        best
    }

    /// The pieces in which an operation that ignores lanes is cheapest.
    pub(super) fn grain(&self, operands: &[&Vector]) -> Lane {
        let long = if self.word == Lane::I64 { 1 } else { 2 };
        self.cheapest(operands, &[(Lane::I32, 1), (Lane::I64, long), (Lane::I16, 1), (Lane::I8, 1)])
    }

    /// An integer whose low bytes are `bytes`.
    fn gather(&mut self, bytes: &[Byte]) -> Value {
        let lane = int_lane(bytes.len());
        if let Some(constant) = bytes.iter().try_rfold(0, |high, byte| Some(high << 8 | u64::from(byte.known()?))) {
            return self.builder.constant(Shape::scalar(lane), constant);
        } else if let Some(value) = self.tables.gathered.get(bytes) {
            return value;
        } else if bytes[0].index == 0 && is_run(bytes) && self.shape_of(bytes[0].source).lane == lane {
            return bytes[0].source;
        }
        let size = period(bytes);
        let value = if size < bytes.len() {
            let element = self.unsigned(&bytes[..size]);
            let element = self.resize(element, lane);
            self.with(Op::Mul, element, repeater(int_lane(size)) & lane.ones())
        } else if let Some(loaded) = self.read_again(bytes, lane) {
            loaded
        } else {
            let mut parts = Parts::new();
            let constant = self.divide(bytes, &mut parts);
            let moved: Scalars = parts.iter().map(|part| self.place_run(bytes, part, lane)).collect();
            let joined = self.reduce(Op::Or, &moved);
            self.with(Op::Or, joined, constant)
        };
        self.tables.gathered.note(bytes, value);
        value
    }

    /// As [`Self::place`]. A narrow load is cheaper than a shift and a mask.
    fn place_run(&mut self, bytes: &[Byte], part: &Part, lane: Lane) -> Value {
        let (start, size) = (part.mask.trailing_zeros() as usize / 8, part.mask.count_ones() as usize / 8);
        let run = &bytes[start..start + size];
        if size.is_power_of_two()
            && size < bytes.len()
            && part.mask >> (8 * start) == int_lane(size).ones()
            && let Some(loaded) = self.tables.gathered.get(run).or_else(|| self.read_again(run, int_lane(size)))
        {
            self.tables.gathered.note(run, loaded);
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
