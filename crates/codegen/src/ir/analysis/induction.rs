//! Induction variables: the integers that move by a constant in each iteration of a loop.
//!
//! All arithmetic here wraps, as the IR's does. So a step says nothing about overflow.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::cfg::{Cfg, Loop};
use crate::ir::{Effect, Function, Imm, IntCond, Op, Type, Value};

/// How many instructions one sum may be made of.
const MAX_SUM_PARTS: usize = 24;

/// The factors, constants and steps of `i64` values stay below this in size, so that no two wrap when they are added.
const LONG_LIMIT: u64 = 1 << 30;

/// A number of arithmetic that has wrapped at 64 bits, as that of an `i32` or an `i64` sum.
fn narrowed(number: i64, is_long: bool) -> Option<i32> {
    (!is_long || number.unsigned_abs() < LONG_LIMIT).then_some(number as i32)
}

/// An integer as a sum of multiples of values, and a constant.
pub(crate) struct Linear {
    is_long: bool,
    /// Each value with its factor, in the order of the values. One that has cancelled out stays, with a factor of zero,
    /// since whoever computes the sum again by its instructions needs it.
    pub terms: SmallVec<[(Value, i32); 4]>,
    pub constant: i32,
    /// The `or` instructions that were taken for additions. See [`Inductions::address`].
    pub assumed_additions: SmallVec<[Value; 1]>,
}

impl Linear {
    pub fn of(func: &Function, value: Value) -> Linear {
        Linear::assuming(func, value, |_, _| false)
    }

    /// `is_addition` says whether to take the `or` of a value and a constant for their sum.
    pub fn assuming(func: &Function, value: Value, is_addition: impl Fn(Value, i32) -> bool) -> Linear {
        let is_long = func.ty(value) == Type::I64;
        let whole =
            || Linear { is_long, terms: smallvec![(value, 1)], constant: 0, assumed_additions: SmallVec::new() };
        Linear::taken_apart(func, value, is_long, is_addition).unwrap_or_else(whole)
    }

    fn taken_apart(
        func: &Function,
        value: Value,
        is_long: bool,
        is_addition: impl Fn(Value, i32) -> bool,
    ) -> Option<Linear> {
        let mut sum = Linear { is_long, terms: SmallVec::new(), constant: 0, assumed_additions: SmallVec::new() };
        let mut pending = SmallVec::<[(Value, i64); 8]>::from_elem((value, 1), 1);
        let (mut parts, mut total) = (0, 0i64);
        while let Some((value, factor)) = pending.pop() {
            let inst = func.inst(value);
            let [a, b, _] = inst.args;
            let constant = inst.operands().get(1).and_then(|&b| func.constant(b)).map(|bits| bits as i64);
            parts += 1;
            match (inst.op, constant) {
                (Op::Const, _) => total = total.wrapping_add(factor.wrapping_mul(inst.imm as i64)),
                _ if parts > MAX_SUM_PARTS => sum.add(value, factor)?,
                (Op::Add, _) => pending.extend([(a, factor), (b, factor)]),
                (Op::Or, Some(bits)) if narrowed(bits, is_long).is_some_and(|bits| is_addition(a, bits)) => {
                    sum.assumed_additions.push(value);
                    pending.extend([(a, factor), (b, factor)]);
                }
                (Op::Sub, _) => pending.extend([(a, factor), (b, factor.wrapping_neg())]),
                (Op::Neg, _) => pending.push((a, factor.wrapping_neg())),
                (Op::Mul, Some(by)) => pending.push((a, factor.wrapping_mul(by))),
                (Op::Shl, Some(_)) => pending.push((a, factor << func.shift_count(inst)?)),
                _ => sum.add(value, factor)?,
            }
        }
        sum.terms.sort_unstable();
        Some(Linear { constant: narrowed(total, is_long)?, ..sum })
    }

    fn add(&mut self, value: Value, factor: i64) -> Option<()> {
        match self.terms.iter_mut().find(|(term, _)| *term == value) {
            Some((_, total)) => *total = narrowed(factor.wrapping_add((*total).into()), self.is_long)?,
            None => self.terms.push((value, narrowed(factor, self.is_long)?)),
        }
        Some(())
    }

    /// The value to which the sum only adds its constant.
    fn sole_term(&self) -> Option<Value> {
        if let [(value, 1)] = self.terms[..] { Some(value) } else { None }
    }
}

