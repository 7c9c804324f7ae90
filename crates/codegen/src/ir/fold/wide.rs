//! The 128-bit product of two `i64`s, recovered from the four products of their halves by which libraries compute it.

use smallvec::SmallVec;

use crate::ir::idioms::Terms;
use crate::ir::{Builder, Function, Inst, IntCond, Op, Shape, Value};

const I64: Shape = Shape::I64;

// The three numbers that add up to the middle of the product, as a set.
const LOW_TIMES_HIGH: u8 = 1;
const HIGH_TIMES_LOW: u8 = 2;
const TOP_OF_LOWS: u8 = 4;
const CROSS_PRODUCTS: u8 = LOW_TIMES_HIGH | HIGH_TIMES_LOW;
const MIDDLE: u8 = CROSS_PRODUCTS | TOP_OF_LOWS;

fn upper_half(func: &Function, value: Value) -> Option<Value> {
    func.shifted(value, Op::UShr, I64, 32)
}

fn lower_half(func: &Function, value: Value) -> Option<Value> {
    func.with_constant(value, Op::And, I64, u32::MAX.into())
}

type Half = fn(&Function, Value) -> Option<Value>;

/// The two numbers of which `value` multiplies the same halves.
fn factors(func: &Function, value: Value, half: Half) -> Option<[Value; 2]> {
    let [a, b, _] = func.as_op(value, Op::Mul, I64)?.args;
    Some([half(func, a)?, half(func, b)?])
}

/// Recognises the parts of the product of `a` and `b`.
struct Product<'a> {
    func: &'a Function,
    a: Value,
    b: Value,
}

impl Product<'_> {
    fn is(&self, value: Value, of_a: Half, of_b: Half) -> bool {
        self.func.as_op(value, Op::Mul, I64).is_some_and(|&Inst { args: [x, y, _], .. }| {
            [(x, y), (y, x)]
                .iter()
                .any(|&(x, y)| (of_a(self.func, x), of_b(self.func, y)) == (Some(self.a), Some(self.b)))
        })
    }

    fn is_lows(&self, value: Value) -> bool {
        self.is(value, lower_half, lower_half)
    }

    /// Which parts of the middle `sum` adds up, each once. It may add only the lower half of a partial sum, and those
    /// go to `cut`. With `exact`, no sum may overflow.
    fn middle(&self, sum: Value, exact: bool, cut: &mut Terms) -> Option<u8> {
        let (mut parts, mut sum, mut next) = (0, sum, 0);
        loop {
            let terms =
                self.func.as_op(sum, Op::Add, I64).map_or(Terms::from_slice(&[sum]), |add| self.func.terms(add));
            let before = parts;
            for term in terms {
                let part = if let Some(partial) = lower_half(self.func, term).filter(|_| cut.len() < 2) {
                    cut.push(partial);
                    continue;
                } else if parts & LOW_TIMES_HIGH == 0 && self.is(term, lower_half, upper_half) {
                    LOW_TIMES_HIGH
                } else if self.is(term, upper_half, lower_half) {
                    HIGH_TIMES_LOW
                } else {
                    upper_half(self.func, term).filter(|&lows| self.is_lows(lows)).map(|_| TOP_OF_LOWS)?
                };
                parts = (parts & part == 0).then_some(parts | part)?;
            }
            // A product of halves leaves room for just two more halves.
            if exact && (parts ^ before) & CROSS_PRODUCTS == CROSS_PRODUCTS {
                return None;
            }
            let Some(&partial) = cut.get(next) else { return Some(parts) };
            // A partial sum with nothing in it but another would add a third half to its user.
            (sum, next) = (Some(partial).filter(|&partial| lower_half(self.func, partial).is_none())?, next + 1);
        }
    }

    /// `terms` without those that add up to the middle's carry into the upper half: the upper halves of the middle's
    /// sum and of its partial sums.
    fn without_partial_sums(&self, terms: &Terms) -> Option<Terms> {
        terms.iter().find_map(|&term| {
            let (sum, mut sums) = (upper_half(self.func, term)?, Terms::new());
            self.middle(sum, true, &mut sums).filter(|&parts| parts == MIDDLE)?;
            let mut rest = terms.clone();
            for sum in sums.into_iter().chain([sum]) {
                take(&mut rest, |term| (upper_half(self.func, term) == Some(sum)).then_some(()))?;
            }
            Some(rest)
        })
    }

    /// As [`Self::without_partial_sums`], for code that lets its sums wrap and finds their carries by comparing.
    fn without_carries(&self, terms: &Terms) -> Option<Terms> {
        let func = self.func;
        let carry = |value: Value| {
            let bit = func.as_op(value, Op::UExtend, I64).filter(|extend| extend.source() == Shape::I32)?.args[0];
            let compare = func.as_op(func.as_op(bit, Op::MaskUExtend, Shape::I32)?.args[0], Op::ICmp, I64)?;
            match compare.int_cond() {
                IntCond::ULt => Some((compare.args[0], compare.args[1])),
                IntCond::UGt => Some((compare.args[1], compare.args[0])),
                _ => None,
            }
        };
        let is_top_of_cross_products = |carried: Value, upper: Value| {
            let (sum, term) = carry(func.shifted(carried, Op::Shl, I64, 32)?)?;
            let mut cut = Terms::new();
            let is_cross = self.middle(sum, false, &mut cut)? == CROSS_PRODUCTS && cut.is_empty();
            (is_cross && upper_half(func, upper)? == sum && func.inst(sum).operands().contains(&term)).then_some(())
        };
        let mut rest = terms.clone();
        take(&mut rest, |term| {
            let [x, y, _] = func.as_op(term, Op::Or, I64)?.args;
            is_top_of_cross_products(x, y).or_else(|| is_top_of_cross_products(y, x))
        })?;
        // The lower half of the product has been folded already.
        take(&mut rest, |term| {
            let (low, lows) = carry(term)?;
            let [x, y, _] = func.as_op(low, Op::Mul, I64)?.args;
            (self.is_lows(lows) && [(x, y), (y, x)].contains(&(self.a, self.b))).then_some(())
        })?;
        Some(rest)
    }
}

