//! Builds the scalar instructions of recipes, and knows enough about their values to leave out masks and clamps.

use super::rewrite::Rewriter;
use crate::ir::{Inst, IntCond, Lane, Op, Shape, Type, Value};

/// What is known of an integer.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    /// The bits that may be set.
    pub bits: u64,
    /// The bounds of its signed value.
    pub min: i64,
    pub max: i64,
}

impl Fact {
    /// Each kind of knowledge sharpens the other. A range that does not fit the lane has wrapped, and says nothing.
    fn new(lane: Lane, bits: u64, range: Option<(i128, i128)>) -> Fact {
        let greatest = lane.ones() >> 1;
        let whole = (-1 - i128::from(greatest), i128::from(greatest));
        let (min, max) = range.filter(|&(min, max)| whole.0 <= min && max <= whole.1).unwrap_or(whole);
        let mut fact = Fact { bits: bits & lane.ones(), min: min as i64, max: max as i64 };
        if fact.bits <= greatest {
            (fact.min, fact.max) = (fact.min.max(0), fact.max.min(fact.bits as i64));
        }
        if fact.min >= 0 {
            fact.bits &= u64::MAX.unbounded_shr(fact.max.leading_zeros());
        }
        fact
    }

    fn range(self) -> (i128, i128) {
        (self.min.into(), self.max.into())
    }

    pub fn within(self, min: i64, max: i64) -> bool {
        min <= self.min && self.max <= max
    }
}

