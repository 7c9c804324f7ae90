//! Adjacent accesses whose lanes are separated or interleaved, in any order and over either end of the heap.

use std::fmt::Write;

use fastrand::Rng;
use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{Lane, Type};

use super::Bench;
use crate::support::values::pick;
use crate::support::world::HEAP_BYTES;
use crate::support::{parse, seeds};

/// Defines `name`, whose byte `b` is byte `source(b)` of the vectors `{from}0`, `{from}1` and so on.
fn gather(text: &mut String, name: &str, from: &str, count: usize, source: impl Fn(usize) -> usize) {
    let mut so_far = format!("{from}0");
    for next in 1..count {
        let entry = |byte| match source(byte) / 16 {
            0 if next == 1 => source(byte),
            vector if vector == next => 16 + source(byte) % 16,
            _ => byte,
        };
        let mask: Vec<String> = (0..16).map(|byte| entry(byte).to_string()).collect();
        let result = if next + 1 == count { name.into() } else { format!("{name}_{next}") };
        writeln!(text, "{result} = shuffle.i8x16 {so_far}, {from}{next}, [{}]", mask.join(" ")).unwrap();
        so_far = result;
    }
}

/// Each vector's number and address. Rarely, one is out of place.
fn addresses(rng: &mut Rng, text: &mut String, name: &str, root: &str, count: usize) -> Vec<(usize, String)> {
    let mut order: Vec<usize> = (0..count).collect();
    match rng.u8(..4) {
        0 => rng.shuffle(&mut order),
        1 => {}
        _ => order.reverse(),
    }
    let (style, start) = (rng.u8(..6), pick(rng, &[0, 0, 0, 5, 48]));
    let address = |n: usize| {
        let position = start + 16 * n as i32 + i32::from(rng.u8(..40) == 0);
        let addend = [position, 16 * rng.i32(-2..1)].get(usize::from(style)).copied().unwrap_or(0);
        writeln!(text, "{name}_by{n} = const.i32 {addend}\n {name}{n} = add.i32 {root}, {name}_by{n}").unwrap();
        (n, format!("heap {name}{n}+{}", position - addend))
    };
    order.into_iter().map(address).collect()
}

fn program(rng: &mut Rng) -> String {
    let (mut text, count, in_place) = (String::new(), rng.usize(2..=4), rng.u8(..3) == 0);
    let (lane, other_lane) = (pick(rng, &[1, 2, 4]), pick(rng, &[1, 2, 4]));
    let sources = addresses(rng, &mut text, "from", "p", count);
    sources.iter().for_each(|(n, address)| writeln!(text, "in{n} = load.i8x16 {address}").unwrap());
    for k in 0..count {
        let first = if rng.u8(..12) == 0 { rng.usize(..count) } else { k };
        gather(&mut text, &format!("field{k}"), "in", count, |b| (b / lane * count + first) * lane + b % lane);
        let other = pick(rng, &["total", "total", "total", "field0", "field0", "total", "total", "in0"]);
        writeln!(text, "new{k} = {}.i16x8 field{k}, {other}", pick(rng, &["add", "add", "xor", "or"])).unwrap();
    }
    let targets = if in_place { sources } else { addresses(rng, &mut text, "to", "q", count) };
    for (n, address) in targets {
        gather(&mut text, &format!("out{n}"), "new", count, |b| {
            let element = (16 * n + b) / other_lane;
            16 * (element % count) + element / count * other_lane + b % other_lane
        });
        writeln!(text, "store.i8x16 {address}, out{n}").unwrap();
        if rng.u8(..20) == 0 {
            writeln!(text, "seen{n} = load.i8x16 heap q+16\n store.i8x16 heap one, seen{n}").unwrap();
        }
    }
    let (step, kept) =
        (pick(rng, &[16 * count as i32, 16 * count as i32, 7, -64]), pick(rng, &["new0", "new1", "out0"]));
    format!(
        "function(start: i32, other: i32, count: i32, first: v128) -> v128 {{
            one = const.i32 1\n step = const.i32 {step}
            jump again(start, other, count, first)
        again(p: i32, q: i32, left: i32, total: v128):
            {text}
            next_p = add.i32 p, step\n next_q = add.i32 q, step\n fewer = sub.i32 left, one
            goes_on = icmp.i32 ugt left, one
            branch goes_on, again(next_p, next_q, fewer, {kept}), done
        done:
            return {kept}
        }}"
    )
}

#[test]
fn interleaved_loads_and_stores() {
    let (mut bench, end) = (Bench::new(), HEAP_BYTES as i64);
    let heap: Vec<u8> = (0..HEAP_BYTES).map(|i| (i * 151 % 253) as u8).collect();
    for seed in seeds(300) {
        let rng = &mut Rng::with_seed(seed);
        let func = parse(&program(rng)).refolded().unwrap();
        let inputs = [(); 12].map(|()| {
            let mut place = || pick(rng, &[0, 200, 200, end / 2, end - 128, end - 48]) + rng.i64(-40..40);
            let args = [place(), place(), rng.i64(1..4)].map(|arg| Datum::scalar(Type::I32, arg as u64));
            (args.into_iter().chain([Datum::from_bytes(Type::V128, &heap[9..25])]).collect(), heap.clone())
        });
        bench.check(&format!("seed {seed}"), &[func], &inputs, Lane::I8);
    }
    bench.finish();
}
