//! The interpreter against values worked out from the WebAssembly specification and the instruction table.

use std::collections::HashSet;

use fastrand::Rng;
use laneway_codegen::ir::interpret::{Choice, Datum, Interpreter, Stop};
use laneway_codegen::ir::{Builder, Effect, Imm, Lane, Program, Role, Shape, TrapCode, Type, Width, verify};

use crate::support::forms::{Form, forms};
use crate::support::parse;
use crate::support::values::random_datum;

/// Reads `i32 5`, `i16x8 [1 2]` (whose lanes repeat), `bool 1` or `m32x4 [1 0]` as the lines that define `name`.
fn define(name: &str, value: &str) -> (String, String) {
    let (ty, bits) = value.trim().split_once(' ').unwrap();
    let Some((lane, count)) = ty.split_once('x') else {
        let op = if ty == "bool" { "bool_const".into() } else { format!("const.{ty}") };
        return (format!("{name} = {op} {bits}\n"), ty.into());
    };
    let count: usize = count.parse().unwrap();
    let lanes = bits.trim_matches(['[', ']']).split(' ').cycle().take(count).collect::<Vec<_>>().join(" ");
    match ty.strip_prefix('m') {
        Some(shape) => {
            let lines = format!("{name}s = vconst.i{shape} [{lanes}]\n{name} = mask_truncate.i{shape} {name}s\n");
            (lines, ty.into())
        }
        None => {
            (format!("{name} = vconst.{ty} [{lanes}]\n"), format!("v{}", count * lane[1..].parse::<usize>().unwrap()))
        }
    }
}

#[test]
fn known_values() {
    let mut seen = HashSet::new();
    for row in include_str!("known-values.txt").lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let (question, answers) = row.split_once(" -> ").unwrap();
        let mut parts = question.split('|');
        let inst = parts.next().unwrap().trim();
        let operands: String = parts.zip(["a", "b", "c"]).map(|(value, name)| define(name, value).0).collect();
        seen.insert(inst.split('.').next().unwrap());
        let answers = answers.split_once(" or ").unwrap_or((answers, answers));
        for (choice, answer) in [(Choice::Strict, answers.0), (Choice::Relaxed, answers.1)] {
            let trap = TrapCode::ALL.iter().find(|code| code.name() == answer);
            let (expected, ty) = define("expected", if trap.is_some() { "i32 0" } else { answer });
            let returned = if trap.is_some() { "expected" } else { "found" };
            let body = format!("{operands}{expected}found = {inst}\nreturn {returned}, expected");
            let functions = [parse(&format!("function() -> {ty}, {ty} {{\n{body}\n}}"))];
            assert_eq!(verify(&functions[0]), Ok(()), "{row}");
            let mut interpreter = Interpreter::new(&functions);
            interpreter.choice = choice;
            match (interpreter.run(0, &[]), trap) {
                (Ok(results), None) => assert_eq!(results[0], results[1], "{row}"),
                (found, trap) => assert_eq!(found.err(), trap.copied().map(Stop::Trap), "{row}"),
            }
        }
    }
    let missing: Vec<_> =
        forms(Width::V128).iter().map(|form| form.0.op.info().name).filter(|op| !seen.contains(op)).collect();
    assert!(missing.is_empty(), "no known value for {missing:?}");
}

fn evaluate(builder: &mut Builder, form: Form, operands: &[Datum]) -> Datum {
    let entry = builder.begin(&operands.iter().map(Datum::ty).collect::<Vec<_>>(), &[form.result()]);
    let params = builder.func().params(entry).to_vec();
    let value = form.append(builder, &params);
    builder.ret(&[value]);
    Interpreter::new(std::slice::from_ref(builder.func())).run(0, operands).unwrap()[0]
}

