//! What a loop carries from one iteration to the next.

use super::{Body, Term};
use crate::ir::{Inst, Linear, Op, Shape, Value};
use crate::remark::Obstacle;

/// How many choices may lie within each other on the way round a reduction.
const MAX_NESTING: u32 = 6;

pub enum Recurrence {
    /// It grows by this in each iteration.
    Induction(i32),
    /// It grows by this uniform value.
    Strided(Value),
    /// Each iteration joins these terms to it, by an operation for which their order does not matter.
    Reduction(Op, Vec<Term>),
    /// It is what the iteration before has computed without it.
    Previous,
}

/// A parameter of the loop's header.
pub struct Carried {
    pub param: Value,
    pub next: Value,
    pub recurrence: Recurrence,
}

impl Body<'_> {
    pub(super) fn carried(&mut self, (param, next): (Value, Value)) -> Result<Carried, Obstacle> {
        let shape = Shape::of(self.func().ty(param));
        if let Some(step) = self.facts[param].kind.step() {
            // One that is set from another induction variable may start out of step.
            if Linear::of(self.func(), next).terms[..] != [(param, 1)] {
                let step = self.constant(shape, step as u64);
                let expected = self.operation(Op::Add, shape, &[param, step]);
                let error = self.operation(Op::Xor, shape, &[next, expected]);
                self.assumptions.push(error);
            }
            return Ok(Carried { param, next, recurrence: Recurrence::Induction(step as i32) });
        } else if let Some(stride) = self.stride_of_param(param) {
            return Ok(Carried { param, next, recurrence: Recurrence::Strided(stride) });
        }
        let mut depends = vec![false; self.facts.len()];
        for value in self.func().values().skip(param.index()) {
            let operands = self.func().inst(value).operands();
            depends[value.index()] = value == param || operands.iter().any(|operand| depends[operand.index()]);
        }
        let mut chain = Chain { body: self, param, depends, op: None };
        let recurrence = match chain.depends[next.index()] {
            false => Recurrence::Previous,
            true if shape.lane.is_float() => return Err(Obstacle::Serial),
            true => {
                let terms = chain.terms(next, MAX_NESTING).ok_or(Obstacle::Serial)?;
                Recurrence::Reduction(chain.op.ok_or(Obstacle::Serial)?, terms)
            }
        };
        Ok(Carried { param, next, recurrence })
    }
}

/// The way from a parameter round to its next value.
struct Chain<'a, 'b> {
    body: &'a mut Body<'b>,
    param: Value,
    /// Whether each value depends on the parameter.
    depends: Vec<bool>,
    op: Option<Op>,
}

impl Chain<'_, '_> {
    /// What is joined to the parameter to give `value`.
    fn terms(&mut self, mut value: Value, nesting: u32) -> Option<Vec<Term>> {
        let mut terms = Vec::new();
        while value != self.param {
            let Inst { op, shape, args: [a, b, c], .. } = self.body.facts[value].form;
            if op == Op::Select && !self.depends[a.index()] {
                let (if_true, if_false) =
                    (self.terms(b, nesting.checked_sub(1)?)?, self.terms(c, nesting.checked_sub(1)?)?);
                let [if_true, if_false] = [self.joined(if_true, shape)?, self.joined(if_false, shape)?];
                terms.push(Term { value: self.body.select(a, if_true, if_false), is_negated: false });
                break;
            }
            let joins = if op == Op::Sub { Op::Add } else { op };
            if identity(joins, shape).is_none() || *self.op.get_or_insert(joins) != joins {
                return None;
            }
            let term = match (self.depends[a.index()], self.depends[b.index()]) {
                (true, false) => b,
                (false, true) if op != Op::Sub => a,
                _ => return None,
            };
            terms.push(Term { value: term, is_negated: op == Op::Sub });
            value = if term == b { a } else { b };
        }
        Some(terms)
    }

    fn joined(&mut self, terms: Vec<Term>, shape: Shape) -> Option<Value> {
        let op = self.op?;
        let mut total = None;
        for Term { value, is_negated } in terms {
            let value = if is_negated { self.body.operation(Op::Neg, shape, &[value]) } else { value };
            total = Some(match total {
                // A body's instructions must be those that scalars have.
                Some(_) if matches!(op, Op::SMin | Op::SMax | Op::UMin | Op::UMax) => return None,
                Some(total) => self.body.operation(op, shape, &[total, value]),
                None => value,
            });
        }
        Some(total.unwrap_or(self.body.constant(shape, identity(op, shape)?)))
    }
}

/// The bits that `op` joins to a value without changing it, if `op` can make a reduction.
pub fn identity(op: Op, shape: Shape) -> Option<u64> {
    let ones = shape.lane.ones();
    match op {
        Op::Add | Op::Or | Op::Xor | Op::UMax => Some(0),
        Op::And | Op::UMin => Some(ones),
        Op::SMin => Some(ones >> 1),
        Op::SMax => Some(ones ^ ones >> 1),
        _ => None,
    }
}
