//! The upper bits of products of 16-bit lanes, for which wasm has no operation.

use super::Narrow;
use crate::ir::{Function, Inst, Lane, Op, Shape, Value};

const WIDE: Shape = Shape::I32X4;

/// `(a * b + bias) >> shift`, in 16 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct NarrowedProduct {
    pub factors: [Narrow; 2],
    pub bias: u64,
    pub shift: u32,
    /// The result saturates as a signed number. Otherwise it wraps.
    pub saturates: bool,
}

impl Function {
    /// What a shuffle or a narrowing computes, if it joins the lower and the upper lanes of one product.
    pub(crate) fn narrowed_product(&self, join: &Inst) -> Option<NarrowedProduct> {
        let skipped = match join.op {
            Op::Shuffle => 16 * self.unzips(join, Lane::I16)? as u32,
            _ => (join.shape == Shape::I16X8).then_some(0)?,
        };
        let half = |side: usize| {
            let (value, signed) = (join.args[side], join.op == Op::SNarrow);
            let product = self.product_in(value, skipped, side == 1)?;
            let saturates = join.op != Op::Shuffle && !self.fits(value, WIDE, Lane::I16, signed);
            let is_whole = signed && self.inst(value).op == Op::SShr;
            (!saturates || is_whole).then_some(NarrowedProduct { saturates, ..product })
        };
        half(0).filter(|&lower| half(1) == Some(lower))
    }

    /// `x` and `m`, if a shift of 16-bit lanes is `x * m >> 16` written as `(x + (x >> j)) >> k`. Pixels are divided by
    /// 255 in that way.
    pub(crate) fn fraction(&self, shift: &Inst) -> Option<(Value, u16)> {
        let (shape, outer) = (shift.shape, self.shift_count(shift)?);
        let [a, b, _] = self.as_op(shift.args[0], Op::Add, shape)?.args;
        [(a, b), (b, a)].into_iter().find_map(|(x, part)| {
            let inner = self.shift_count(self.as_op(part, Op::UShr, shape).filter(|part| part.args[0] == x)?)?;
            let multiplier = u16::try_from(((1u64 << inner) + 1) << 16u32.checked_sub(inner + outer)?).ok()?;
            let greatest = self.range(x, shape, false).high;
            (greatest + (greatest >> inner) <= 0xffff).then_some((x, multiplier))
        })
    }

    /// The 16 bits above the `skipped` ones of `value`, if they come from the lower or the `high` lanes of a product.
    fn product_in(&self, mut value: Value, skipped: u32, high: bool) -> Option<NarrowedProduct> {
        if skipped == 0 {
            value = self.with_constant(value, Op::And, WIDE, 0xffff).unwrap_or(value);
        }
        let outer = Some(self.inst(value)).filter(|outer| outer.shape == WIDE)?;
        let (sum, shift) = match outer.op {
            Op::SShr | Op::UShr => (outer.args[0], skipped + self.shift_count(outer)?),
            Op::Shl => (outer.args[0], skipped.checked_sub(self.shift_count(outer)?)?),
            Op::Add if outer.args[0] == outer.args[1] => (outer.args[0], skipped.checked_sub(1)?),
            _ => (value, skipped),
        };
        let (product, bias) = match self.as_op(sum, Op::Add, WIDE) {
            Some(add) => (add.args[0], self.uniform_constant(add.args[1], WIDE)?),
            None => (sum, 0),
        };
        let (factors, is_high) = self.extended_product(self.as_op(product, Op::Mul, WIDE)?)?;
        (is_high == high && shift <= 16).then_some(NarrowedProduct { factors, bias, shift, saturates: false })
    }
}