/// A parameter of a loop's header that moves by a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Induction {
    pub step: i32,
    /// It is a wrap-around variable: each iteration sets it from another induction variable, as in a rotated loop. Its
    /// first step may then be any, and whoever relies on `step` must test that one before the loop.
    pub is_wrap_around: bool,
}

/// Larger steps are not counted, so that no product overflows.
const MAX_COUNTED_STEP: i32 = 1 << 20;

/// A loop goes on while `low cond high`, and the two come `step` closer in each iteration. For an order, only one of them
/// moves.
#[derive(Clone, Copy)]
pub(crate) struct Count {
    pub cond: IntCond,
    pub low: Value,
    pub high: Value,
    pub step: i32,
}

/// What changes from one iteration of a loop to the next.
pub(crate) struct Inductions {
    varying: FxHashSet<Value>,
    variables: FxHashMap<Value, Induction>,
}

impl Inductions {
    /// Takes time in proportion to the loop, with those inside it.
    pub fn of_loop(func: &Function, cfg: &Cfg, id: Loop) -> Inductions {
        Inductions { varying: varying_values(func, cfg, id), variables: variables(func, cfg, id) }
    }

    /// Whether `value` may differ between iterations. What is read from memory may.
    pub fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    pub fn variable(&self, param: Value) -> Option<Induction> {
        self.variables.get(&param).copied()
    }

    /// How much the sum changes in each iteration, if that is a constant.
    pub fn step(&self, sum: &Linear) -> Option<i32> {
        let mut step = 0i64;
        for &(value, factor) in sum.terms.iter().filter(|&&(value, _)| self.varies(value)) {
            step = step.wrapping_add(i64::from(factor) * i64::from(self.variable(value)?.step));
        }
        narrowed(step, sum.is_long)
    }

    /// The count of an exit at which the loop goes on if the bool `test` equals `stays_if`.
    pub fn count(&self, func: &Function, test: Value, stays_if: bool) -> Option<Count> {
        let compare = func.inst(test);
        if compare.op != Op::ICmp || compare.shape.is_vector() {
            return None;
        }
        let [a, b, _] = compare.args;
        let (a_step, b_step) = (self.step(&Linear::of(func, a))?, self.step(&Linear::of(func, b))?);
        let closing = a_step.wrapping_sub(b_step);
        let cond = if stays_if { compare.int_cond() } else { compare.int_cond().inverse() };
        let (cond, low, high) = if closing > 0 { (cond, a, b) } else { (cond.swapped(), b, a) };
        let is_order = matches!(cond, IntCond::ULt | IntCond::ULe | IntCond::SLt | IntCond::SLe);
        let ends = cond == IntCond::Ne || is_order && (a_step == 0 || b_step == 0);
        let step = closing.checked_abs().filter(|step| (1..=MAX_COUNTED_STEP).contains(step))?;
        ends.then_some(Count { cond, low, high, step })
    }

    /// As [`Linear::of`], but sees through the `or` with which producers add an offset to an unrolled index.
    ///
    /// The index's step leaves the offset's bits alone. So if they are zero in the first iteration, which whoever relies
    /// on the sum must test, they are zero in all.
    pub fn address(&self, func: &Function, value: Value) -> Linear {
        Linear::assuming(func, value, |index, offset| {
            let offset_bits = i32::BITS - offset.leading_zeros();
            self.step(&Linear::of(func, index)).is_some_and(|step| step != 0 && step.trailing_zeros() >= offset_bits)
        })
    }
}

/// What each iteration adds to the `i32` parameter of a loop's header at `position`, if that is made of values from outside.
pub(crate) fn stride_of_param(func: &Function, cfg: &Cfg, id: Loop, position: usize) -> Option<Linear> {
    let data = cfg.loops[id];
    let param = Some(func.params(data.header)[position]).filter(|&param| func.ty(param) == Type::I32)?;
    let mut sum = Linear::of(func, next_value(func, cfg, id, position)?);
    sum.terms.remove(sum.terms.iter().position(|&term| term == (param, 1))?);
    let is_inside = |value: &Value| {
        data.blocks().any(|block| func.params(block).contains(value) || func.body(block).contains(value))
    };
    (!sum.terms.iter().any(|(term, _)| is_inside(term))).then_some(sum)
}

