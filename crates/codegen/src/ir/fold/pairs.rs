//! Sums of neighbouring lanes, dot products and averages, recovered from the plain operations that spell them out.

use crate::ir::idioms::{Narrow, Weights};
use crate::ir::{Builder, Inst, Lane, Op, Shape, Value};

impl Builder {
    pub(super) fn fold_pair_sum(&mut self, add: &Inst) -> Option<Value> {
        let shape = Some(add.shape).filter(|shape| matches!(shape.lane, Lane::I16 | Lane::I32))?;
        let (Narrow { source, signed }, weights) =
            self.func.weighted_pairs(add).or_else(|| self.unzipped_products(add))?;
        let weights = match weights {
            Weights::Constants([1, 1]) => {
                return Some(self.unary(if signed { Op::SAddPairs } else { Op::UAddPairs }, shape, source));
            }
            _ if !signed || shape.lane != Lane::I32 => return None,
            Weights::Lanes(weights) => weights.signed.then_some(weights.source)?,
            Weights::Constants(weights) => {
                let [even, odd] =
                    weights.map(|weight| i16::try_from(weight).ok().map(|weight| u64::from(weight as u16)));
                self.constant(shape, odd? << 16 | even?)
            }
        };
        Some(self.binary(Op::Dot, shape, source, weights))
    }

    /// A sum that takes in both halves of a vector, sign-extended from 16 bits. They can be made neighbours instead.
    pub(super) fn fold_sum_of_halves(&mut self, add: &Inst) -> Option<Value> {
        let (func, shape) = (&self.func, Some(add.shape).filter(|&shape| shape == Shape::I32X4)?);
        let half = |value: Value| {
            let inst = func.inst(value);
            let is_half = matches!(inst.op, Op::SExtend | Op::SExtendHigh) && inst.source() == Shape::I16X8;
            is_half.then_some((inst.args[0], inst.op))
        };
        let in_any_order = |[a, b, _]: [Value; 3]| [(a, b), (b, a)];
        let (source, rest) = in_any_order(add.args).into_iter().find_map(|(first, others)| {
            let (source, op) = half(first)?;
            let is_other_half = |value: Value| half(value).is_some_and(|other| other.0 == source && other.1 != op);
            if is_other_half(others) {
                return Some((source, None));
            }
            let terms = in_any_order(func.as_op(others, Op::Add, shape)?.args);
            terms.into_iter().find(|&(term, _)| is_other_half(term)).map(|(_, rest)| (source, Some(rest)))
        })?;
        let interleaved = self.shuffle(source, source, &[0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15]);
        let sums = self.unary(Op::SAddPairs, shape, interleaved);
        Some(rest.map_or(sums, |rest| self.binary(Op::Add, shape, rest, sums)))
    }

    /// The even plus the odd lanes of the products of all the lanes of two vectors.
    fn unzipped_products(&self, add: &Inst) -> Option<(Narrow, Weights)> {
        let (func, shape) = (&self.func, add.shape);
        let first = func.as_op(add.args[0], Op::Shuffle, Shape::I8X16)?;
        let second = func.as_op(add.args[1], Op::Shuffle, Shape::I8X16).filter(|second| second.args == first.args)?;
        let product = |side: usize| func.extended_product(func.as_op(first.args[side], Op::Mul, shape)?);
        let ([a, b], _) = product(0).filter(|&(factors, high)| !high && product(1) == Some((factors, true)))?;
        (func.unzips(first, shape.lane)? != func.unzips(second, shape.lane)?).then_some((a, Weights::Lanes(b)))
    }

    /// `(a | b) - ((a ^ b) >> 1)`, or `(a + b + 1) >> 1` where the sum cannot wrap.
    pub(super) fn fold_average(&mut self, inst: &Inst) -> Option<Value> {
        let (func, Inst { shape, args: [left, right, _], .. }) = (&self.func, *inst);
        if !matches!(shape.lane, Lane::I8 | Lane::I16) {
            return None;
        }
        let [a, b] = if inst.op == Op::Sub {
            let [a, b, _] = func.as_op(left, Op::Or, shape)?.args;
            let [c, d, _] = func.as_op(func.shifted(right, Op::UShr, shape, 1)?, Op::Xor, shape)?.args;
            [[c, d], [d, c]].into_iter().find(|&operands| operands == [a, b])?
        } else {
            let terms =
                func.rounded_sum(func.as_op(left, Op::Add, shape).filter(|_| func.shift_count(inst) == Some(1))?)?;
            let [a, b] = terms.map(|term| func.range(term, shape, false).high);
            (a + b < shape.lane.ones().into()).then_some(terms)?
        };
        Some(self.binary(Op::UAverage, shape, a, b))
    }
}