/// The operations that cross the 128-bit parts have wide cases among the known values.
#[test]
fn a_wide_operation_is_the_narrow_one_on_each_part() {
    let (mut builder, mut rng) = (Builder::new(Type::I64), Rng::with_seed(1));
    for wide in [Width::V256, Width::V512].into_iter().flat_map(forms).filter(|form| form.0.shape.is_vector()) {
        let info = wide.0.op.info();
        let crosses = matches!(info.imm, Imm::Source | Imm::Index | Imm::Bytes) || info.operands == [Role::LaneBits];
        if crosses || info.operands.contains(&Role::Half) || !matches!(info.result, Role::Val | Role::Test) {
            continue;
        }
        let mut narrow = wide;
        narrow.0.shape.width = Some(Width::V128);
        let operand = |&(ty, shape): &(Type, Shape)| match ty {
            Type::Bool => Datum::scalar(ty, rng.u64(..2)),
            Type::Mask(lane, _) => Datum::from_lanes(ty, lane, (0..).map(|_| rng.u64(..2) * u64::MAX)),
            _ => random_datum(&mut rng, shape),
        };
        let operands: Vec<Datum> = wide.operands().iter().map(operand).collect();
        let result = evaluate(&mut builder, wide, &operands);
        for (part, expected) in result.bytes().chunks(16).enumerate() {
            let cut = |(datum, (ty, _)): (&Datum, (Type, Shape))| {
                Datum::from_bytes(ty, &datum.bytes()[if datum.ty() == ty { 0 } else { 16 * part }..])
            };
            let parts: Vec<Datum> = operands.iter().zip(narrow.operands()).map(cut).collect();
            assert_eq!(evaluate(&mut builder, narrow, &parts).bytes(), expected, "{wide:?}");
        }
    }
}

#[test]
fn operands_of_operations_that_commute_can_be_swapped() {
    let (mut builder, mut rng) = (Builder::new(Type::I64), Rng::with_seed(1));
    let commutes = |form: &Form| form.0.op.info().effect == Effect::Commutes;
    for form in forms(Width::V128).into_iter().filter(commutes).filter(|form| form.0.op.info().result == Role::Val) {
        for _ in 0..100 {
            let mut operands: Vec<_> =
                form.operands().iter().map(|&(_, shape)| random_datum(&mut rng, shape)).collect();
            let expected = evaluate(&mut builder, form, &operands);
            operands.swap(0, 1);
            assert_eq!(evaluate(&mut builder, form, &operands), expected, "{:?} on {operands:?}", form.0.op);
        }
    }
}

/// Runs the first function on `i32` arguments, with a heap of the bytes 1 to 8.
fn run(text: &str, args: &[u32], set_up: fn(&mut Interpreter)) -> (Result<Vec<u64>, Stop>, [u8; 8]) {
    let program: Program = text.parse().unwrap();
    program.functions.iter().for_each(|func| verify(func).unwrap());
    let mut heap = [1, 2, 3, 4, 5, 6, 7, 8];
    // A record for function 1 in the context 77.
    let mut flat = Datum::from_lanes(Type::V128, Lane::I64, [1, 77]).bytes().to_vec();
    let mut interpreter = Interpreter::new(&program.functions);
    (interpreter.heap, interpreter.heap_base) = (&mut heap, 5000);
    (interpreter.flat, interpreter.flat_base, interpreter.context) = (&mut flat, 1000, 1000);
    set_up(&mut interpreter);
    let args: Vec<Datum> = args.iter().map(|&arg| Datum::scalar(Type::I32, arg.into())).collect();
    let results = interpreter.run(0, &args).map(|results| results.iter().map(Datum::bits).collect());
    (results, heap)
}

const OUT_OF_BOUNDS: Result<Vec<u64>, Stop> = Err(Stop::Trap(TrapCode::MemoryOutOfBounds));