/// What all the back edges pass for the header's parameter at `position`, if they agree.
fn next_value(func: &Function, cfg: &Cfg, id: Loop, position: usize) -> Option<Value> {
    let back_edges = cfg.incoming(cfg.loops[id].header).iter().filter(|&&edge| cfg.edges[edge].is_back_edge());
    let mut passed = back_edges.map(|&edge| func.edge_args(edge)[position]);
    passed.next().filter(|&next| passed.all(|other| other == next))
}

fn varying_values(func: &Function, cfg: &Cfg, id: Loop) -> FxHashSet<Value> {
    let mut varying = FxHashSet::default();
    for block in cfg.loops[id].blocks() {
        varying.extend(func.params(block));
        for &value in func.body(block) {
            let inst = func.inst(value);
            let is_pure = matches!(inst.op.info().effect, Effect::Pure | Effect::Commutes);
            if !is_pure || inst.operands().iter().any(|operand| varying.contains(operand)) {
                varying.insert(value);
            }
            if inst.op.info().imm == Imm::Call {
                varying.extend(func.call_results(inst));
            }
        }
    }
    varying
}

fn variables(func: &Function, cfg: &Cfg, id: Loop) -> FxHashMap<Value, Induction> {
    let header = cfg.loops[id].header;
    let mut variables = FxHashMap::default();
    // The parameters that are set from another value, each with that value.
    let mut followers = Vec::new();
    for (position, &param) in func.params(header).iter().enumerate() {
        let Some(next) = next_value(func, cfg, id, position).filter(|_| func.ty(param).is_int()) else { continue };
        let sum = Linear::of(func, next);
        match sum.sole_term() {
            Some(term) if term == param => {
                variables.insert(param, Induction { step: sum.constant, is_wrap_around: false });
            }
            Some(leader) => followers.push((param, leader)),
            None => {}
        }
    }
    for (follower, leader) in followers {
        if let Some(&Induction { step, .. }) = variables.get(&leader) {
            variables.insert(follower, Induction { step, is_wrap_around: true });
        }
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each address that the outermost loop stores to, its step and how many additions were assumed for it.
    fn steps(text: &str) -> Vec<Option<(i32, usize)>> {
        let mut func: Function = text.parse().unwrap();
        crate::ir::verify(&func).unwrap();
        let cfg = func.cfg();
        let inductions = Inductions::of_loop(&func, &cfg, Loop::new(0));
        let insts = cfg.loops[Loop::new(0)].blocks().flat_map(|block| func.body(block)).map(|&value| func.inst(value));
        let addresses = insts.filter(|inst| inst.op == Op::Store).map(|store| inductions.address(&func, store.args[0]));
        addresses.map(|sum| Some((inductions.step(&sum)?, sum.assumed_additions.len()))).collect()
    }

    #[test]
    fn an_address_has_a_step_if_its_terms_do() {
        let text = "function(base: i32, again: bool) {
                two = const.i32 2
                four = const.i32 4
                jump next(base, base)
            next(i: i32, behind: i32):
                scaled = shl.i32 i, two
                falling = sub.i32 base, scaled
                square = mul.i32 base, base
                loaded = load.i32 heap base
                low_bit = or.i32 i, two
                moving_bit = or.i32 i, four
                store.i32 heap falling, i
                store.i32 heap square, i
                store.i32 heap behind, i
                store.i32 heap low_bit, i
                store.i32 heap moving_bit, i
                store.i32 heap loaded, i
                later = add.i32 i, four
                branch again, next(later, i), done
            done:
                return
            }";
        assert_eq!(steps(text), [Some((-16, 0)), Some((0, 0)), Some((4, 0)), Some((4, 1)), None, None]);
    }

    #[test]
    fn inner_loops_calls_and_back_edges_that_disagree_give_no_step() {
        let text = "function(base: i32, callee: i64, again: bool) {
                one = const.i32 1
                jump outer(base, base)
            outer(always: i32, sometimes: i32):
                always_next = add.i32 always, one
                sometimes_next = add.i32 sometimes, one
                returned: i32 = call_native callee()
                jump inner(base)
            inner(j: i32):
                store.i32 heap always, j
                store.i32 heap sometimes, j
                store.i32 heap returned, j
                store.i32 heap j, j
                j_next = add.i32 j, one
                branch again, inner(j_next), latch
            latch:
                branch again, outer(always_next, sometimes_next), outer(always_next, sometimes)
            }";
        assert_eq!(steps(text), [Some((1, 0)), None, None, None]);
    }
}
