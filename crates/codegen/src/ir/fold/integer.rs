//! Folding of integer arithmetic and of scalar casts.

use crate::ir::ranges::Range;
use crate::ir::{Builder, Inst, Lane, Op, Shape, Value};

fn evaluate(op: Op, lane: Lane, a: u64, b: u64) -> Option<u64> {
    let count = b as u32 % lane.bits();
    let back = (lane.bits() - count) % lane.bits();
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::UShr => a >> count,
        Op::SShr => (lane.signed(a) >> count) as u64,
        Op::Rotl => a << count | a >> back,
        Op::Rotr => a >> count | a << back,
        _ => return None,
    })
}

impl Builder {
    pub(super) fn fold_integer(&mut self, inst: &mut Inst) -> Option<Value> {
        let Inst { op, shape, args: [a, b, _], .. } = *inst;
        let lane = shape.lane;
        if op == Op::Not {
            let inner = self.def(a);
            return (inner.op == Op::Not).then_some(inner.args[0]);
        }
        let is_shift = matches!(op, Op::Shl | Op::SShr | Op::UShr | Op::Rotl | Op::Rotr);
        let right = if is_shift { self.func.constant(b) } else { self.func.uniform_constant(b, shape) };
        let Some(right) = right else {
            return if is_shift { self.fold_shift_count(inst) } else { self.fold_variables(inst) };
        };
        if let Some(left) = self.func.uniform_constant(a, shape) {
            return evaluate(op, lane, left, right).map(|bits| self.constant(shape, bits));
        }
        match op {
            _ if is_shift && right % u64::from(lane.bits()) == 0 => Some(a),
            Op::Add | Op::Sub | Op::Or | Op::Xor if right == 0 => Some(a),
            Op::And | Op::Mul if right == 0 => Some(b),
            Op::Or if right == lane.ones() => Some(b),
            Op::And if self.func.possible_bits(a, shape) & !right == 0 => Some(a),
            Op::Xor if right == lane.ones() => Some(self.unary(Op::Not, shape, a)),
            Op::Sub if !shape.is_vector() => Some(self.binary_imm(Op::Add, shape, a, right.wrapping_neg())),
            Op::Shl | Op::SShr | Op::UShr if self.def(a).op == op => self.fold_two_shifts(inst),
            Op::UShr if shape.is_vector() => self.fold_average(inst),
            Op::SShr => {
                // Shifting up and down again extends a sign that may be there already.
                let source = self.func.shifted(a, Op::Shl, shape, right as u32 % lane.bits())?;
                let limit = 1 << (lane.bits() - 1 - right as u32 % lane.bits());
                self.func.range(source, shape, true).is_within(Range { low: -limit, high: limit - 1 }).then_some(source)
            }
            // The shift can then join an addition or an address.
            Op::Mul if !shape.is_vector() && matches!(right, 6 | 10 | 12 | 18 | 20 | 24 | 36 | 40 | 72) => {
                let odd = self.binary_imm(Op::Mul, shape, a, right >> right.trailing_zeros());
                Some(self.binary_imm(Op::Shl, shape, odd, right.trailing_zeros().into()))
            }
            Op::Mul if right.is_power_of_two() => Some(self.binary_imm(Op::Shl, shape, a, right.ilog2().into())),
            _ => None,
        }
    }

    /// Rules for operations whose second operand is not a constant.
    fn fold_variables(&mut self, inst: &Inst) -> Option<Value> {
        let Inst { op, shape, args: [a, b, _], .. } = *inst;
        let (left, right) = (self.def(a), self.def(b));
        match op {
            Op::And | Op::Or if a == b => Some(a),
            Op::Sub | Op::Xor if a == b => Some(self.constant(shape, 0)),
            Op::Sub if self.func.uniform_constant(a, shape) == Some(0) => Some(self.unary(Op::Neg, shape, b)),
            Op::And if right.op == Op::Not => Some(self.binary(Op::AndNot, shape, a, right.args[0])),
            Op::And if left.op == Op::Not => Some(self.binary(Op::AndNot, shape, b, left.args[0])),
            Op::Add | Op::Or if shape == Shape::I64 => self.fold_wide_product(inst),
            Op::Add if shape.is_vector() => self.fold_pair_sum(inst).or_else(|| self.fold_sum_of_halves(inst)),
            Op::Sub if shape.is_vector() => self.fold_average(inst),
            _ => None,
        }
    }

    fn fold_two_shifts(&mut self, outer: &Inst) -> Option<Value> {
        let inner = *self.func.as_op(outer.args[0], outer.op, outer.shape)?;
        let count = self.func.shift_count(&inner)? + self.func.shift_count(outer)?;
        (count < outer.shape.lane.bits()).then(|| self.binary_imm(outer.op, outer.shape, inner.args[0], count.into()))
    }

    /// A shift takes its count modulo the lane's bits, so masking the count first does nothing.
    fn fold_shift_count(&mut self, inst: &mut Inst) -> Option<Value> {
        let count = self.def(inst.args[1]);
        let needed = u64::from(inst.shape.lane.bits() - 1);
        if count.op == Op::And && self.func.constant(count.args[1])? & needed == needed {
            inst.args[1] = count.args[0];
        }
        None
    }

    pub(super) fn fold_cast(&mut self, inst: &mut Inst) -> Option<Value> {
        let (from, value) = (inst.source(), inst.args[0]);
        if let Some(bits) = self.func.constant(value) {
            let bits = if inst.op == Op::SExtend { from.lane.signed(bits) as u64 } else { bits & from.lane.ones() };
            return Some(self.constant(inst.shape, bits));
        }
        let inner = self.def(value);
        match (inst.op, inner.op) {
            (Op::Bitcast, Op::Bitcast) => Some(inner.args[0]),
            (Op::Wrap, Op::SExtend | Op::UExtend) if inner.source() == Shape::I32 => Some(inner.args[0]),
            (Op::SExtend, Op::SExtend) if from == Shape::I32 => {
                *inst = Inst { shape: inst.shape, ..inner };
                None
            }
            (Op::SExtend, _) => self.fold_sign_extension(inst),
            _ => None,
        }
    }

    /// A store needs no operation that only changes bits which it does not write.
    pub(super) fn fold_store(&mut self, inst: &mut Inst) -> Option<Value> {
        let stored = self.def(inst.args[1]);
        let ones = inst.shape.lane.ones();
        match stored.op {
            Op::And if inst.shape.bytes() < 4 && self.func.constant(stored.args[1])? & ones == ones => {
                inst.args[1] = stored.args[0];
            }
            Op::Bitcast if inst.shape.bytes() == stored.shape.bytes() => {
                (inst.shape, inst.args[1]) = (stored.source(), stored.args[0]);
            }
            _ => {}
        }
        None
    }
}
