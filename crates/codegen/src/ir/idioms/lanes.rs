//! Idioms that read a vector as lanes of half the size.

use crate::ir::{Builder, Function, Inst, Lane, Op, SHUFFLE_ANY, Shape, Value};

/// Lanes of half the size, and how they are extended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Narrow {
    pub source: Value,
    pub signed: bool,
}

/// What [`Function::weighted_pairs`] multiplies the lanes by.
#[derive(Clone, Copy)]
pub(crate) enum Weights {
    Lanes(Narrow),
    /// For the even and for the odd lanes.
    Constants([i64; 2]),
}

/// The integer lane of half the size.
fn half_of(lane: Lane) -> Lane {
    Lane::ALL[lane as usize - 1]
}

impl Function {
    /// Whether, in each 128-bit part of a shuffle, the first `count` lanes of `bytes` bytes are those that `source`
    /// names among the same part of both operands.
    pub(crate) fn shuffle_takes(
        &self,
        shuffle: &Inst,
        bytes: usize,
        count: usize,
        source: impl Fn(usize) -> usize,
    ) -> bool {
        // With equal operands, only the first is named.
        let second = if shuffle.args[0] == shuffle.args[1] { 0 } else { shuffle.shape.bytes() };
        let is_wanted = |(position, &entry): (usize, &u8)| {
            let (part, byte) = (position / 16, position % 16);
            let wanted = source(byte / bytes) * bytes + byte % bytes;
            entry == SHUFFLE_ANY
                || byte >= bytes * count
                || usize::from(entry) == wanted / 16 * second + 16 * part + wanted % 16
        };
        shuffle.op == Op::Shuffle && self.bytes(shuffle).iter().enumerate().all(is_wanted)
    }

    /// Whether a shuffle takes the even (0) or the odd (1) lanes of its two operands, part by part.
    pub(crate) fn unzips(&self, shuffle: &Inst, lane: Lane) -> Option<usize> {
        (0..2).find(|odd| self.shuffle_takes(shuffle, lane.bytes(), 16 / lane.bytes(), |n| 2 * n + odd))
    }

    /// The lanes of half the size that `value` extends, and whether they are the upper ones.
    pub(crate) fn extended(&self, value: Value, shape: Shape) -> Option<(Narrow, bool)> {
        let inst = self.inst(value);
        let (signed, high) = match inst.op {
            Op::SExtend => (true, false),
            Op::UExtend => (false, false),
            Op::SExtendHigh => (true, true),
            Op::UExtendHigh => (false, true),
            _ => return None,
        };
        let doubles = inst.shape == shape && 2 * inst.source().lane.bytes() == shape.lane.bytes();
        // LLVM often moves the upper half down first.
        let moved = self.inst(inst.args[0]);
        let is_moved_down = !high && self.shuffle_takes(moved, 8, 1, |_| 1);
        let source = if is_moved_down { moved.args[0] } else { inst.args[0] };
        (doubles && shape.bytes() == 16).then_some((Narrow { source, signed }, high || is_moved_down))
    }

    /// The factors of a product of two lower or two upper halves, in a fixed order, and whether they are the upper.
    pub(crate) fn extended_product(&self, product: &Inst) -> Option<([Narrow; 2], bool)> {
        let (a, high) = self.extended(product.args[0], product.shape)?;
        let (b, _) = self.extended(product.args[1], product.shape).filter(|b| b.1 == high && b.0.signed == a.signed)?;
        Some((if a.source <= b.source { [a, b] } else { [b, a] }, high))
    }

    /// The lanes of half the size whose even (0) or odd (1) ones `value` extends.
    fn alternate_lanes(&self, value: Value, shape: Shape) -> Option<(Narrow, usize)> {
        let half = half_of(shape.lane);
        let found = |source: Value, signed: bool, odd: usize| Some((Narrow { source, signed }, odd));
        match self.inst(value).op {
            Op::And => found(self.with_constant(value, Op::And, shape, half.ones())?, false, 0),
            Op::UShr => found(self.shifted(value, Op::UShr, shape, half.bits())?, false, 1),
            Op::SShr => {
                let source = self.shifted(value, Op::SShr, shape, half.bits())?;
                self.shifted(source, Op::Shl, shape, half.bits()).map_or(found(source, true, 1), |x| found(x, true, 0))
            }
            Op::SExtend | Op::UExtend => {
                let (Narrow { source, signed }, _) = self.extended(value, shape).filter(|&(_, high)| !high)?;
                let shuffle = self.as_op(source, Op::Shuffle, Shape::I8X16)?;
                let odd = (0..2).find(|odd| self.shuffle_takes(shuffle, half.bytes(), shape.lanes(), |n| 2 * n + odd));
                found(shuffle.args[0], signed, odd?)
            }
            _ => None,
        }
    }

