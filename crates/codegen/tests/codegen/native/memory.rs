//! Loads and stores at the edges of the heap and of the address space, and loads that fuse with their use.

use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{Lane, Op, Shape, Type, Width};

use super::{Bench, Input};
use crate::support::forms::forms;
use crate::support::parse;
use crate::support::world::HEAP_BYTES;

const END: u32 = HEAP_BYTES as u32;

fn inputs(addresses: impl IntoIterator<Item = u32>) -> Vec<Input> {
    let heap: Vec<u8> = (0..HEAP_BYTES).map(|i| (i * 151 % 253) as u8).collect();
    addresses.into_iter().map(|address| (vec![Datum::scalar(Type::I32, address.into())], heap.clone())).collect()
}

fn access_shapes() -> impl Iterator<Item = Shape> {
    Lane::ALL.map(Shape::scalar).into_iter().chain([Shape::I32X4])
}

#[test]
fn an_address_wraps_and_its_offset_does_not() {
    let mut bench = Bench::new();
    for shape in access_shapes() {
        let (ty, last) = (shape.ty(), END - shape.bytes() as u32);
        for offset in [0, 1, 128, last, last + 1, i32::MAX as u32, 1 << 31, u32::MAX] {
            let addresses = [0, 1, last.wrapping_sub(offset), (last + 1).wrapping_sub(offset), offset.wrapping_neg()];
            let inputs = inputs(addresses.into_iter().flat_map(|at| [at, at.wrapping_add(8), at.wrapping_sub(8)]));
            let computed = ["add.i32 x, zero", "add.i32 x, eight", "sub.i32 x, eight"].map(String::from);
            for address in computed.into_iter().chain(addresses.map(|at| format!("const.i32 {at}"))) {
                let start = format!("zero = const.i32 0\n eight = const.i32 8\n at = {address}");
                let load = format!("v = load.{shape} heap at+{offset}");
                let store = format!("v = load.{shape} heap eight\n store.{shape} heap at+{offset}, v");
                let unused = format!("unused = load.{shape} heap at+{offset}\n v = load.{shape} heap eight");
                for body in [load, store, unused] {
                    let func = parse(&format!("function(x: i32) -> {ty} {{\n {start}\n {body}\n return v\n }}"));
                    bench.check("an access", &[func.refolded().unwrap()], &inputs, Lane::I32);
                }
            }
        }
    }
    bench.finish();
}

/// Whatever reads only a part of a loaded value must still trap as the whole load does, and no sooner.
#[test]
fn a_load_keeps_its_width_in_every_use() {
    let mut bench = Bench::new();
    let inputs = inputs([3].into_iter().chain([1, 2, 4, 8, 16].into_iter().flat_map(|n| [END - n, END - n + 1])));
    let mut check = |ty: Type, body: String| {
        let func = parse(&format!("function(at: i32) -> {ty} {{\n {body}\n return v\n }}"));
        bench.check("a fused load", &[func], &inputs, Lane::I32);
    };
    for form in forms(Width::V128) {
        let (op, shape, name) = (form.0.op, form.0.shape, form.0.op.info().name);
        let operands = form.operands();
        for loaded in access_shapes().filter(|loaded| loaded.ty() == operands[operands.len() - 1].0) {
            let load = format!("x = load.{loaded} heap at");
            let used = match op {
                Op::SExtend
                | Op::UExtend
                | Op::SExtendHigh
                | Op::UExtendHigh
                | Op::Wrap
                | Op::Bitcast
                | Op::SToFloat => {
                    format!("v = {name}.{shape} {} x", form.0.source())
                }
                Op::Splat => format!("v = splat.{shape} x"),
                Op::Extract => format!("v = extract.{shape} x, {}", form.0.imm),
                Op::Insert => {
                    let insert = format!("v = insert.{shape} into, x, {}", form.0.imm);
                    check(Type::V128, format!("{load}\n into = vconst.i64x2 [0 0]\n {insert}"));
                    format!("into = vconst.i64x2 [-1 5]\n {insert}")
                }
                _ => continue,
            };
            check(form.result(), format!("{load}\n {used}"));
        }
        if matches!(op, Op::SExtend | Op::UExtend) && shape.is_vector() {
            let half = "x = load.i64 heap at\n zero = vconst.i64x2 [0 0]\n half = insert.i64x2 zero, x, 0";
            check(Type::V128, format!("{half}\n v = {name}.{shape} {} half", form.0.source()));
        }
    }
    for shape in [Shape::I8, Shape::I16, Shape::I32] {
        for bits in [0, 1, 127, 128, 255, 256, 0x8000, 0xffff, -1] {
            let start = format!("x = load.{shape} heap at\n c = const.i32 {bits}");
            for cond in ["eq", "slt", "ugt"] {
                check(Type::I32, format!("{start}\n t = icmp.i32 {cond} x, c\n v = mask_uextend.i32 t"));
            }
            for op in ["add", "sub", "and", "or", "xor"] {
                check(Type::I32, format!("{start}\n v = {op}.i32 x, c"));
                let update = format!("y = {op}.i32 x, c\n store.{shape} heap at, y\n v = const.i32 0");
                check(Type::I32, format!("{start}\n {update}"));
            }
        }
    }
    bench.finish();
}
