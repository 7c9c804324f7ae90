//! Widened code against the interpreter and against narrow code: results, traps, and the memory left after a trap.

use fastrand::Rng;
use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{Lane, Type};
use laneway_codegen::{Compiler, Target};

use super::{Bench, Input};
use crate::support::kernels::{Kernel, POINTERS, straight_kernel};
use crate::support::seeds;
use crate::support::world::HEAP_BYTES;

const TARGETS: [&str; 5] = ["x86-64-v3,+prefer-128", "x86-64-v3", "x86-64-v4", "x86-64-v4,+prefer-256", "native"];
const HEAP: i32 = HEAP_BYTES as i32;

/// Bytes from which no `f32` is a NaN, infinite, or large enough to become one. Few have their top bit set, so that
/// searches go on for a while.
fn heap(rng: &mut Rng) -> Vec<u8> {
    let rarity = [0, 300, 3000][rng.usize(..3)];
    let byte = |at: usize| match at % 4 {
        3 => 0x3e,
        _ => rng.u8(..128) | if rng.usize(..=rarity) == 0 { 128 } else { 0 },
    };
    (0..HEAP_BYTES).map(byte).collect()
}

fn input(pointers: [i32; POINTERS], trips: i32, heap: &[u8]) -> Input {
    let args = pointers.into_iter().chain([trips]).map(|arg| Datum::scalar(Type::I32, (arg as u32).into()));
    (args.collect(), heap.to_vec())
}

/// What the wide loop's guard has to tell apart, around `enough` iterations. Over consecutive seeds, `phase` goes
/// through every distance and every position.
fn inputs(rng: &mut Rng, kernel: &Kernel, enough: i32, phase: i32) -> Vec<Input> {
    let heap = heap(rng);
    // Floats read across their boundaries would be NaNs, whose bits are left open.
    let alignment = if kernel.has_floats { !3 } else { !0 };
    let input =
        |pointers: [i32; POINTERS], trips, heap| input(pointers.map(|pointer| pointer & alignment), trips, heap);
    let long = enough + 9;
    let apart: [i32; POINTERS] =
        std::array::from_fn(|n| 1280 * n as i32 + if kernel.steps[n] < 0 { 1216 } else { 64 } + rng.i32(0..6) / 5 * 4);
    let mut inputs: Vec<Input> =
        (0..3).chain((enough - 2).max(3)..=long).map(|trips| input(apart, trips, &heap)).collect();
    for distance in (-80 + phase..=80).step_by(4).chain([-260, -130, 130, 260].map(|far| far + phase * 7)) {
        let (mut pointers, moved) = (apart, rng.usize(..POINTERS));
        pointers[(moved + rng.usize(1..POINTERS)) % POINTERS] = 2000;
        pointers[moved] = 2000 + distance;
        inputs.push(input(pointers, long - rng.i32(0..4), &heap));
    }
    // The end of the heap, or its start, where addresses wrap, at each position of the last iterations.
    for (moved, &step) in kernel.steps.iter().enumerate() {
        for margin in (phase - 40..4 * step.abs() + 60).step_by(7) {
            let mut pointers = apart;
            pointers[moved] =
                if step < 0 { margin - 40 - step * (long - 4) } else { HEAP - margin - step * (long - 4) };
            inputs.push(input(pointers, long, &heap));
        }
        for start in [-16, -4, 0, 8] {
            let mut pointers = apart;
            pointers[moved] = start;
            inputs.push(input(pointers, long, &heap));
        }
    }
    inputs
}

#[test]
fn loops() {
    let (mut bench, mut widened) = (Bench::on(&TARGETS), 0);
    let mut compilers = ["x86-64-v4", "x86-64-v3"].map(|name| Compiler::new(Target::parse(name).unwrap(), true));
    let seeds = seeds(400);
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let kernel = Kernel::random(&mut rng);
        let least_trips = |compiler: &mut Compiler| {
            let remark = compiler.remarks(&mut kernel.func.clone())?.first()?.to_string();
            remark.split_once("from ")?.1.split(' ').next()?.parse::<i32>().ok()
        };
        let Some(enough) = compilers.iter_mut().filter_map(least_trips).max() else { continue };
        widened += 1;
        let inputs = inputs(&mut rng, &kernel, enough.min(40), seed as i32 % 4);
        bench.check(
            &format!("seed {seed}"),
            &[kernel.func],
            &inputs,
            if kernel.has_floats { Lane::F32 } else { Lane::I32 },
        );
    }
    bench.finish();
    assert!(3 * widened > seeds.count(), "only {widened} loops were widened");
}

#[test]
fn straight_code() {
    let (mut bench, mut packed) = (Bench::on(&TARGETS), 0);
    let mut compiler = Compiler::new(Target::parse("x86-64-v4").unwrap(), true);
    let seeds = seeds(600);
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let func = straight_kernel(&mut rng);
        let mut optimised = func.clone();
        compiler.compile(&mut optimised).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{func}"));
        if !["store.i32x8", "store.i32x16"].iter().any(|wide| optimised.to_string().contains(wide)) {
            continue;
        }
        packed += 1;
        let (heap, mut inputs) = (heap(&mut rng), Vec::new());
        for (moved, distance) in
            (0..POINTERS).flat_map(|moved| (-80..=80).step_by(13).map(move |distance| (moved, distance)))
        {
            for around in [1000, HEAP - 64, 0] {
                let mut pointers = [1000, 2000, 3000];
                pointers[moved] = around + distance;
                inputs.push(input(pointers, 0, &heap));
            }
        }
        bench.check(&format!("seed {seed}"), &[func], &inputs, Lane::I32);
    }
    bench.finish();
    assert!(10 * packed > seeds.count(), "only {packed} trees were packed");
}
