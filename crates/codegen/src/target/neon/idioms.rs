//! Recognises the trees of integer vector operations that NEON does in one instruction.

use crate::ir::{Inst, Lane, Op, Shape, Value};
use crate::machine::Machine;
use crate::machine::select::Selector;

/// Half a vector's worth of narrow lanes, which an instruction extends.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Half {
    Of { vector: Value, high: bool },
    Constant([u8; 8]),
}

/// Two halves that are extended alike from lanes of `lane`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Widening {
    pub lane: Lane,
    pub signed: bool,
    pub halves: [Half; 2],
}

/// A right shift by a constant, which may round to the nearest first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shift {
    pub value: Value,
    pub count: u32,
    pub signed: bool,
    pub rounds: bool,
}

/// A value that an instruction is added to, or subtracted from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sum {
    pub value: Value,
    pub subtracts: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Idiom {
    /// An `add`, a `sub` or a `mul` of extended halves, or the `abs` of their difference.
    Long(Op, Widening),
    /// An extended half, added to a whole vector or subtracted from it.
    Wide {
        sum: Sum,
        lane: Lane,
        signed: bool,
        half: Half,
    },
    MultiplyAccumulateLong(Sum, Widening),
    MultiplyAccumulate(Sum, [Value; 2]),
    /// The pairs of narrow lanes of `pairs`, added to `sum`.
    AccumulatePairs {
        sum: Value,
        pairs: Value,
        signed: bool,
    },
    ShiftRight {
        shift: Shift,
        sum: Option<Value>,
    },
    /// The products of bytes, summed in pairs and perhaps added to `sum`. Each product fits 16 bits.
    DotOfBytes {
        factors: Widening,
        sum: Option<Value>,
    },
    ShiftLeftLong {
        lane: Lane,
        signed: bool,
        half: Half,
        count: u32,
    },
    /// The bits that a shift leaves in `value`'s lanes, over those of `into`.
    ShiftInsert {
        lane: Lane,
        into: Value,
        value: Value,
        count: u32,
        left: bool,
    },
    AbsoluteDifference {
        lane: Lane,
        signed: bool,
        operands: [Value; 2],
    },
}

/// How wide lanes become narrow ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Narrow {
    Truncate,
    Signed,
    Unsigned,
    SignedToUnsigned,
}

/// One operand of a narrowing, with what the instruction can do to it on the way. A count of zero is no shift.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Narrowing {
    pub how: Narrow,
    pub value: Value,
    pub count: u32,
    pub rounds: bool,
}

fn both_ways([a, b, _]: [Value; 3]) -> [(Value, Value); 2] {
    [(a, b), (b, a)]
}

