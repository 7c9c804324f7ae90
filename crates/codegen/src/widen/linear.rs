//! Integers as sums, from which steps and distances are read.

use smallvec::SmallVec;

use super::body::Body;
use super::recurrences::Recurrence;
use crate::ir::{Function, Op, Value};

/// How many instructions one sum may be made of.
const MAX_SUM_PARTS: usize = 24;

/// An `i32` as a wrapping sum of multiples of values, and a constant.
pub(super) struct Linear {
    pub terms: SmallVec<[(Value, i32); 4]>,
    pub constant: i32,
    /// The `or` instructions that were taken for additions. The guard must see that they are at first; then they stay so.
    pub assumed: SmallVec<[Value; 1]>,
}

impl Linear {
    pub fn of(func: &Function, value: Value) -> Linear {
        Linear::assuming(func, value, |_, _| false)
    }

    /// Producers add an offset to an unrolled index with `or`, as they know its low bits to be zero.
    pub fn in_loop(func: &Function, body: &Body, value: Value) -> Linear {
        let keeps_low_bits = |index, bits: i32| {
            Linear::of(func, index)
                .step(body)
                .is_some_and(|step| step != 0 && bits.leading_zeros() + step.trailing_zeros() >= 32)
        };
        Linear::assuming(func, value, keeps_low_bits)
    }

    fn assuming(func: &Function, value: Value, is_addition: impl Fn(Value, i32) -> bool) -> Linear {
        let mut sum = Linear { terms: SmallVec::new(), constant: 0, assumed: SmallVec::new() };
        let mut pending = SmallVec::<[(Value, i32); 8]>::from_elem((value, 1), 1);
        let mut parts = 0;
        while let Some((value, factor)) = pending.pop() {
            let inst = func.inst(value);
            let [a, b, _] = inst.args;
            let constant = inst.operands().get(1).and_then(|&b| func.constant(b)).map(|bits| bits as i32);
            parts += 1;
            match (inst.op, constant) {
                (Op::Const, _) => sum.constant = sum.constant.wrapping_add(factor.wrapping_mul(inst.imm as i32)),
                _ if parts > MAX_SUM_PARTS => sum.add(value, factor),
                (Op::Add, _) => pending.extend([(a, factor), (b, factor)]),
                (Op::Or, Some(bits)) if is_addition(a, bits) => {
                    sum.assumed.push(value);
                    pending.extend([(a, factor), (b, factor)]);
                }
                (Op::Sub, _) => pending.extend([(a, factor), (b, factor.wrapping_neg())]),
                (Op::Neg, _) => pending.push((a, factor.wrapping_neg())),
                (Op::Mul, Some(by)) => pending.push((a, factor.wrapping_mul(by))),
                (Op::Shl, Some(count)) => pending.push((a, factor.wrapping_shl(count as u32))),
                _ => sum.add(value, factor),
            }
        }
        // Terms that cancel stay, since the guard would have to compute them.
        sum.terms.sort_unstable();
        sum
    }

    fn add(&mut self, value: Value, factor: i32) {
        match self.terms.iter_mut().find(|term| term.0 == value) {
            Some(term) => term.1 = term.1.wrapping_add(factor),
            None => self.terms.push((value, factor)),
        }
    }

    /// How much the sum changes in each iteration, if that is a constant.
    pub fn step(&self, body: &Body) -> Option<i32> {
        self.terms.iter().try_fold(0i32, |step, &(value, factor)| match body.of(value) {
            facts if !facts.varies => Some(step),
            facts => match body.params[facts.param?].recurrence {
                Recurrence::Induction(by) => Some(step.wrapping_add(factor.wrapping_mul(by))),
                _ => None,
            },
        })
    }
}
