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