impl<M: Machine> Selector<'_, M> {
    fn sole_in(&self, value: Value, op: Op, shape: Shape) -> Option<Inst> {
        self.sole(value, op).filter(|inst| inst.shape == shape)
    }

    /// `value` as an extension of half a vector, with the narrow lane and whether it is signed.
    pub fn extended_half(&self, value: Value, shape: Shape) -> Option<(Lane, bool, Half)> {
        let inst = self.def(value);
        let (signed, high) = match inst.op {
            Op::SExtend => (true, false),
            Op::UExtend => (false, false),
            Op::SExtendHigh => (true, true),
            Op::UExtendHigh => (false, true),
            _ => return None,
        };
        let lane = inst.source().lane;
        let doubles = inst.shape == shape && 2 * lane.bytes() == shape.lane.bytes();
        doubles.then_some((lane, signed, Half::Of { vector: inst.args[0], high }))
    }

    /// The constant `value` in lanes of half the size, if extending those gives it back.
    fn narrowed_constant(&self, value: Value, lane: Lane, signed: bool) -> Option<Half> {
        let mut narrow = [0; 8];
        for (wide, narrow) in
            self.func.vector_constant(value)?.chunks(2 * lane.bytes()).zip(narrow.chunks_mut(lane.bytes()))
        {
            let (low, high) = wide.split_at(lane.bytes());
            let fill = if signed && low[low.len() - 1] >= 0x80 { 0xff } else { 0 };
            high.iter().all(|&byte| byte == fill).then(|| narrow.copy_from_slice(low))?;
        }
        Some(Half::Constant(narrow))
    }

    fn widening(&self, inst: &Inst) -> Option<Widening> {
        let (lane, signed, first) = self.extended_half(inst.args[0], inst.shape)?;
        let second = match self.extended_half(inst.args[1], inst.shape) {
            Some((_, other_signed, half)) => (other_signed == signed).then_some(half)?,
            None => self.narrowed_constant(inst.args[1], lane, signed)?,
        };
        Some(Widening { lane, signed, halves: [first, second] })
    }

    fn byte_factors(&self, dot: &Inst) -> Option<Widening> {
        self.widening(&Inst { shape: dot.shape.with_lane(Lane::I16), ..*dot })
    }

    /// The count of a shift by a constant other than zero.
    fn constant_count(&self, shift: &Inst) -> Option<u32> {
        Some(self.func.constant(shift.args[1])? as u32 % shift.shape.lane.bits()).filter(|&count| count != 0)
    }

    /// A bound on the magnitude of each lane, read as signed: it is at least `-bound` and less than `bound`.
    fn magnitude(&self, value: Value, shape: Shape, depth: u32) -> u128 {
        let (inst, any) = (self.def(value), 1u128 << (shape.lane.bits() - 1));
        let operand = |position: usize| self.magnitude(inst.args[position], shape, depth - 1);
        let bound = match inst.op {
            _ if inst.shape != shape || depth == 0 => any,
            Op::SExtend | Op::SExtendHigh => 1 << (inst.source().lane.bits() - 1),
            Op::Add => operand(0) + operand(1),
            Op::Sub => operand(0) + operand(1) + 1,
            Op::Mul => operand(0) * operand(1) + 1,
            Op::SShr => any >> self.constant_count(&inst).unwrap_or(0),
            _ => any,
        };
        let constant = self.func.uniform_constant(value, shape).map(|bits| shape.lane.signed(bits).unsigned_abs());
        bound.min(any).min(u128::from(constant.unwrap_or_else(|| self.func.possible_bits(value, shape))) + 1)
    }

    fn right_shift(&self, inst: &Inst) -> Option<Shift> {
        let signed = match inst.op {
            Op::SShr => true,
            Op::UShr => false,
            _ => return None,
        };
        let (shape, count) = (inst.shape, self.constant_count(inst)?);
        let half = 1u64 << (count - 1);
        // The instruction's sum has a bit more than a lane, so ours must not overflow.
        let rounded = self.sole_in(inst.args[0], Op::Add, shape).filter(|add| {
            let fits = match signed {
                true => self.magnitude(add.args[0], shape, 4) + u128::from(half) <= 1 << (shape.lane.bits() - 1),
                false => self.func.possible_bits(add.args[0], shape) <= shape.lane.ones() - half,
            };
            fits && self.func.uniform_constant(add.args[1], shape) == Some(half)
        });
        Some(Shift { value: rounded.unwrap_or(*inst).args[0], count, signed, rounds: rounded.is_some() })
    }

    fn sole_right_shift(&self, value: Value, shape: Shape) -> Option<Shift> {
        self.right_shift(&self.local(value).filter(|inst| inst.shape == shape && self.has_one_use(value))?)
    }

    /// `term` as something that NEON adds to `sum` or subtracts from it as it computes it.
    fn accumulation(&self, sum: Sum, term: Value, shape: Shape) -> Option<Idiom> {
        if let Some(product) = self.sole_in(term, Op::Mul, shape) {
            return match self.widening(&product) {
                Some(factors) => Some(Idiom::MultiplyAccumulateLong(sum, factors)),
                None if shape.lane == Lane::I64 => None,
                None => Some(Idiom::MultiplyAccumulate(sum, [product.args[0], product.args[1]])),
            };
        }
        // An accumulator is overwritten, and making a constant anew costs what is saved.
        if sum.subtracts || self.def(sum.value).is_constant() {
            return None;
        }
        if let Some(factors) = self.sole_in(term, Op::Dot, shape).and_then(|dot| self.byte_factors(&dot)) {
            return Some(Idiom::DotOfBytes { factors, sum: Some(sum.value) });
        }
        for (op, signed) in [(Op::SAddPairs, true), (Op::UAddPairs, false)] {
            if let Some(pairs) = self.sole_in(term, op, shape) {
                return Some(Idiom::AccumulatePairs { sum: sum.value, pairs: pairs.args[0], signed });
            }
        }
        self.sole_right_shift(term, shape).map(|shift| Idiom::ShiftRight { shift, sum: Some(sum.value) })
    }

    fn sum_idiom(&self, inst: &Inst) -> Option<Idiom> {
        let (shape, subtracts) = (inst.shape, inst.op == Op::Sub);
        if let Some(halves) = self.widening(inst) {
            return Some(Idiom::Long(inst.op, halves));
        }
        let ways = both_ways(inst.args).map(|(value, term)| (Sum { value, subtracts }, term));
        let mut ways = ways.into_iter().take(if subtracts { 1 } else { 2 });
        ways.clone().find_map(|(sum, term)| self.accumulation(sum, term, shape)).or_else(|| {
            ways.find_map(|(sum, term)| {
                let (lane, signed, half) = self.extended_half(term, shape)?;
                Some(Idiom::Wide { sum, lane, signed, half })
            })
        })
    }

    /// The greater less the lesser, or the two saturating differences joined.
    fn absolute_difference(&self, inst: &Inst) -> Option<Idiom> {
        let (first, second) = (self.local(inst.args[0])?, self.local(inst.args[1])?);
        let [a, b, _] = first.args;
        let is_swapped = second.args[..2] == [b, a];
        let signed = match (inst.op, first.op, second.op) {
            (Op::Or, Op::USubSat, Op::USubSat) if is_swapped => false,
            (Op::Sub, Op::UMax, Op::UMin) if first.shape == inst.shape => false,
            (Op::Sub, Op::SMax, Op::SMin) if first.shape == inst.shape => true,
            _ => return None,
        };
        let is_same = first.shape == second.shape && (is_swapped || first.args == second.args);
        is_same.then_some(Idiom::AbsoluteDifference { lane: first.shape.lane, signed, operands: [a, b] })
    }

    fn shift_insert(&self, into: Value, shifted: Value) -> Option<Idiom> {
        let shift = self.sole(shifted, Op::Shl).or(self.sole(shifted, Op::UShr))?;
        let (shape, count, left) = (shift.shape, self.constant_count(&shift)?, shift.op == Op::Shl);
        let ones = shape.lane.ones();
        let kept = ones & !if left { ones << count } else { ones >> count };
        let masked =
            self.sole(into, Op::And).filter(|and| self.func.uniform_constant(and.args[1], shape) == Some(kept));
        let into = match masked {
            Some(and) => and.args[0],
            None if self.def(into).is_constant() || self.func.possible_bits(into, shape) & !kept != 0 => return None,
            None => into,
        };
        Some(Idiom::ShiftInsert { lane: shape.lane, into, value: shift.args[0], count, left })
    }

    pub fn neon_idiom(&self, inst: &Inst) -> Option<Idiom> {
        let ([a, ..], shape) = (inst.args, inst.shape);
        match inst.op {
            Op::Add | Op::Sub => self.absolute_difference(inst).or_else(|| self.sum_idiom(inst)),
            Op::Mul => self.widening(inst).map(|halves| Idiom::Long(Op::Mul, halves)),
            Op::Dot => self.byte_factors(inst).map(|factors| Idiom::DotOfBytes { factors, sum: None }),
            Op::Abs => self.widening(&self.sole_in(a, Op::Sub, shape)?).map(|halves| Idiom::Long(Op::Abs, halves)),
            Op::Or | Op::Xor => self.absolute_difference(inst).or_else(|| {
                both_ways(inst.args).into_iter().find_map(|(into, shifted)| self.shift_insert(into, shifted))
            }),
            Op::SShr | Op::UShr => self.right_shift(inst).map(|shift| Idiom::ShiftRight { shift, sum: None }),
            Op::Shl => {
                let ((lane, signed, half), count) = (self.extended_half(a, shape)?, self.constant_count(inst)?);
                (count < lane.bits()).then_some(Idiom::ShiftLeftLong { lane, signed, half, count })
            }
            _ => None,
        }
    }

    /// How to narrow one operand of an `snarrow` or a `unarrow`.
    pub fn narrowing(&self, inst: &Inst, mut value: Value) -> Narrowing {
        let (narrow, wide) = (inst.shape.lane, inst.shape.with_lane(Lane::ALL[inst.shape.lane as usize + 1]));
        let mut how = if inst.op == Op::SNarrow { Narrow::Signed } else { Narrow::SignedToUnsigned };
        if inst.op == Op::UNarrow {
            let limits = |limit: &Inst| self.func.uniform_constant(limit.args[1], wide) == Some(narrow.ones());
            if let Some(and) = self.sole(value, Op::And).filter(limits) {
                (how, value) = (Narrow::Truncate, and.args[0]);
            } else if let Some(least) = self.sole_in(value, Op::UMin, wide).filter(limits) {
                (how, value) = (Narrow::Unsigned, least.args[0]);
            }
        }
        let shift = self.sole_right_shift(value, wide).filter(|shift| shift.count <= narrow.bits());
        let how_shifted = shift.and_then(|shift| match (how, shift.signed) {
            (Narrow::Truncate, _) | (Narrow::Signed | Narrow::SignedToUnsigned, true) => Some(how),
            // What a logical shift gives is not negative.
            (Narrow::Unsigned | Narrow::SignedToUnsigned, false) => Some(Narrow::Unsigned),
            _ => None,
        });
        match shift.zip(how_shifted) {
            Some((Shift { value, count, rounds, .. }, how)) => Narrowing { how, value, count, rounds },
            None => Narrowing { how, value, count: 0, rounds: false },
        }
    }
}
