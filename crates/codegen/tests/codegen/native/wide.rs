//! Every operation at 256 and 512 bits. Such vectors cannot be arguments, so they come from the heap and go there.

use fastrand::Rng;
use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{
    Access, Builder, Function, Lane, Op, Region, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Type, Value, Width,
};

use super::{Bench, Input};
use crate::support::forms::{Form, append, append_shuffle, append_sign_test, forms};
use crate::support::values::{constant, pick, random_datum, random_mask, uniform};
use crate::support::world::HEAP_BYTES;

/// Each value's place in the heap. Operands come first.
const STRIDE: usize = 72;
const FIRST_RESULT: usize = 8;

fn benches() -> [(Width, Bench); 2] {
    [
        (Width::V256, Bench::on(&["x86-64-v3", "x86-64-v4", "x86-64-v4,+avx512vbmi,+gfni"])),
        (Width::V512, Bench::on(&["x86-64-v4", "x86-64-v4,+avx512vbmi,+avx512vbmi2,+avx512bitalg,+avx512vnni,+gfni"])),
    ]
}

fn load(builder: &mut Builder, shape: Shape, place: usize) -> Value {
    let address = builder.i32(0);
    builder.load(shape, address, Access::new(Region::Heap, (place * STRIDE) as u32))
}

/// Ends the function by storing `results`.
fn finish(builder: &mut Builder, results: &[Value]) -> Function {
    for (position, &result) in results.iter().enumerate() {
        let ty = builder.func().ty(result);
        let value = match ty {
            Type::Bool => append(builder, Op::MaskUExtend, Shape::I32, &[result], 0),
            Type::Mask(..) => append(builder, Op::MaskSExtend, Shape::of(ty), &[result], 0),
            _ => result,
        };
        let address = builder.i32(((FIRST_RESULT + position) * STRIDE) as i32);
        builder.store(Shape::of(ty), address, value, Access::new(Region::Heap, 0));
    }
    builder.ret(&[]);
    builder.func().clone()
}

fn inputs(rng: &mut Rng, shapes: &[Shape], count: usize) -> Vec<Input> {
    let input = |n| {
        let mut heap = vec![0; HEAP_BYTES];
        let mut last = None::<Datum>;
        for (place, &shape) in shapes.iter().enumerate() {
            let datum = last.filter(|_| n == 0).unwrap_or_else(|| random_datum(rng, shape));
            heap[place * STRIDE..][..datum.bytes().len()].copy_from_slice(datum.bytes());
            last = Some(datum);
        }
        (Vec::new(), heap)
    };
    (0..count).map(input).collect()
}

/// An operand that is loaded, constant, or a loaded lane in all lanes.
fn operand(builder: &mut Builder, rng: &mut Rng, (ty, shape): (Type, Shape), place: usize, is_plain: bool) -> Value {
    let value = match rng.u8(..if is_plain { 1 } else { 6 }) {
        0..3 => load(builder, shape, place),
        3 if shape.is_vector() => {
            let lane = load(builder, Shape::scalar(shape.lane), place);
            append(builder, Op::Splat, shape, &[lane], 0)
        }
        4 => constant(builder, uniform(shape, pick(rng, &[0, 0, 1, 7, 63, u64::MAX]))),
        _ => constant(builder, random_datum(rng, shape)),
    };
    if builder.func().ty(value) == ty { value } else { append_sign_test(builder, shape, value) }
}