#[test]
fn the_heap_is_little_endian_and_traps_at_its_end() {
    let text = "function(from: i32, to: i32) -> i32 {
        x = load.i16 heap from+1
        store.i32 heap to, x
        return x
    }";
    assert_eq!(run(text, &[5, 1], |_| {}), (Ok(vec![0x0807]), [1, 7, 8, 0, 0, 6, 7, 8]));
    for args in [[6, 0], [u32::MAX, 0], [0, 5]] {
        assert_eq!(run(text, &args, |_| {}), (OUT_OF_BOUNDS, [1, 2, 3, 4, 5, 6, 7, 8]));
    }
}

#[test]
fn pointers_reach_the_flat_memory_and_the_heap() {
    let load = |region: &str, address| {
        let body = format!("p = uextend.i64 i32 at\n x = load.i8 {region} p+2\n return x");
        run(&format!("function(at: i32) -> i32 {{\n{body}\n}}"), &[address], |_| {}).0
    };
    assert_eq!(load("global", 1006), Ok(vec![77]));
    assert_eq!(load("memory", 5001), Ok(vec![4]));
    assert_eq!(load("memory", 5006), OUT_OF_BOUNDS);
    assert!(matches!(load("global", 5001), Err(Stop::Undefined(_))));
}

#[test]
fn edges_assign_all_parameters_at_once_and_a_switch_has_a_default() {
    let text = "function(n: i32) -> i32, i32 {
        one = const.i32 1
        two = const.i32 2
        jump again(n, one, two)
    again(left: i32, a: i32, b: i32):
        less = sub.i32 left, one
        switch left, done, again(less, b, a), again(less, b, a), stop
    done:
        return a, b
    stop:
        trap bad_signature
    }";
    assert_eq!(run(text, &[1], |_| {}).0, Ok(vec![2, 1]));
    assert_eq!(run(text, &[2], |_| {}).0, Ok(vec![1, 2]));
    for n in [3, u32::MAX] {
        assert_eq!(run(text, &[n], |_| {}).0, Err(Stop::Trap(TrapCode::BadSignature)));
    }
    assert_eq!(run(text, &[2], |interpreter| interpreter.fuel = 7).0, Err(Stop::OutOfFuel));
    assert_eq!(run(text, &[2], |interpreter| interpreter.fuel = 8).0, Ok(vec![1, 2]));
}

#[test]
fn calls_take_frames_and_tail_calls_do_not() {
    let sum = |call: &str| {
        format!(
            "function @sum(n: i32, total: i32) -> i32 {{
                one = const.i32 1
                more = icmp.i32 uge n, one
                branch more, next, done
            done:
                return total
            next:
                less = sub.i32 n, one
                new = add.i32 total, n
                {call}
            }}"
        )
    };
    let (plain, tail) = (sum("r: i32 = call @sum(less, new)\n return r"), sum("tail_call @sum(less, new)"));
    assert_eq!(run(&plain, &[999, 0], |_| {}).0, Ok(vec![499_500]));
    assert_eq!(run(&plain, &[1000, 0], |_| {}).0, Err(Stop::Trap(TrapCode::StackOverflow)));
    assert_eq!(run(&tail, &[1000, 0], |interpreter| interpreter.max_depth = 1).0, Ok(vec![500_500]));
    for misfit in ["tail_call @sum(less)", "tail_call @1()", "r: i64 = call @sum(less, new)\n return n"] {
        assert!(matches!(run(&sum(misfit), &[1, 0], |_| {}).0, Err(Stop::Undefined(_))), "{misfit}");
    }
}

#[test]
fn a_reference_is_called_in_its_own_context() {
    let text = "function(n: i32) -> i64, i64, i32 {
        here = context
        there: i64 = call_ref here()
        native: i32 = call_native there(n, here)
        return there, here, native
    }
    function() -> i64 {
        here = context
        return here
    }";
    let serve =
        |interpreter: &mut Interpreter| interpreter.native = Some(|code, args| 1 << 32 | (code + args[0] * args[1]));
    assert_eq!(run(text, &[3], serve).0, Ok(vec![77, 1000, 3077]));
}
