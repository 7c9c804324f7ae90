//! Constant shuffles: all those of four lanes, those of real programs, and random ones.

use fastrand::Rng;
use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{Access, Builder, Lane, Op, Region, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Type};

use super::Bench;
use crate::support::forms::{append, append_shuffle};
use crate::support::seeds;
use crate::support::values::{byte_mask, random_mask};
use crate::support::world::HEAP_BYTES;

#[derive(Clone, Copy)]
enum Operands {
    Distinct,
    StillLive,
    Equal,
    Loaded(usize),
    Constant(usize),
    Zero(usize),
}

const VARIANTS: &[Operands] = {
    use Operands::*;
    &[Distinct, StillLive, Equal, Loaded(0), Loaded(1), Constant(0), Constant(1), Zero(0), Zero(1)]
};

fn check(cases: impl Iterator<Item = (Vec<u8>, Operands)>) {
    let (mut bench, mut builder) = (Bench::new(), Builder::new(crate::support::world::POINTER.ty()));
    // Every byte has a label of its own, with the top bit clear in one input and set in the other.
    let inputs = [1, 0x81].map(|first: u8| {
        let labels: Vec<u8> = (first..first + 48).collect();
        let args = labels.chunks(16).take(2).map(|bytes| Datum::from_bytes(Type::V128, bytes)).collect();
        (args, (0..HEAP_BYTES).map(|i| labels[32 + i % 16]).collect())
    });
    for (mask, variant) in cases {
        let results = if matches!(variant, Operands::StillLive) { 3 } else { 1 };
        let entry = builder.begin(&[Type::V128; 2], &[Type::V128; 3][..results]);
        let mut operands = builder.func().params(entry).to_vec();
        match variant {
            Operands::Distinct | Operands::StillLive => {}
            Operands::Equal => operands[1] = operands[0],
            Operands::Loaded(position) => {
                let address = builder.i32([3, HEAP_BYTES as i32 - 16][usize::from(mask[0] / 4 % 2)]);
                let access = Access::new(Region::Heap, 0).pack();
                operands[position] = append(&mut builder, Op::Load, Shape::I8X16, &[address], access);
            }
            Operands::Constant(position) => operands[position] = builder.vector_constant(b"\0\0\0\0efgh\0jklmnop"),
            Operands::Zero(position) => operands[position] = builder.constant(Shape::I8X16, 0),
        }
        let shuffled = append_shuffle(&mut builder, &operands, &mask);
        builder.ret(&[shuffled, operands[0], operands[1]][..results]);
        bench.check("a shuffle", std::slice::from_ref(builder.func()), &inputs, Lane::I8);
    }
    bench.finish();
}

#[test]
fn all_masks_of_four_lanes() {
    let mask = |n: usize| byte_mask((0..4).map(|i| (n >> (3 * i) & 7) as u8), 4);
    check((0..4096).flat_map(|n| [(mask(n), Operands::Distinct), (mask(n), VARIANTS[1 + n / 3 % 8])]));
}

/// Zips, unzips, transposes, reversals, concatenations, shifts, splats, inserts, blends and zero-extensions, the last
/// with the second operand in place of zero.
fn named_patterns() -> Vec<Vec<u8>> {
    let mut masks = Vec::new();
    for bytes in [1, 2, 4, 8] {
        let lanes = 16 / bytes;
        let mut add = |source: &dyn Fn(u8) -> u8| masks.push(byte_mask((0..lanes).map(source), bytes));
        for half in 0..2 {
            add(&|i| i / 2 + half * lanes / 2 + i % 2 * lanes);
            add(&|i| 2 * i + half);
            add(&|i| i / 2 * 2 + half + i % 2 * lanes);
        }
        for group in [2, 4, 8, 16].into_iter().filter(|&group| group <= lanes) {
            add(&|i| i ^ (group - 1));
            add(&|i| i + i % group / (group / 2) * lanes);
            (0..group)
                .for_each(|part| add(&|i| if i % group == 0 { i / group + part * (lanes / group) } else { lanes }));
        }
        for lane in 0..lanes {
            add(&|i| i + lane);
            add(&|_| lane);
            (0..lanes).for_each(|from| add(&|i| if i == lane { lanes + from } else { i }));
        }
    }
    masks
}

#[test]
fn named_patterns_on_two_inputs_and_on_one() {
    use Operands::*;
    let variants = [Distinct, StillLive, Equal, Zero(0), Zero(1)];
    check(named_patterns().into_iter().flat_map(|mask| variants.map(|variant| (mask.clone(), variant))));
}

/// A pack saturates by its whole lane, even if only one byte of the result matters.
#[test]
fn named_patterns_with_open_bytes() {
    let opened =
        |mask: &[u8], kept: u16| (0..16).map(|i| if kept >> i & 1 == 0 { SHUFFLE_ANY } else { mask[i] }).collect();
    let masks = named_patterns().into_iter().flat_map(|mask| [0x5555, 0x0aaa, 0x00ff].map(|kept| opened(&mask, kept)));
    check(masks.map(|mask| (mask, Operands::Distinct)));
}

#[test]
fn masks_of_real_programs() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../bench/workloads/shuffles.tsv");
    let table = std::fs::read_to_string(path).unwrap();
    let mask = |row: &str| row.rsplit('\t').next().unwrap().split(',').map(|entry| entry.parse().unwrap()).collect();
    let masks = table.lines().filter(|row| !row.starts_with('#')).map(mask);
    check(masks.flat_map(|mask: Vec<u8>| VARIANTS.iter().map(move |&variant| (mask.clone(), variant))));
}

#[test]
fn random_masks_with_zero_and_open_entries() {
    check(seeds(5000).map(|seed| {
        let mut rng = Rng::with_seed(seed);
        (random_mask(&mut rng, 16, &[SHUFFLE_ZERO, SHUFFLE_ANY]), VARIANTS[rng.usize(..VARIANTS.len())])
    }));
}
