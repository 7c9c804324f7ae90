//! The wide loop's parameters from the narrow loop's, and the narrow loop's from the wide loop's.

use crate::ir::{Builder, Lane, Op, Shape, Value};
use crate::widen::analysis::ending::Ending;
use crate::widen::plan::carry::Holds;
use crate::widen::plan::draft::{parts_in, widened};
use crate::widen::plan::loops::WideLoop;

/// What a parameter of the wide loop starts as, if those of the narrow one would start as `entry`.
pub fn wide_value(builder: &mut Builder, holds: &Holds, entry: &[Value]) -> Value {
    match *holds {
        Holds::Induction { of, .. } => entry[of],
        Holds::Copies(ref group) => concat(builder, &group.iter().map(|&position| entry[position]).collect::<Vec<_>>()),
        Holds::Partials { of, op, shape } => {
            // The other operations give the same however often they take in a term.
            let neutral = if matches!(op, Op::Add | Op::Xor) { builder.constant(Shape::I8X16, 0) } else { entry[of] };
            concat(builder, &[entry[of], neutral, neutral, neutral][..parts_in(shape.ty())])
        }
        Holds::RunningSums { shape, .. } => builder.constant(shape, 0),
    }
}

/// The narrow loop's parameters after some `rounds` of the wide one, whose own have come to `state`.
pub fn narrow_values(
    builder: &mut Builder,
    wide: &WideLoop,
    entry: &[Value],
    rounds: Value,
    state: &[Value],
) -> Vec<Value> {
    let mut values = entry.to_vec();
    let mut partials = vec![Value::NONE; entry.len()];
    for (carried, &value) in wide.carried.iter().zip(state) {
        match carried.holds {
            // From the count of rounds, so that the wide loop need not carry the variable.
            Holds::Induction { of, step } => {
                values[of] = builder.stepped(entry[of], rounds, i64::from(step) * i64::from(wide.unroll));
            }
            Holds::Copies(ref group) => {
                for (&position, part) in group.iter().zip(split(builder, value)) {
                    values[position] = part;
                }
            }
            Holds::Partials { of, op, shape } => {
                partials[of] = value;
                values[of] = join_parts(builder, op, shape.lane, value);
            }
            // Each iteration of a round adds the total from before the round, and the terms of those ahead of it.
            Holds::RunningSums { of, summed, shape } => {
                let (narrow, mut parts) = (widened(shape.lane, 1), split(builder, partials[summed]));
                let totals = join_parts(builder, Op::Add, shape.lane, value);
                let mut sum = builder.binary_imm(Op::Shl, narrow, totals, wide.unroll.ilog2().into());
                parts[0] = builder.binary(Op::Sub, narrow, parts[0], entry[summed]);
                let mut ahead = parts[0];
                for &part in &parts[1..] {
                    sum = builder.binary(Op::Add, narrow, sum, ahead);
                    ahead = builder.binary(Op::Add, narrow, part, ahead);
                }
                values[of] = builder.binary(Op::Add, narrow, entry[of], sum);
            }
        }
    }
    values
}

/// What a value of the narrow loop was in the iteration after which its parameters would be `resumed`.
pub fn last_value(builder: &mut Builder, ending: &Ending, resumed: &[Value], value: Value) -> Value {
    if !ending.is_own(value) {
        return value;
    }
    let mut inst = *builder.func().inst(value);
    match ending.known.iter().find(|known| known.0 == value) {
        Some(&(_, position, 0)) => resumed[position],
        Some(&(_, position, step)) => {
            builder.binary_imm(Op::Sub, Shape::of(builder.func().ty(value)), resumed[position], step as u64)
        }
        None => {
            for position in 0..inst.operands().len() {
                inst.args[position] = last_value(builder, ending, resumed, inst.args[position]);
            }
            builder.push(inst)
        }
    }
}

fn parts_of(builder: &Builder, vector: Value) -> usize {
    parts_in(builder.func().ty(vector))
}

fn concat(builder: &mut Builder, parts: &[Value]) -> Value {
    if let [only] = parts {
        return *only;
    }
    let (low, high) = parts.split_at(parts.len() / 2);
    let (low, high) = (concat(builder, low), concat(builder, high));
    builder.binary(Op::Concat, widened(Lane::I8, parts.len()), low, high)
}

fn halves(builder: &mut Builder, vector: Value) -> [Value; 2] {
    let shape = widened(Lane::I8, parts_of(builder, vector));
    [Op::LowHalf, Op::HighHalf].map(|half| builder.unary(half, shape, vector))
}

fn split(builder: &mut Builder, value: Value) -> Vec<Value> {
    if parts_of(builder, value) < 2 {
        return vec![value];
    }
    halves(builder, value).into_iter().flat_map(|half| split(builder, half)).collect()
}

fn join_parts(builder: &mut Builder, op: Op, lane: Lane, mut vector: Value) -> Value {
    while let parts @ 2.. = parts_of(builder, vector) {
        let [low, high] = halves(builder, vector);
        vector = builder.binary(op, widened(lane, parts / 2), low, high);
    }
    vector
}