/// What a program may do with a mask.
fn consume(builder: &mut Builder, rng: &mut Rng, mask: Value) -> Value {
    let shape = Shape::of(builder.func().ty(mask));
    match rng.u8(..8) {
        0..3 => {
            append(builder, pick(rng, &[Op::MaskAny, Op::MaskAll, Op::MaskToBits, Op::MaskUExtend]), shape, &[mask], 0)
        }
        3 => {
            let other = operand(builder, rng, (shape.test_ty(), shape), 3, true);
            let both = append(builder, pick(rng, &[Op::MaskAnd, Op::MaskOr, Op::MaskXor]), shape, &[mask, other], 0);
            consume(builder, rng, both)
        }
        4 => {
            let inverse = append(builder, Op::MaskNot, shape, &[mask], 0);
            consume(builder, rng, inverse)
        }
        _ => {
            let [a, b] = [3, 4].map(|place| operand(builder, rng, (shape.ty(), shape), place, false));
            let mut sides = [a, if rng.bool() { append(builder, Op::Sub, shape, &[b, b], 0) } else { b }];
            if rng.bool() {
                let c = load(builder, shape, 0);
                sides[1] = append(builder, Op::Add, shape, &[b, c], 0);
            }
            rng.shuffle(&mut sides);
            append(builder, Op::Blend, shape, &[mask, sides[0], sides[1]], 0)
        }
    }
}

fn case(builder: &mut Builder, rng: &mut Rng, form: Form, variant: usize) -> Function {
    builder.begin(&[], &[]);
    let operands = form.operands().into_iter().enumerate();
    let mut values: Vec<Value> =
        operands.map(|(place, what)| operand(builder, rng, what, place, variant < 2)).collect();
    let result = form.append(builder, &values);
    let is_consumed = variant > 1 && matches!(form.result(), Type::Mask(..));
    if variant % 3 != 1 {
        values.clear();
    }
    values.push(if is_consumed { consume(builder, rng, result) } else { result });
    finish(builder, &values)
}

#[test]
fn every_operation() {
    let (mut builder, mut rng) = (Builder::new(Type::I64), Rng::with_seed(1));
    for (width, mut bench) in benches() {
        for form in forms(width).into_iter().filter(|form| form.0.shape.is_vector() && form.0.op != Op::Shuffle) {
            let mut shapes: Vec<Shape> = form.operands().iter().map(|operand| operand.1).collect();
            shapes.resize(5, form.0.shape);
            let variants = match form.result() {
                Type::Mask(..) => 30,
                _ if matches!(form.0.op, Op::Extract | Op::Insert) => 3,
                _ => 12,
            };
            for variant in 0..variants {
                let (func, inputs) = (case(&mut builder, &mut rng, form, variant), inputs(&mut rng, &shapes, 8));
                if !bench.check(form.0.op.info().name, &[func], &inputs, form.0.shape.lane) {
                    break;
                }
            }
        }
        bench.finish();
    }
}

#[test]
fn shuffles_within_parts_and_across_them() {
    let (mut builder, mut rng) = (Builder::new(Type::I64), Rng::with_seed(1));
    for (width, mut bench) in benches() {
        let (shape, len) = (Shape::vector(Lane::I8, width), width.bytes() as u8);
        for _ in 0..1500 {
            let special = [SHUFFLE_ZERO, SHUFFLE_ANY];
            let in_part =
                |part: u8| move |entry: u8| if entry < 32 { entry / 16 * len + 16 * part + entry % 16 } else { entry };
            let (common, style) = (random_mask(&mut rng, 16, &special), rng.u8(..5));
            let part = |part: u8| match style {
                0 | 1 => common.iter().copied().map(in_part(part)).collect::<Vec<_>>(),
                2 => random_mask(&mut rng, 16, &special).into_iter().map(in_part(part)).collect(),
                _ => (0..16).map(|byte| byte + 16 * ((part * (common[0] % 7) + common[1] % 8) % (len / 8))).collect(),
            };
            let mask = if style == 4 {
                random_mask(&mut rng, len.into(), &special)
            } else {
                (0..len / 16).flat_map(part).collect()
            };
            builder.begin(&[], &[]);
            let operands = [0, 1].map(|place| load(&mut builder, shape, place));
            let mut results = vec![append_shuffle(&mut builder, &operands, &mask)];
            results.extend(operands.into_iter().filter(|_| rng.bool()));
            let mut heap = vec![0; HEAP_BYTES];
            heap.iter_mut().zip(1..=254).for_each(|(byte, value)| *byte = value);
            bench.check("shuffle", &[finish(&mut builder, &results)], &[(Vec::new(), heap)], Lane::I8);
        }
        bench.finish();
    }
}