    /// Takes apart the two terms of a vector sum, if one is the even lanes of half the size times their weights, and
    /// the other the odd lanes times theirs.
    pub(crate) fn weighted_pairs(&self, sum: &Inst) -> Option<(Narrow, Weights)> {
        let shape = Some(sum.shape).filter(|shape| shape.lane != Lane::I8)?;
        let term = |value: Value| {
            let inst = self.inst(value);
            let (lanes, weight) = match inst.op {
                Op::Mul if inst.shape == shape => match self.uniform_constant(inst.args[1], shape) {
                    Some(weight) => (inst.args[0], Err(shape.lane.signed(weight))),
                    None => (inst.args[0], Ok(self.alternate_lanes(inst.args[1], shape)?)),
                },
                Op::Shl if inst.shape == shape => (inst.args[0], Err(1 << self.shift_count(inst)?)),
                _ => (value, Err(1)),
            };
            Some((self.alternate_lanes(lanes, shape)?, weight))
        };
        let (first, second) = (term(sum.args[0])?, term(sum.args[1])?);
        match if first.0.1 == 0 { (first, second) } else { (second, first) } {
            (((a, 0), Err(even)), ((c, 1), Err(odd))) if a == c => Some((a, Weights::Constants([even, odd]))),
            (((a, 0), Ok((b, 0))), ((c, 1), Ok((d, 1)))) if (a, b) == (c, d) || (a, b) == (d, c) => {
                Some((a, Weights::Lanes(b)))
            }
            _ => None,
        }
    }

    /// The unsigned and the signed bytes, if `dot` multiplies their even (0) or their odd (1) ones.
    pub(crate) fn alternate_byte_products(&self, dot: &Inst) -> Option<([Value; 2], usize)> {
        let words = Some(dot.shape.with_lane(Lane::I16)).filter(|_| dot.op == Op::Dot)?;
        let ((a, odd), (b, other)) =
            (self.alternate_lanes(dot.args[0], words)?, self.alternate_lanes(dot.args[1], words)?);
        let factors = if b.signed { [a.source, b.source] } else { [b.source, a.source] };
        (a.signed != b.signed && odd == other).then_some((factors, odd))
    }

    /// The unsigned bytes of which each 64-bit lane of `sum` adds up the eight in its place.
    pub(crate) fn summed_bytes(&self, sum: &Inst) -> Option<Value> {
        let [words, doubles] = [Lane::I16, Lane::I32].map(|lane| sum.shape.with_lane(lane));
        let pairs = |value: Value, shape: Shape| Some(self.as_op(value, Op::UAddPairs, shape)?.args[0]);
        // `x + (x << half a lane)`, which gathers sums in the top word. They are too small to carry between words.
        let gathered = |value: Value, shape: Shape| {
            let add = Some(self.inst(value)).filter(|add| add.op == Op::Add && add.shape.lane != Lane::I8)?;
            let is_it = |&(x, up): &(Value, Value)| self.shifted(up, Op::Shl, shape, shape.lane.bits() / 2) == Some(x);
            [(add.args[0], add.args[1]), (add.args[1], add.args[0])].into_iter().find(is_it).map(|(x, _)| x)
        };
        let word_sums = match sum.op {
            Op::UShr if self.shift_count(sum) == Some(48) => gathered(gathered(sum.args[0], sum.shape)?, doubles)?,
            Op::Add => match self.weighted_pairs(sum)? {
                (Narrow { source, .. }, Weights::Constants([1, 1])) => pairs(source, doubles)?,
                _ => return None,
            },
            _ => return None,
        };
        pairs(word_sums, words)
    }

    /// `a` and `b`, if `value` is the distance between their unsigned lanes.
    pub(crate) fn distance(&self, value: Value, shape: Shape) -> Option<[Value; 2]> {
        let inst = self.inst(value);
        let (first, second) = match inst.op {
            Op::Or => (Op::USubSat, Op::USubSat),
            Op::Add if inst.shape == shape => (Op::USubSat, Op::USubSat),
            Op::Sub if inst.shape == shape => (Op::UMax, Op::UMin),
            _ => return None,
        };
        let ([a, b, _], [c, d, _]) =
            (self.as_op(inst.args[0], first, shape)?.args, self.as_op(inst.args[1], second, shape)?.args);
        ([a, b] == [d, c] || inst.op == Op::Sub && [a, b] == [c, d]).then_some([a, b])
    }
}

impl Builder {
    /// In each 32-bit lane of `shape`, the sum of the four products of an unsigned and a signed byte in its place. It is
    /// spelt as [`Function::alternate_byte_products`] finds it.
    pub(crate) fn byte_products(&mut self, shape: Shape, unsigned: Value, signed: Value) -> Value {
        let words = shape.with_lane(Lane::I16);
        let raised = self.binary_imm(Op::Shl, words, signed, 8);
        let even = [self.binary_imm(Op::And, words, unsigned, 0xff), self.binary_imm(Op::SShr, words, raised, 8)];
        let odd = [self.binary_imm(Op::UShr, words, unsigned, 8), self.binary_imm(Op::SShr, words, signed, 8)];
        let [even, odd] = [even, odd].map(|[a, b]| self.binary(Op::Dot, shape, a, b));
        self.binary(Op::Add, shape, even, odd)
    }
}
