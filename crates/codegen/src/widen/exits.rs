//! The ways out of a loop: those that a counter decides, and those that the data does.

use super::body::Body;
use super::linear::Linear;
use crate::ir::{Function, Inst, IntCond, Op, Shape, Value};

/// Larger steps are not counted, so that no product overflows.
const MAX_STEP: i32 = 1 << 20;

/// The loop goes on while `low cond high`, and the two come `step` closer in each iteration. For an order, only one of
/// them moves, so neither wraps.
pub(super) struct Count {
    pub cond: IntCond,
    pub low: Value,
    pub high: Value,
    pub step: i32,
}

pub(super) enum Test {
    /// The loop goes on while no lane is true (`MaskAny`) or while all are (`MaskAll`), of the terms joined by `join`.
    /// With `against_zero`, the terms are vectors, and the mask is a comparison of what they join to.
    Lanes { op: Op, shape: Shape, join: Op, terms: Vec<(Value, bool)>, against_zero: Option<IntCond> },
    /// It goes on while the condition has this value.
    Scalar(Value, bool),
}

fn count(func: &Function, body: &Body, compare: &Inst, stays_if: bool) -> Option<Count> {
    if (compare.op, compare.shape) != (Op::ICmp, Shape::I32) {
        return None;
    }
    let [a, b, _] = compare.args;
    let [a_step, b_step] = [Linear::of(func, a).step(body)?, Linear::of(func, b).step(body)?];
    let closing = a_step.wrapping_sub(b_step);
    let cond = if stays_if { compare.int_cond() } else { compare.int_cond().inverse() };
    let (cond, low, high) = if closing > 0 { (cond, a, b) } else { (cond.swapped(), b, a) };
    let is_order = matches!(cond, IntCond::ULt | IntCond::ULe | IntCond::SLt | IntCond::SLe);
    let ends = cond == IntCond::Ne || is_order && (a_step == 0 || b_step == 0);
    let step = closing.checked_abs().filter(|step| (1..=MAX_STEP).contains(step))?;
    ends.then_some(Count { cond, low, high, step })
}

fn lanes(func: &Function, body: &Body, condition: &Inst, stays_if: bool) -> Option<Test> {
    let (op, mask) = match condition.op {
        Op::MaskAny if !stays_if => (Op::MaskAny, condition.args[0]),
        Op::MaskAll if stays_if => (Op::MaskAll, condition.args[0]),
        Op::ICmp if condition.int_cond() == if stays_if { IntCond::Eq } else { IntCond::Ne } => {
            let bits = Some(func.inst(condition.args[0])).filter(|bits| bits.op == Op::MaskToBits)?;
            match func.constant(condition.args[1])? {
                0 => (Op::MaskAny, bits.args[0]),
                all if all == (1 << bits.shape.lanes()) - 1 => (Op::MaskAll, bits.args[0]),
                _ => return None,
            }
        }
        _ => return None,
    };
    let (compare, shape) = (func.inst(mask), Shape::of(func.ty(mask)));
    // A bit of an `or` is set if it is set in any term.
    let looks_for_bits = compare.op == Op::ICmp
        && func.uniform_constant(compare.args[1], shape) == Some(0)
        && matches!(
            (op, compare.int_cond()),
            (Op::MaskAny, IntCond::Ne | IntCond::SLt) | (Op::MaskAll, IntCond::Eq | IntCond::SGe)
        );
    let (root, join, against_zero) = match op {
        _ if looks_for_bits => (compare.args[0], Op::Or, Some(compare.int_cond())),
        Op::MaskAny => (mask, Op::MaskOr, None),
        _ => (mask, Op::MaskAnd, None),
    };
    Some(Test::Lanes { op, shape, join, terms: body.terms(func, root, |inst| inst.op == join), against_zero })
}

/// `conditions` has each test with the value for which the loop goes on.
pub(super) fn classify(func: &Function, body: &mut Body, conditions: &[(Value, bool)]) {
    for &(mut condition, mut stays_if) in conditions {
        while func.inst(condition).op == Op::MaskNot {
            (condition, stays_if) = (func.inst(condition).args[0], !stays_if);
        }
        let inst = func.inst(condition);
        if let Some(count) = count(func, body, inst, stays_if) {
            body.counts.push(count);
        } else {
            let test = body.of(condition).varies.then(|| lanes(func, body, inst, stays_if)).flatten();
            body.tests.push(test.unwrap_or(Test::Scalar(condition, stays_if)));
        }
    }
}