impl Rewriter<'_> {
    pub(super) fn def(&self, value: Value) -> Inst {
        *self.builder.func().inst(value)
    }

    pub(super) fn shape_of(&self, value: Value) -> Shape {
        Shape::of(self.builder.func().ty(value))
    }

    pub(super) fn known(&self, value: Value) -> Option<u64> {
        self.builder.func().constant(value)
    }

    #[inline]
    pub(super) fn fact(&mut self, value: Value) -> Fact {
        if self.tables.facts.len() <= value.index() {
            self.derive_up_to(value);
        }
        self.tables.facts[value.index()]
    }

    fn derive_up_to(&mut self, value: Value) {
        while self.tables.facts.len() <= value.index() {
            let fact = self.derive(Value::new(self.tables.facts.len()));
            self.tables.facts.push(fact);
        }
    }

    /// Needs the facts of all earlier values.
    fn derive(&self, value: Value) -> Fact {
        let (inst, lane) = (self.def(value), self.shape_of(value).lane);
        if !matches!(self.builder.func().ty(value), Type::I32 | Type::I64) {
            return Fact::new(lane, u64::MAX, None);
        }
        let operand = |position: usize| self.tables.facts[inst.args[position].index()];
        let count = || self.known(inst.args[1]).map(|count| count as u32 % lane.bits());
        let ranges = || (operand(0).range(), operand(1).range());
        let (bits, range) = match inst.op {
            Op::Const => (inst.imm, Some((lane.signed(inst.imm).into(), lane.signed(inst.imm).into()))),
            Op::Load | Op::Extract => (inst.shape.lane.ones(), None),
            Op::MaskUExtend => (1, None),
            Op::And => (operand(0).bits & operand(1).bits, None),
            Op::AndNot => (operand(0).bits, None),
            Op::Or | Op::Xor => (operand(0).bits | operand(1).bits, None),
            Op::Select => {
                let (a, b) = (operand(1), operand(2));
                (a.bits | b.bits, Some((a.min.min(b.min).into(), a.max.max(b.max).into())))
            }
            Op::Neg => (u64::MAX, Some((-operand(0).range().1, -operand(0).range().0))),
            Op::Add => {
                // No carry arises that the sum of all possible bits does not have.
                let ((a, b), (left, right)) = (ranges(), (operand(0).bits, operand(1).bits));
                (left.wrapping_add(right) | left | right, Some((a.0 + b.0, a.1 + b.1)))
            }
            Op::Sub => {
                let (a, b) = ranges();
                (u64::MAX, Some((a.0 - b.1, a.1 - b.0)))
            }
            Op::Mul => {
                let (a, b) = ranges();
                let corners = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1];
                (u64::MAX, corners.into_iter().min().zip(corners.into_iter().max()))
            }
            Op::Shl | Op::SShr | Op::UShr => match (inst.op, count(), operand(0).range()) {
                (Op::Shl, Some(count), (min, max)) => (operand(0).bits << count, Some((min << count, max << count))),
                (Op::SShr, Some(count), (min, max)) => (u64::MAX, Some((min >> count, max >> count))),
                (Op::UShr, Some(count), _) => (operand(0).bits >> count, None),
                _ => (u64::MAX, None),
            },
            Op::UExtend => (operand(0).bits & inst.source().lane.ones(), None),
            Op::Wrap => (operand(0).bits, Some(operand(0).range())),
            Op::SExtend => {
                let (min, max) = signed_bounds(inst.source().lane);
                (
                    u64::MAX,
                    Some(if operand(0).within(min, max) { operand(0).range() } else { (min.into(), max.into()) }),
                )
            }
            _ => (u64::MAX, None),
        };
        Fact::new(lane, bits, range)
    }

    /// A constant of the type of `model`.
    pub(super) fn like(&mut self, model: Value, bits: u64) -> Value {
        self.builder.constant(self.shape_of(model), bits)
    }

    pub(super) fn unary(&mut self, op: Op, a: Value) -> Value {
        if let (Op::Not | Op::Neg, Some(bits)) = (op, self.known(a)) {
            return self.like(a, if op == Op::Not { !bits } else { bits.wrapping_neg() });
        }
        match (op, self.as_bool(a)) {
            (Op::Not, Some(test)) => {
                let inverse = self.builder.unary(Op::MaskNot, Shape::I32, test);
                self.ones_if(inverse, self.shape_of(a).lane)
            }
            _ => self.builder.push(Inst::new(op, self.shape_of(a), &[a], 0)),
        }
    }

    pub(super) fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        match op {
            Op::AndNot => {
                let inverse = self.unary(Op::Not, b);
                self.binary(Op::And, a, inverse)
            }
            Op::And | Op::Or | Op::Xor if self.known(a).is_some() => self.logic(op, b, a),
            Op::And | Op::Or | Op::Xor => self.logic(op, a, b),
            _ => self.builder.binary(op, self.shape_of(a), a, b),
        }
    }

    pub(super) fn with(&mut self, op: Op, a: Value, bits: u64) -> Value {
        // These would fold, but are common enough to be spared their constant.
        match op {
            Op::Or | Op::Shl | Op::UShr if bits == 0 => return a,
            Op::And if self.fact(a).bits & !bits == 0 => return a,
            _ => {}
        }
        let b = self.like(a, bits);
        self.binary(op, a, b)
    }

    /// Logic that keeps bools as bools and floats as floats.
    fn logic(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (shape, left, right) = (self.shape_of(a), self.def(a), self.def(b));
        if let (Some(a), Some(b)) = (self.as_bool(a), self.as_bool(b)) {
            let on_bools = match op {
                Op::And => Op::MaskAnd,
                Op::Or => Op::MaskOr,
                _ => Op::MaskXor,
            };
            let test = self.builder.binary(on_bools, Shape::I32, a, b);
            return self.ones_if(test, shape.lane);
        }
        let (possible, magnitude) = (self.fact(a).bits, shape.lane.ones() >> 1);
        match (op, left.op, self.known(b)) {
            (Op::And, _, Some(mask)) if possible & !mask == 0 => return a,
            (Op::And, _, Some(mask)) if possible & mask == 0 => return self.like(a, 0),
            (Op::And | Op::Xor, Op::Bitcast, Some(mask)) if mask == magnitude + u64::from(op == Op::Xor) => {
                let float = self.unary(if op == Op::Xor { Op::FNeg } else { Op::FAbs }, left.args[0]);
                return self.bits_of(float);
            }
            _ => {}
        }
        let (up, down) = if left.op == Op::Shl { (left, right) } else { (right, left) };
        if op != Op::And
            && (up.op, down.op, up.args[0]) == (Op::Shl, Op::UShr, down.args[0])
            && let (Some(count @ 1..64), Some(back @ 1..64)) = (self.known(up.args[1]), self.known(down.args[1]))
            && count + back == u64::from(shape.lane.bits())
        {
            return self.builder.binary(Op::Rotl, shape, up.args[0], up.args[1]);
        }
        self.builder.binary(op, shape, a, b)
    }

    /// All ones if `test` is true, else zero.
    pub(super) fn ones_if(&mut self, test: Value, lane: Lane) -> Value {
        let one = self.builder.unary(Op::MaskUExtend, Shape::I32, test);
        let one = self.resize(one, lane.as_int());
        self.unary(Op::Neg, one)
    }

    /// The bool from which [`Self::ones_if`] has made `value`.
    pub(super) fn as_bool(&self, value: Value) -> Option<Value> {
        let negated = Some(self.def(value)).filter(|inst| inst.op == Op::Neg)?;
        let mut one = self.def(negated.args[0]);
        if one.op == Op::UExtend {
            one = self.def(one.args[0]);
        }
        (one.op == Op::MaskUExtend).then_some(one.args[0])
    }

    /// Zero-extends or wraps an integer to the type that holds `lane`.
    pub(super) fn resize(&mut self, value: Value, lane: Lane) -> Value {
        match (self.shape_of(value), Shape::of(lane.ty())) {
            (Shape::I32, Shape::I64) => self.builder.convert(Op::UExtend, Shape::I64, Shape::I32, value),
            (Shape::I64, Shape::I32) => self.builder.convert(Op::Wrap, Shape::I32, Shape::I64, value),
            _ => value,
        }
    }

    /// The same bits in the type that holds `lane`, which has the same size.
    pub(super) fn cast(&mut self, value: Value, lane: Lane) -> Value {
        let (from, to) = (self.shape_of(value), Shape::of(lane.ty()));
        if from == to { value } else { self.builder.convert(Op::Bitcast, to, from, value) }
    }

    /// The bits of a float or an integer, as an integer.
    pub(super) fn bits_of(&mut self, value: Value) -> Value {
        self.cast(value, self.shape_of(value).lane.as_int())
    }

    /// Chooses between floats as floats, even if they are given as their bits.
    pub(super) fn select(&mut self, test: Value, a: Value, b: Value) -> Value {
        let defs = [a, b].map(|value| self.def(value));
        match defs.iter().find(|def| def.op == Op::Bitcast && !def.shape.lane.is_float()) {
            Some(cast) if defs.iter().all(|def| matches!(def.op, Op::Bitcast | Op::Const)) => {
                let [a, b] = [a, b].map(|value| self.cast(value, cast.source().lane));
                let chosen = self.builder.select(test, a, b);
                self.bits_of(chosen)
            }
            _ => self.builder.select(test, a, b),
        }
    }

    /// The bits of `a` where `mask` has ones, else those of `b`.
    pub(super) fn bit_select(&mut self, mask: Value, a: Value, b: Value) -> Value {
        match (self.as_bool(mask), self.known(mask)) {
            (Some(test), _) => self.select(test, a, b),
            (_, Some(0)) => b,
            (_, Some(bits)) if bits == self.shape_of(mask).lane.ones() => a,
            _ => {
                let difference = self.binary(Op::Xor, a, b);
                let flips = self.binary(Op::And, difference, mask);
                self.binary(Op::Xor, b, flips)
            }
        }
    }

    /// `a` if `a cond b`, else `b`, for one of the four strict orders.
    pub(super) fn extreme(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        let (left, right, shape) = (self.fact(a), self.fact(b), self.shape_of(a));
        let is_min = matches!(cond, IntCond::SLt | IntCond::ULt);
        let bounds_apply = !cond.is_unsigned() || left.min >= 0 && right.min >= 0;
        if bounds_apply && (left.max <= right.min || right.max <= left.min) {
            return if (left.max <= right.min) == is_min { a } else { b };
        }
        let test = self.builder.icmp(cond, shape, a, b);
        let chosen = self.builder.select(test, a, b);
        if bounds_apply {
            let pick = if is_min { i64::min } else { i64::max };
            let range = (pick(left.min, right.min).into(), pick(left.max, right.max).into());
            self.tables.facts[chosen.index()] = Fact::new(shape.lane, self.fact(chosen).bits, Some(range));
        }
        chosen
    }

    pub(super) fn clamp(&mut self, value: Value, (min, max): (i64, i64)) -> Value {
        let [min, max] = [min, max].map(|bound| self.like(value, bound as u64));
        let raised = self.extreme(IntCond::SGt, value, min);
        self.extreme(IntCond::SLt, raised, max)
    }

    /// Joins values by an associative operation, in a balanced tree.
    pub(super) fn reduce(&mut self, op: Op, values: &[Value]) -> Value {
        if let [only] = values {
            return *only;
        }
        let (low, high) = values.split_at(values.len() / 2);
        let (low, high) = (self.reduce(op, low), self.reduce(op, high));
        self.binary(op, low, high)
    }
}

pub(super) fn signed_bounds(lane: Lane) -> (i64, i64) {
    let greatest = (lane.ones() >> 1) as i64;
    (-1 - greatest, greatest)
}
