//! Converts integers to floats after they are put into a vector, where the producer converts each before.
//!
//! One conversion then serves all the lanes. If the integers are bytes of fewer words, as a pixel's channels are, those
//! words go into the vector whole, and a shuffle spreads them.

use smallvec::SmallVec;

use super::expansion::expand_all;
use crate::Target;
use crate::ir::{Builder, Function, Inst, Op, SHUFFLE_ZERO, Shape, Uses, Value};

const FLOATS: Shape = Shape::F32X4;
const LANES: usize = 4;
const LANE_BYTES: usize = 4;
const VECTOR_BYTES: usize = LANES * LANE_BYTES;
/// How many shifts and masks deep a byte is followed.
const MAX_DEPTH: u32 = 4;

/// The integer that each lane is converted from, if it is.
type Integers = [Option<Value>; LANES];
/// For each byte of an `i32`, the value that it comes from and its number there. `None` for zero.
type Origins = [Option<(Value, usize)>; LANE_BYTES];

fn is_insert(inst: &Inst) -> bool {
    (inst.op, inst.shape) == (Op::Insert, FLOATS)
}

/// Returns whether there is dead code.
pub(crate) fn run(func: &mut Function, target: Target) -> bool {
    let inserts = func.values().map(|value| func.inst(value)).filter(|inst| is_insert(inst));
    let continued: Vec<Inst> = inserts
        .filter(|insert| integer_of(func, insert.args[1]).is_some())
        .map(|insert| *func.inst(insert.args[0]))
        .collect();
    if continued.is_empty() || !target.vector_unit().has_exact_floats {
        return false;
    }
    let (uses, continued) = (func.uses(), rustc_hash::FxHashSet::from_iter(continued));
    expand_all(func, is_insert, |builder, insert| {
        let (integers, rest) = chain(builder.func(), &uses, insert).filter(|_| !continued.contains(insert))?;
        let words = gather(builder, &integers);
        let converted = builder.convert(Op::SToFloat, FLOATS, Shape::I32X4, words);
        let is_converted = |byte: usize| integers[byte / LANE_BYTES].is_some();
        // The other lanes have become zero.
        if let Some(bytes) = builder.func().vector_constant(rest) {
            let others: [u8; VECTOR_BYTES] =
                std::array::from_fn(|byte| if is_converted(byte) { 0 } else { bytes[byte] });
            let others = builder.vector_constant(&others);
            return Some(builder.binary(Op::Or, Shape::I32X4, converted, others));
        }
        let entry = |byte: usize| (byte + if is_converted(byte) { 0 } else { VECTOR_BYTES }) as u8;
        Some(builder.shuffle(converted, rest, &std::array::from_fn::<u8, VECTOR_BYTES, _>(entry)))
    })
}

/// The `i32` that `float` is the signed conversion of.
fn integer_of(func: &Function, float: Value) -> Option<Value> {
    let inst = func.inst(float);
    let is_signed = match inst.op {
        Op::SToFloat | Op::UToFloat if inst.source() != Shape::I32 => false,
        Op::UToFloat => func.is_non_negative(inst.args[0], Shape::I32),
        op => op == Op::SToFloat,
    };
    is_signed.then_some(inst.args[0])
}

/// What the inserts that end with `last` convert, if that is two lanes or more, and the vector that has the other lanes.
fn chain(func: &Function, uses: &Uses, last: &Inst) -> Option<(Integers, Value)> {
    let sole_integer = |float: Value| integer_of(func, float).filter(|_| uses.count(float) == 1);
    let (mut integers, mut insert) = (Integers::default(), last);
    let mut rest = None;
    while let Some(integer) = sole_integer(insert.args[1]) {
        integers[insert.imm as usize].get_or_insert(integer);
        let (before, earlier) = (insert.args[0], func.inst(insert.args[0]));
        rest = Some(before);
        if (earlier.op, earlier.shape) == (Op::Splat, FLOATS) {
            integers = integers.map(|known| known.or(sole_integer(earlier.args[0])));
        }
        if !is_insert(earlier) || uses.count(before) != 1 {
            break;
        }
        insert = earlier;
    }
    Some((integers, rest.filter(|_| integers.iter().flatten().count() > 1)?))
}

