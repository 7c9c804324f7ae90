//! Brings sums of products of unsigned and signed bytes into the one form that VNNI has an instruction for.
//!
//! Producers extend the bytes to 16 bits, and then take a dot product, or multiply and add neighbours. Two such terms make
//! four products in each lane. Shuffling the bytes into that lane takes less than extending them did.

use smallvec::SmallVec;

use super::expansion::expand_all;
use crate::Target;
use crate::ir::{Builder, Function, Inst, Op, Shape, Uses, Value};

const SUMS: Shape = Shape::I32X4;
const WORDS: Shape = Shape::I16X8;
const WORD_COUNT: usize = 8;

/// A vector, and the number of a byte in it.
type Byte = (Value, u8);
/// For each 16-bit lane, the unsigned and the signed factor.
type Products = [[Byte; 2]; WORD_COUNT];

/// Returns whether there is dead code.
pub(crate) fn regroup(func: &mut Function, target: Target) -> bool {
    if !target.has_byte_products() || !func.values().any(|value| paired_products(func, value).is_some()) {
        return false;
    }
    let (uses, is_sum) = (func.uses(), |inst: &Inst| (inst.op, inst.shape) == (Op::Add, SUMS));
    expand_all(func, is_sum, |builder, &Inst { args: [a, b, _], .. }| {
        let func = builder.func();
        let ((last, own), other) =
            [(a, b), (b, a)].into_iter().find_map(|(x, y)| Some(((x, term(func, &uses, x)?), y)))?;
        // The other term may have been added to something else already.
        let inner = func.as_op(other, Op::Add, SUMS).filter(|_| uses.count(other) == 1 && other != last);
        let mut ways = inner
            .into_iter()
            .flat_map(|&Inst { args: [x, y, _], .. }| [(y, Some(x)), (x, Some(y))])
            .chain([(other, None)]);
        let (earlier, rest) = ways.find_map(|(value, rest)| Some((term(func, &uses, value)?, rest)))?;
        let sums = four_in_each_lane(builder, [earlier, own])?;
        Some(rest.map_or(sums, |rest| builder.binary(Op::Add, SUMS, rest, sums)))
    })
}

fn term(func: &Function, uses: &Uses, value: Value) -> Option<Products> {
    paired_products(func, value).filter(|_| uses.count(value) == 1)
}

/// The products of which each lane of `value` adds up two. None overflows 16 bits.
fn paired_products(func: &Function, value: Value) -> Option<Products> {
    let inst = Some(func.inst(value)).filter(|inst| inst.shape == SUMS)?;
    match inst.op {
        Op::Dot => products(func, inst),
        Op::SAddPairs => {
            through_shuffle(func, inst.args[0], |words| products(func, func.as_op(words, Op::Mul, WORDS)?))
        }
        _ => None,
    }
}

fn products(func: &Function, product: &Inst) -> Option<Products> {
    let extended = |value: Value, signed: bool| {
        through_shuffle(func, value, |words| {
            let (narrow, is_high) = func.extended(words, WORDS).filter(|(narrow, _)| narrow.signed == signed)?;
            Some(std::array::from_fn(|lane| (narrow.source, (lane + usize::from(is_high) * WORD_COUNT) as u8)))
        })
    };
    let [a, b, _] = product.args;
    let (unsigned, signed) =
        [(a, b), (b, a)].into_iter().find_map(|(a, b)| extended(a, false).zip(extended(b, true)))?;
    Some(std::array::from_fn(|lane| [unsigned[lane], signed[lane]]))
}

/// What `describe` says of each 16-bit lane of `value`, or of the lane that a shuffle has taken it from.
fn through_shuffle<T: Copy>(
    func: &Function,
    value: Value,
    describe: impl Fn(Value) -> Option<[T; WORD_COUNT]>,
) -> Option<[T; WORD_COUNT]> {
    let Some(shuffle) = func.as_op(value, Op::Shuffle, Shape::I8X16) else { return describe(value) };
    let sources = [describe(shuffle.args[0])?, describe(shuffle.args[1])?];
    let lane = |&[low, high]: &[u8; 2]| {
        sources.as_flattened().get(usize::from(low / 2)).copied().filter(|_| low % 2 == 0 && high == low + 1)
    };
    func.bytes(shuffle).as_chunks().0.iter().map(lane).collect::<Option<SmallVec<[T; WORD_COUNT]>>>()?.into_inner().ok()
}

/// `None` unless the factors of each kind come from at most two vectors.
fn four_in_each_lane(builder: &mut Builder, terms: [Products; 2]) -> Option<Value> {
    let mut all: Vec<[Byte; 2]> =
        (0..WORD_COUNT / 2).flat_map(|lane| terms.map(|term| [term[2 * lane], term[2 * lane + 1]])).flatten().collect();
    all.chunks_mut(4).for_each(<[_]>::sort_unstable);
    let shuffle_of = |side: usize| {
        let vectors = || all.iter().map(|factors| factors[side].0);
        let (first, second) = (vectors().min()?, vectors().max()?);
        let entry = |factors: &[Byte; 2]| {
            Some(factors[side].1 + 16 * [first, second].iter().position(|&vector| vector == factors[side].0)? as u8)
        };
        Some((first, second, all.iter().map(entry).collect::<Option<Vec<u8>>>()?))
    };
    let [unsigned, signed] = [shuffle_of(0)?, shuffle_of(1)?].map(|(a, b, mask)| builder.shuffle(a, b, &mask));
    Some(builder.byte_products(SUMS, unsigned, signed))
}
