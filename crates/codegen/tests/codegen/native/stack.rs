//! Native calls, deep recursion, endless tail calls, and frames larger than the stack's guard.

use std::fmt::Write;

use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{Lane, Program, TrapCode, Type};

use super::Bench;
use crate::support::for_host;
use crate::support::world::{HEAP_BYTES, RECORDS_OFFSET};

fn assert_outcome(text: &str, argument: u64, expected: Result<u64, TrapCode>) {
    let (mut bench, program) = (Bench::new(), for_host(text).parse::<Program>().unwrap());
    let args = [Datum::scalar(Type::I32, argument)];
    for position in 0..bench.compilers.len() {
        let code = bench.compile(position, &program.functions).unwrap();
        let outcome = bench.machine.run(&code, 0, &args, &[Type::I32], &[0; HEAP_BYTES]).unwrap();
        assert_eq!(outcome.results.map(|results| results[0].bits()), expected, "{}", code.target);
    }
}

/// A function that keeps `count` vectors across a call of itself, `n` levels deep.
fn recursion_with_frame(count: usize) -> String {
    let mut text = String::from("function @f(n: i32) -> i32 {\n one = const.i32 1\n x0 = splat.i32x4 n\n");
    for i in 1..=count {
        writeln!(text, "x{i} = load.i32x4 heap one+{}", i % 1000).unwrap();
    }
    text += "done = icmp.i32 ult n, one\n branch done, join(n), deeper\n";
    text += "deeper:\n less = sub.i32 n, one\n store.i32 heap one, n\n r: i32 = call @f(less)\n jump join(r)\n";
    text += "join(inner: i32):\n s0 = insert.i32x4 x0, inner, 1\n";
    for i in 1..=count {
        writeln!(text, "s{i} = add.i32x4 s{}, x{i}", i - 1).unwrap();
    }
    text + &format!("sum = extract.i32x4 s{count}, 1\n return sum\n }}")
}

#[test]
fn frames_of_several_pages_hold_their_values() {
    let mut bench = Bench::new();
    let input = (vec![Datum::scalar(Type::I32, 2)], (0..HEAP_BYTES).map(|i| (i % 251) as u8).collect());
    for count in [250, 260, 1100, 3000] {
        let program: Program = recursion_with_frame(count).parse().unwrap();
        bench.check("a large frame", &program.functions, std::slice::from_ref(&input), Lane::I32);
    }
    bench.finish();
}

#[test]
fn overflow_ends_in_the_guard_whatever_the_frame_size() {
    for count in [0, 300, 3000, 13_000] {
        assert_outcome(&recursion_with_frame(count), 1 << 30, Err(TrapCode::StackOverflow));
    }
}

#[test]
fn a_native_call_overflows_before_it_is_made() {
    let text = "function @f(n: i32) -> i32 {
        context = context
        native = load.ptr constant context+16
        zero = const.ptr 0
        call_native native(zero)
        r: i32 = call @f(n)
        return r
    }";
    assert_outcome(text, 0, Err(TrapCode::StackOverflow));
}

#[test]
fn tail_calls_take_no_stack() {
    let text = "function @even(n: i32) -> i32 {
        one = const.i32 1
        done = icmp.i32 ult n, one
        branch done, yes, no
    yes:
        return one
    no:
        less = sub.i32 n, one
        tail_call @odd(one, one, one, one, one, one, one, one, one, less)
    }
    function @odd(a: i32, b: i32, c: i32, d: i32, e: i32, f: i32, g: i32, h: i32, one: i32, n: i32) -> i32 {
        done = icmp.i32 ult n, one
        branch done, yes, no
    yes:
        return n
    no:
        less = sub.i32 n, one
        context = context
        offset = const.ptr RECORDS
        even = add.ptr context, offset
        tail_call_ref even(less)
    }";
    let text = &text.replace("RECORDS", &RECORDS_OFFSET.to_string());
    assert_outcome(text, 1_000_000, Ok(1));
    assert_outcome(text, 1_000_001, Ok(0));
}

/// The native function fills all of its result register.
#[test]
fn a_native_i32_result_is_cut_to_size() {
    let text = "function(n: i32) -> i32 {
        context = context
        native = load.ptr constant context+16
        one = const.ptr 1
        r: i32 = call_native native(one, n)
        return r
    }";
    assert_outcome(text, 0, Ok(0x7f4a_7c15));
}

/// On ARM the table stands in the code. Each is longer than one kind of branch reaches.
#[cfg(not(target_arch = "x86_64"))]
#[test]
fn branches_and_calls_reach_across_a_huge_function() {
    if cfg!(target_arch = "arm") {
        branch_over_table("armv7", 8_400_000);
    } else {
        [12_000, 300_000, 33_600_000].into_iter().for_each(|cases| branch_over_table("aarch64", cases));
    }
}

/// `cases` is a multiple of 30.
#[cfg(not(target_arch = "x86_64"))]
fn branch_over_table(target: &str, cases: usize) {
    use laneway_codegen::ir::{Builder, Callee, IntCond, Op, Shape};

    let text = "function @first(n: i32) -> i32 {
        a: i32 = call @huge(n)
        tail_call @last(a)
    }
    function @huge(n: i32) -> i32 {
        return n
    }
    function @last(n: i32) -> i32 {
        ten = const.i32 10
        x = mul.i32 n, ten
        return x
    }";
    let mut functions = for_host(text).parse::<Program>().unwrap().functions;
    let mut builder = Builder::new(crate::support::world::POINTER.ty());
    let entry = builder.begin(&[Type::I32], &[Type::I32]);
    let (n, [sign, table, even, odd, default]) =
        (builder.func().params(entry)[0], [(); 5].map(|()| builder.create_block()));
    let n = builder.call(Op::Call, Callee { index: 2, ..Callee::default() }, None, &[n], &[Type::I32])[0];
    let is_zero = builder.icmp_imm(IntCond::Eq, Shape::I32, n, 0);
    builder.branch(is_zero, odd, sign);
    builder.switch_to(sign);
    let is_negative = builder.icmp_imm(IntCond::SLt, Shape::I32, n, 0);
    builder.branch(is_negative, even, table);
    builder.switch_to(table);
    _ = builder.switch(n, &(0..cases).map(|case| [even, odd, even][case % 3]).chain([default]).collect::<Vec<_>>());
    for (block, result) in [(even, 1), (odd, 2), (default, 3)] {
        builder.switch_to(block);
        let result = builder.i32(result);
        builder.ret(&[result]);
    }
    functions[1] = builder.func().clone();
    let mut bench = Bench::on(&[target]);
    let code = bench.compile(0, &functions).unwrap();
    assert!(code.image.code_len > 4 * cases);
    let end = cases as u64 / 10;
    for (argument, expected) in [(0, 20), (1, 20), (2, 10), (end - 2, 20), (end, 30), (0xffff_ffff, 10)] {
        let args = [Datum::scalar(Type::I32, argument)];
        let outcome = bench.machine.run(&code, 0, &args, &[Type::I32], &[0; HEAP_BYTES]).unwrap();
        assert_eq!(outcome.results.unwrap()[0].bits(), expected, "{argument}");
    }
}
