//! The values at which operations go wrong.

use std::sync::LazyLock;

use fastrand::Rng;
use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{Builder, Lane, Shape, Type, Value};

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn integer_edges(lane: Lane) -> Vec<u64> {
    let small = [0, 1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, -2, -1, -128, -129, -32768, -32769];
    let around_powers = [7, 8, 15, 16, 31, 32, 63].into_iter().flat_map(|bit| [(1 << bit) - 1, 1 << bit]);
    // Conversions to floats must round these once, and not twice.
    let ties = [0x0100_0001, 0x8000_0081, 0x0020_0000_2000_0001, 0x8000_0080_0000_0001, 0x8000_0000_0000_0401];
    let others = [0xffff_ffff_8000_0000, 0xffff_ffff_7fff_ffff, 0x1234_5678_9abc_def0];
    let all = small.into_iter().map(|n: i64| n as u64).chain(around_powers).chain(ties).chain(others);
    all.map(|bits| bits & lane.ones()).collect()
}

fn float_edges(lane: Lane) -> Vec<u64> {
    let encode = |x: f64| if lane == Lane::F32 { (x as f32).to_bits().into() } else { x.to_bits() };
    let infinity = encode(f64::INFINITY);
    let least_normal = 1 << infinity.trailing_zeros();
    let plain = [0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 8_388_607.5, 2_147_483_648.5, 4_294_967_295.5].map(encode);
    let limits = [0.5, 1.0, 2f64.powi(31), 2f64.powi(32), 2f64.powi(52), 2f64.powi(63), 2f64.powi(64)].map(encode);
    let odd = [1, least_normal, infinity - 1, infinity, infinity + 1, infinity + least_normal / 2];
    let positive = plain.into_iter().chain(odd).chain(limits.into_iter().flat_map(|bits| [bits - 1, bits]));
    let least_i32 = [encode(-2_147_483_649.0), encode(-(2f64.powi(31))) + 1, encode(-(2f64.powi(63))) + 1];
    positive.flat_map(|bits| [bits, bits | 1 << (lane.bits() - 1)]).chain(least_i32).collect()
}

pub fn edges(lane: Lane) -> &'static [u64] {
    static EDGES: LazyLock<[Vec<u64>; 6]> = LazyLock::new(|| {
        Lane::ALL.map(|lane| {
            let mut edges = if lane.is_float() { float_edges(lane) } else { integer_edges(lane) };
            edges.sort();
            edges.dedup();
            edges
        })
    });
    &EDGES[lane as usize]
}

pub fn random_lane(rng: &mut Rng, lane: Lane) -> u64 {
    match rng.u8(..8) {
        0 | 1 => rng.u64(..) & lane.ones(),
        2 if !lane.is_float() => pick(rng, &[0, 1, lane.ones()]),
        _ => pick(rng, edges(lane)),
    }
}

pub fn uniform(shape: Shape, bits: u64) -> Datum {
    Datum::from_lanes(shape.ty(), shape.lane, std::iter::repeat(bits))
}

/// Vectors have the same value in every lane now and then, or in all but one.
pub fn random_datum(rng: &mut Rng, shape: Shape) -> Datum {
    let (common, odd_one, style) = (random_lane(rng, shape.lane), rng.usize(..shape.lanes()), rng.u8(..4));
    let lane = |i| if style == 0 || style == 1 && i != odd_one { common } else { random_lane(rng, shape.lane) };
    Datum::from_lanes(shape.ty(), shape.lane, (0..).map(lane))
}

pub fn random_of_type(rng: &mut Rng, ty: Type) -> Datum {
    let shape = Shape::of(ty);
    let lane = if shape.is_vector() { pick(rng, &Lane::ALL) } else { shape.lane };
    random_datum(rng, shape.with_lane(lane))
}

pub fn random_arguments(rng: &mut Rng, types: &[Type]) -> Vec<Datum> {
    types.iter().map(|&ty| random_of_type(rng, ty)).collect()
}

pub fn constant(builder: &mut Builder, datum: Datum) -> Value {
    match datum.ty() {
        Type::Vector(_) => builder.vector_constant(datum.bytes()),
        ty => builder.constant(Shape::of(ty), datum.bits()),
    }
}

/// The byte mask of a shuffle of `size`-byte lanes. Entries with the top bit set stay as they are.
pub fn byte_mask(lanes: impl IntoIterator<Item = u8>, size: u8) -> Vec<u8> {
    let bytes = |lane: u8| (0..size).map(move |byte| if lane < 0x80 { lane * size + byte } else { lane });
    lanes.into_iter().flat_map(bytes).collect()
}

/// A mask in one of the styles that targets have instructions for, or in none. `special` entries are sprinkled in.
pub fn random_mask(rng: &mut Rng, bytes: usize, special: &[u8]) -> Vec<u8> {
    let size = pick(rng, &[1, 1, 2, 4, 8]);
    let count = bytes as u8 / size;
    let (style, start, flip) = (rng.u8(..9), rng.u8(..2 * count), pick(rng, &[0, count]));
    let (rarity, filler) = (pick(rng, &[2, 5, u8::MAX]), pick(rng, special));
    let second_is_special = rng.u8(..4) == 0;
    let lane = |i: u8| {
        let lane = match style {
            0 => i + start,
            1 => (i + start) % count,
            2 => i + count * rng.u8(..2),
            3 => i / 2 + i % 2 * count + start % 2 * count / 2,
            4 => 2 * i + start % 2,
            5 => [i, start][usize::from(i == start % 3 || start % 2 == 0)],
            6 => i ^ start,
            7 => rng.u8(..count),
            _ => rng.u8(..2 * count),
        } % (2 * count);
        match () {
            _ if second_is_special && lane >= count => filler,
            _ if rng.u8(..rarity) == 0 => pick(rng, special),
            _ => lane ^ flip,
        }
    };
    byte_mask((0..count).map(lane), size)
}