/// Removes the first term for which `test` gives something.
fn take<T>(terms: &mut Terms, test: impl Fn(Value) -> Option<T>) -> Option<T> {
    let (position, found) = terms.iter().enumerate().find_map(|(position, &term)| Some((position, test(term)?)))?;
    terms.remove(position);
    Some(found)
}

impl Builder {
    /// Folds an `add` or an `or` of two `i64` variables that completes either half of a product.
    pub(super) fn fold_wide_product(&mut self, inst: &Inst) -> Option<Value> {
        let [x, y, _] = inst.args;
        if let Some([a, b]) = self.lower_product(inst.op, x, y).or_else(|| self.lower_product(inst.op, y, x)) {
            return Some(self.binary(Op::Mul, I64, a, b));
        } else if inst.op != Op::Add || self.def(x).op != Op::Add && self.def(y).op != Op::Add {
            return None;
        }
        let func = &self.func;
        let mut terms = func.terms(inst);
        let [a, b] = take(&mut terms, |term| factors(func, term, upper_half))?;
        let product = Product { func, a, b };
        let rest = product.without_partial_sums(&terms).or_else(|| product.without_carries(&terms))?;
        let upper = self.binary(Op::UMulHigh, I64, a, b);
        Some(rest.into_iter().fold(upper, |sum, term| self.binary(Op::Add, I64, sum, term)))
    }

    fn lower_product(&self, op: Op, shifted: Value, bottom: Value) -> Option<[Value; 2]> {
        let func = &self.func;
        let middle = func.shifted(shifted, Op::Shl, I64, 32)?;
        let (lows, wanted) = match lower_half(func, bottom) {
            Some(lows) => (lows, MIDDLE),
            None => ((op == Op::Add).then_some(bottom)?, CROSS_PRODUCTS),
        };
        let [a, b] = factors(func, lows, lower_half)?;
        (Product { func, a, b }.middle(middle, false, &mut SmallVec::new())? == wanted).then_some([a, b])
    }
}
