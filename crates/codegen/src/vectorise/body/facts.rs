//! What is known of each value of a body. It is worked out once, as the value is made.

use super::{Body, Place};
use crate::ir::ranges::Range;
use crate::ir::{Effect, Inst, Lane, Op, Shape, Type, Value};

/// Larger steps are not followed, so that no product of one overflows.
const MAX_STEP: i64 = 1 << 20;

/// How a value changes from one iteration to the next. In straight code, what depends on a load varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Uniform,
    /// It grows by this, wrapping.
    Affine(i32),
    Varying,
}

impl Kind {
    pub fn with_step(step: i64) -> Kind {
        match step {
            0 => Kind::Uniform,
            _ if step.unsigned_abs() <= MAX_STEP.unsigned_abs() => Kind::Affine(step as i32),
            _ => Kind::Varying,
        }
    }

    pub fn step(self) -> Option<i64> {
        match self {
            Kind::Uniform => Some(0),
            Kind::Affine(step) => Some(step.into()),
            Kind::Varying => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Fact {
    pub kind: Kind,
    /// It can be computed for any iteration without running the others.
    pub is_closed: bool,
    /// The operation that a vector unit would do. See [`Body::form`].
    pub form: Inst,
    /// As a signed number. Only for an `i32`.
    pub range: Range,
    /// The type that sets the size of its lanes. For a bool, that is the type of what was compared.
    pub sized_as: Type,
    /// Hashes of its structure, each one level deeper.
    pub outline: [u32; 3],
    /// After [`Body::count_uses`].
    pub uses: u32,
    /// Where a load reads.
    pub place: Place,
}

impl Body<'_> {
    /// Adds the facts of the values that have none yet.
    pub(super) fn learn(&mut self) {
        for value in (self.facts.len()..self.func().value_count()).map(Value::new) {
            let (inst, ty, form) = (*self.func().inst(value), self.func().ty(value), self.form(value));
            let operands = || inst.operands().iter().map(|&operand| &self.facts[operand]);
            let is_fixed = inst.op != Op::Load || self.is_loop;
            let kind = match () {
                () if is_fixed && operands().all(|operand| operand.kind == Kind::Uniform) => Kind::Uniform,
                () => self.step_of(&inst).map_or(Kind::Varying, Kind::with_step),
            };
            let is_computed = inst.op.info().effect != Effect::Reads && operands().all(|operand| operand.is_closed);
            let whole = Range::of(Lane::I32, true);
            self.facts.push(Fact {
                kind,
                is_closed: kind == Kind::Uniform || is_computed,
                form,
                range: (ty == Type::I32).then(|| self.range_of(&form)).flatten().map_or(whole, |r| r.signed(Lane::I32)),
                sized_as: operands().next().filter(|_| ty == Type::Bool).map_or(ty, |operand| operand.sized_as),
                outline: self.outline_of(&form, kind),
                uses: 0,
                place: match inst.op {
                    Op::SExtend => self.facts[inst.args[0]].place,
                    _ => Place::default(),
                },
            });
        }
    }

    fn step_of(&self, inst: &Inst) -> Option<i64> {
        let step = |position: usize| self.facts[inst.args[position]].kind.step();
        let constant = || self.func().constant(inst.args[1]).map(|bits| inst.shape.lane.signed(bits));
        match inst.op {
            Op::Add => Some(step(0)? + step(1)?),
            Op::Sub => Some(step(0)? - step(1)?),
            Op::Neg | Op::Not => Some(-step(0)?),
            Op::Wrap => step(0),
            Op::Mul => step(0)?.checked_mul(constant()?),
            Op::Shl => step(0)?.checked_mul(1 << self.func().shift_count(inst).filter(|&count| count < 32)?),
            // The step leaves those bits alone.
            Op::Or => step(0).filter(|step| constant().is_some_and(|bits| (0..step & -step).contains(&bits))),
            _ => None,
        }
    }

    fn range_of(&self, form: &Inst) -> Option<Range> {
        let of = |position: usize| self.facts[form.args[position]].range;
        let natural = |position: usize| Some(of(position)).filter(|range| range.low >= 0);
        let between = |low, high| Range { low, high };
        let count = || self.func().shift_count(form);
        Some(match form.op {
            Op::Const => Range::only(Lane::I32.signed(form.imm).into()),
            Op::Load => Range::of(form.shape.lane, form.imm != 0),
            Op::SExtend => Range::of(form.source().lane, true),
            Op::Add => of(0).plus(of(1)),
            Op::Sub => of(0).plus(of(1).times(Range::only(-1))?),
            Op::Neg => of(0).times(Range::only(-1))?,
            Op::Not => between(!of(0).high, !of(0).low),
            Op::Mul => of(0).times(of(1))?,
            Op::Shl => of(0).times(Range::only(1 << count()?))?,
            Op::SShr | Op::UShr => {
                let shifted = if form.op == Op::SShr { of(0) } else { of(0).unsigned(Lane::I32) };
                count().map_or(shifted.or(Range::only(0)), |count| between(shifted.low >> count, shifted.high >> count))
            }
            Op::And => between(0, [natural(0), natural(1)].into_iter().flatten().map(|range| range.high).min()?),
            Op::Or | Op::Xor => {
                let greatest = natural(0)?.or(natural(1)?).high as u128;
                between(0, (greatest + 1).next_power_of_two() as i128 - 1)
            }
            Op::Abs => between(0, of(0).high.max(-of(0).low)),
            Op::SMin => between(of(0).low.min(of(1).low), of(0).high.min(of(1).high)),
            Op::SMax => between(of(0).low.max(of(1).low), of(0).high.max(of(1).high)),
            Op::UMin => between(0, of(0).unsigned(Lane::I32).high.min(of(1).unsigned(Lane::I32).high)),
            Op::UMax => of(0).or(of(1)),
            Op::Select => of(1).or(of(2)),
            Op::MaskUExtend => between(0, 1),
            _ => return None,
        })
    }

    /// Sums and differences count as alike, and so do the two orders of operands.
    fn outline_of(&self, form: &Inst, kind: Kind) -> [u32; 3] {
        const MIXER: u32 = 0x9e37_79b1;
        let op = if form.op == Op::Sub { Op::Add } else { form.op };
        let own = if kind == Kind::Uniform { 0 } else { (op as u32) << 8 | form.shape.pack() as u32 };
        let operands = if kind == Kind::Uniform || op == Op::Load { &[] } else { form.operands() };
        let deeper = |level: usize| {
            let parts = operands.iter().map(|&operand| self.facts[operand].outline[level].wrapping_mul(MIXER));
            parts.fold(own, |sum, part| sum.wrapping_add(part.rotate_left(13)))
        };
        [own, deeper(0), deeper(1)]
    }

    /// Whether the `i32` is the extension of a `lane`.
    pub fn fits(&self, value: Value, lane: Lane, signed: bool) -> bool {
        lane == Lane::I32 || self.facts[value].range.is_within(Range::of(lane, signed))
    }

    /// Whether to read `values` as signed in lanes that hold only their low bits. `None` if that loses something.
    pub fn signedness(&self, values: &[Value], lane: Lane) -> Option<bool> {
        [true, false].into_iter().find(|&signed| values.iter().all(|&value| self.fits(value, lane, signed)))
    }

    /// Whether the low bits of `value` that fill a narrow `lane` follow from the same bits of its operands.
    pub fn works_in(&self, value: Value, lane: Lane) -> bool {
        let Fact { form, kind, .. } = &self.facts[value];
        let is_short_shift = || self.func().shift_count(form).is_some_and(|count| count < lane.bits());
        match form.op {
            _ if form.shape.bytes() > 4 || form.shape.lane.is_float() => false,
            _ if matches!(kind, Kind::Affine(_)) => true,
            Op::Load if self.is_look_up(value) && !self.fits(form.args[0], lane, false) => false,
            Op::Load => form.shape.bytes() <= lane.bytes(),
            Op::Add | Op::Sub | Op::Neg | Op::And | Op::Or | Op::Xor | Op::AndNot | Op::Not | Op::Select => true,
            Op::MaskAnd | Op::MaskOr | Op::MaskXor | Op::MaskNot | Op::MaskUExtend | Op::SExtend => true,
            Op::Mul => lane != Lane::I8,
            Op::Shl => is_short_shift(),
            Op::UShr => is_short_shift() && self.fits(form.args[0], lane, false),
            Op::SShr => is_short_shift() && self.signedness(&form.args[..1], lane).is_some(),
            Op::Abs => self.fits(form.args[0], lane, true),
            Op::ICmp | Op::SMin | Op::SMax | Op::UMin | Op::UMax => self.signedness(form.operands(), lane).is_some(),
            _ => false,
        }
    }

    /// The unsigned and the signed factor, if `value` is a product of such bytes that only one sum needs.
    pub fn byte_factors(&self, value: Value) -> Option<[Value; 2]> {
        let [a, b] = self.short_factors(value).filter(|_| self.facts[value].uses == 1)?;
        [[a, b], [b, a]].into_iter().find(|&[a, b]| self.fits(a, Lane::I8, false) && self.fits(b, Lane::I8, true))
    }

    /// The two factors, if `value` is a product of 16-bit numbers.
    pub fn short_factors(&self, value: Value) -> Option<[Value; 2]> {
        let Inst { op, shape, args: [a, b, _], .. } = self.facts[value].form;
        let are_short = || [a, b].iter().all(|&factor| self.fits(factor, Lane::I16, true));
        ((op, shape) == (Op::Mul, Shape::I32) && are_short()).then_some([a, b])
    }
}
