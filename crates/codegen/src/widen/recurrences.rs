//! How each of a loop's parameters changes from one iteration to the next.

use super::body::Body;
use super::linear::Linear;
use crate::ir::{Function, Inst, Op, Shape, Type, Value};

pub(super) struct Param {
    pub value: Value,
    pub next: Value,
    pub recurrence: Recurrence,
}

#[derive(PartialEq)]
pub(super) enum Recurrence {
    /// An `i32` that moves by this much. If it only follows another, the guard must see that its first step is that too.
    Induction(i32),
    /// Integer lanes that take in terms, in an order that does not matter. Nothing else in the loop looks at them,
    /// except a running sum.
    Reduction {
        op: Op,
        shape: Shape,
        terms: Vec<(Value, bool)>,
    },
    /// A count of the true lanes of these masks.
    Tally {
        masks: Vec<(Value, bool)>,
    },
    /// The sum of the values that this other parameter has had, as in Adler-32.
    RunningSum {
        of: usize,
        shape: Shape,
    },
    /// A copy of what the last iteration computed from no other parameter than inductions.
    Delayed,
    Serial,
}

/// Whether the two instructions are the same operation, for which order and grouping do not matter.
fn joins(root: &Inst, inst: &Inst) -> bool {
    match root.op {
        Op::Add | Op::Sub => matches!(inst.op, Op::Add | Op::Sub) && inst.shape == root.shape,
        Op::And | Op::Or | Op::Xor => inst.op == root.op,
        Op::SMin | Op::SMax | Op::UMin | Op::UMax => (inst.op, inst.shape) == (root.op, root.shape),
        _ => false,
    }
}

fn reduction(func: &Function, body: &Body, param: &Param) -> Option<Recurrence> {
    let root = func.inst(param.next);
    let mut terms = body.terms(func, param.next, |inst| joins(root, inst));
    terms.remove(terms.iter().position(|&term| term == (param.value, false))?);
    if terms.is_empty() || body.of(param.next).uses != 1 {
        return None;
    }
    let op = if root.op == Op::Sub { Op::Add } else { root.op };
    if root.shape.is_vector() {
        return Some(Recurrence::Reduction { op, shape: root.shape, terms });
    }
    let operand =
        |value: Value, op: Op| (body.computes(value) && func.inst(value).op == op).then(|| func.inst(value).args[0]);
    let masks =
        terms.iter().map(|&(term, negated)| Some((operand(operand(term, Op::Popcnt)?, Op::MaskToBits)?, negated)));
    Some(Recurrence::Tally {
        masks: masks.collect::<Option<_>>().filter(|_| op == Op::Add && root.shape == Shape::I32)?,
    })
}

pub(super) fn classify(func: &Function, body: &mut Body) {
    let mut found: Vec<Recurrence> = Vec::new();
    for param in &body.params {
        let step = (func.ty(param.value) == Type::I32).then(|| Linear::of(func, param.next));
        found.push(match step.filter(|sum| sum.terms[..] == [(param.value, 1)]) {
            Some(sum) => Recurrence::Induction(sum.constant),
            None => reduction(func, body, param).unwrap_or(Recurrence::Serial),
        });
    }

    // Rotating a loop leaves a counter that follows another, one step behind.
    for position in 0..found.len() {
        let Param { value, next, .. } = body.params[position];
        if found[position] == Recurrence::Serial
            && func.ty(value) == Type::I32
            && let [(leader, 1)] = Linear::of(func, next).terms[..]
            && let Some(&Recurrence::Induction(step)) = body.of(leader).param.map(|leader| &found[leader])
        {
            found[position] = Recurrence::Induction(step);
            body.followers.push(position);
        }
    }

    // The uses that each parameter may have and still be split into parts.
    let mut allowed = vec![1; found.len()];
    for position in 0..found.len() {
        if let Recurrence::Reduction { op: Op::Add, shape, ref terms } = found[position]
            && let [(term, false)] = terms[..]
            && let Some(of) = body.of(term).param
            && matches!(&found[of], Recurrence::Reduction { op: Op::Add, shape: other, terms }
                if *other == shape && terms.iter().all(|term| body.of(term.0).param.is_none()))
            && (body.of(term).uses, body.of(body.params[position].value).uses) == (2, 1)
        {
            allowed[of] = 2;
            found[position] = Recurrence::RunningSum { of, shape };
        }
    }

    let mut carried: rustc_hash::FxHashSet<Value> = Default::default();
    let others = body.params.iter().zip(&found).filter(|(_, found)| !matches!(found, Recurrence::Induction(_)));
    carried.extend(others.map(|(param, _)| param.value));
    for &value in &body.values {
        if func.inst(value).operands().iter().any(|operand| carried.contains(operand)) {
            carried.insert(value);
        }
    }
    for (position, recurrence) in found.into_iter().enumerate() {
        let Param { value, next, .. } = body.params[position];
        body.params[position].recurrence = match recurrence {
            Recurrence::Reduction { .. } | Recurrence::Tally { .. } if body.of(value).uses != allowed[position] => {
                Recurrence::Serial
            }
            Recurrence::Serial if !carried.contains(&next) => Recurrence::Delayed,
            other => other,
        };
        if body.params[position].recurrence == Recurrence::Serial {
            body.facts.entry(value).and_modify(|facts| facts.serial = Some(0));
        }
    }
}