/// A vector with the integers in their lanes.
fn gather(builder: &mut Builder, integers: &Integers) -> Value {
    let func = builder.func();
    let sources_of = |origins: &[Origins]| {
        let mut sources = SmallVec::<[Value; LANES]>::new();
        for &(source, _) in origins.as_flattened().iter().flatten() {
            sources.extend((!sources.contains(&source)).then_some(source));
        }
        sources
    };
    let traced = integers.map(|integer| integer.map_or([None; LANE_BYTES], |integer| trace(func, integer, MAX_DEPTH)));
    let sources = sources_of(&traced);
    if sources.len() >= integers.iter().flatten().count() {
        return insert_all(builder, integers.iter().copied());
    }
    let entry = |origin: &Option<(Value, usize)>| {
        let lane = |source| sources.iter().position(|&known| known == source).expect("it has been listed");
        origin.map_or(SHUFFLE_ZERO, |(source, byte)| (lane(source) * LANE_BYTES + byte) as u8)
    };
    let mask: SmallVec<[u8; VECTOR_BYTES]> = traced.as_flattened().iter().map(entry).collect();
    let words = insert_all(builder, sources.into_iter().map(Some));
    builder.shuffle(words, words, &mask)
}

fn insert_all(builder: &mut Builder, integers: impl Iterator<Item = Option<Value>>) -> Value {
    let mut vector = builder.constant(Shape::I32X4, 0);
    for (lane, integer) in integers.enumerate().filter_map(|(lane, integer)| Some((lane, integer?))) {
        // An insert of a narrow load's own size can do that load.
        let shape = match *builder.func().inst(integer) {
            Inst { op: Op::Load, shape, .. } if lane > 0 => Shape::I32X4.with_lane(shape.lane),
            _ => Shape::I32X4,
        };
        vector = builder.insert(shape, vector, integer, (lane * LANE_BYTES / shape.lane.bytes()) as u8);
    }
    vector
}

fn trace(func: &Function, value: Value, depth: u32) -> Origins {
    let inst = func.inst(value);
    let operand = |position: usize| Some(trace(func, inst.args[position], depth.checked_sub(1)?));
    let shifted_bytes = || func.shift_count(inst).filter(|bits| bits % 8 == 0).map(|bits| bits as usize / 8);
    let moved = || -> Option<Origins> {
        match inst.op {
            Op::Shl => {
                let (count, source) = (shifted_bytes()?, operand(0)?);
                Some(std::array::from_fn(|byte| source[byte.checked_sub(count)?]))
            }
            Op::UShr => {
                let (count, source) = (shifted_bytes()?, operand(0)?);
                Some(std::array::from_fn(|byte| *source.get(byte + count)?))
            }
            Op::And => {
                let kept = func.constant(inst.args[1])?.to_le_bytes();
                let source = operand(0).filter(|_| kept.iter().all(|byte| matches!(byte, 0 | 0xff)))?;
                Some(std::array::from_fn(|byte| source[byte].filter(|_| kept[byte] != 0)))
            }
            Op::Or => {
                let (a, b) = (operand(0)?, operand(1)?);
                let are_apart = a.iter().zip(&b).all(|(a, b)| a.is_none() || b.is_none());
                are_apart.then(|| std::array::from_fn(|byte| a[byte].or(b[byte])))
            }
            _ => None,
        }
    };
    moved().unwrap_or_else(|| {
        let possible = func.possible_bits(value, Shape::I32).to_le_bytes();
        std::array::from_fn(|byte| (possible[byte] != 0).then_some((value, byte)))
    })
}
