//! Calls in both directions: marshalling, re-entrancy, errors and panics.

use super::*;
use laneway::{Caller, ExternRef, Func, FuncType, TrapCode, Val};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[test]
fn up_to_a_thousand_arguments_and_results_pass_through_guest_and_host() {
    for count in [1, 7, 15, 16, 22, 40, 1000] {
        let mut store = new_store();
        let (func, reference) = (Func::wrap(&mut store, || {}), ExternRef::new(&mut store, ()));
        let value = |index: u32| match index % 7 {
            0 => Val::I32(-1 - index as i32),
            1 => Val::I64(i64::MIN + i64::from(index)),
            2 => Val::F32(0x7f80_0001 + index),
            3 => Val::F64(0xfff0_0000_0000_0001 + u64::from(index)),
            4 => Val::V128(u128::MAX / 3 + u128::from(index)),
            5 => Val::FuncRef(index.is_multiple_of(2).then_some(func)),
            _ => Val::ExternRef(index.is_multiple_of(2).then_some(reference)),
        };
        let arguments: Vec<Val> = (0..count).map(value).collect();
        let reversed: Vec<Val> = arguments.iter().rev().copied().collect();
        let ty = FuncType::new(arguments.iter().map(Val::ty), reversed.iter().map(Val::ty));
        let reverse = Func::new(&mut store, ty.clone(), |_, params, results| {
            results.copy_from_slice(params);
            results.reverse();
            Ok(())
        });
        let gets: String = (0..count).map(|index| format!("local.get {index} ")).collect();
        let module = compile(&format!(
            r#"(type {ty}) (import "" "" (func $reverse (type 0)))
               (func (export "call") (type 0) {gets} call $reverse)
               (func (export "tail") (type 0) {gets} return_call $reverse)"#
        ));
        let instance = Instance::new(&mut store, &module, &[reverse.into()]).unwrap();
        for func in [reverse, instance.get_func(&store, "call").unwrap(), instance.get_func(&store, "tail").unwrap()] {
            let mut results = vec![Val::I32(0); arguments.len()];
            func.call(&mut store, &arguments, &mut results).unwrap();
            assert_eq!(results, reversed);
        }
    }
}

#[test]
fn typed_calls_reach_past_the_registers() {
    type Ten = (i32, i64, u32, u64, i32, i32, i32, i32, i32, i64);
    let mut store = new_store();
    let swap_ends = |a: i64, b: i64, c: u32, d: u64, e: i32, f: i32, g: i32, h: i32, i: i32, j: i32| -> Ten {
        (j, b, c, d, e, f, g, h, i, a)
    };
    let func = Func::wrap(&mut store, swap_ends).typed(&store).unwrap();
    let results: Ten = func.call(&mut store, (-1i64, 2i64, 3u32, u64::MAX, 5, 6, 7, 8, 9, -10)).unwrap();
    assert_eq!(results, (-10, 2, 3, u64::MAX, 5, 6, 7, 8, 9, -1));
}

#[test]
fn a_negative_i32_reaches_the_guest_zero_extended() {
    let mut linker = Linker::new();
    linker.func_wrap("host", "minus_one", || -1);
    let (mut store, instance) = instantiate_with(
        &linker,
        r#"(import "host" "minus_one" (func $minus_one (result i32)))
           (func (export "extend") (param i32) (result i64 i64)
             (i64.extend_i32_u (local.get 0)) (i64.extend_i32_u (call $minus_one)))"#,
    );
    assert_eq!(call::<i32, (i64, i64)>(&mut store, instance, "extend", -2).unwrap(), (0xffff_fffe, 0xffff_ffff));
}

#[test]
fn host_and_guest_reenter_each_other_and_a_caught_trap_does_not_disturb_them() {
    let mut linker = Linker::new();
    linker.func_wrap("host", "factorial", |mut caller: Caller<'_, u32>, n: i64| {
        *caller.data_mut() += 1;
        let [fail, factorial] = ["fail", "factorial"].map(|name| caller.get_export(name).unwrap().into_func().unwrap());
        assert_eq!(expect_trap(fail.call(&mut caller, &[], &mut [])).code(), TrapCode::Unreachable);
        factorial.typed::<i64, i64>(&caller)?.call(&mut caller, n)
    });
    let module = compile(
        r#"(import "host" "factorial" (func $host (param i64) (result i64)))
           (func (export "fail") unreachable)
           (func (export "factorial") (param i64) (result i64)
             (if (result i64) (i64.eqz (local.get 0))
               (then (i64.const 1))
               (else (i64.mul (local.get 0) (call $host (i64.sub (local.get 0) (i64.const 1)))))))"#,
    );
    let mut store = Store::new(&Engine::default(), 0);
    let instance = linker.instantiate(&mut store, &module).unwrap();
    assert_eq!(call::<i64, i64>(&mut store, instance, "factorial", 20).unwrap(), 2_432_902_008_176_640_000);
    assert_eq!(store.into_data(), 20);
}

#[test]
fn a_host_function_can_run_another_store_and_call_back_from_another_thread() {
    let mut linker = Linker::new();
    linker.func_wrap("host", "nested", |mut caller: Caller<'_, ()>| {
        let (mut other, instance) = instantiate(r#"(memory 0) (func (export "fail") (drop (i32.load (i32.const 0))))"#);
        let trap = expect_trap(call::<(), ()>(&mut other, instance, "fail", ()));
        assert_eq!(trap.code(), TrapCode::MemoryOutOfBounds);
        let seven = caller.get_export("seven").unwrap().into_func().unwrap().typed::<(), i32>(&caller)?;
        std::thread::scope(|scope| scope.spawn(|| seven.call(&mut caller, ())).join().unwrap())
    });
    let (mut store, instance) = instantiate_with(
        &linker,
        r#"(import "host" "nested" (func $nested (result i32)))
           (func (export "seven") (result i32) (i32.const 7))
           (func (export "run") (result i32) (i32.add (call $nested) (i32.const 1)))"#,
    );
    assert_eq!(call::<(), i32>(&mut store, instance, "run", ()).unwrap(), 8);
}

const CALLS_THE_HOST: &str = r#"
    (import "host" "f" (func $f (param i32)))
    (global $returns (export "returns") (mut i32) (i32.const 0))
    (func (export "run") (param i32)
      (call $f (local.get 0))
      (global.set $returns (i32.add (global.get $returns) (i32.const 1))))"#;

#[test]
fn a_host_error_ends_the_guest_and_can_be_downcast() {
    #[derive(Debug, PartialEq, thiserror::Error)]
    #[error("exit {0}")]
    struct Exit(i32);

    let mut linker = Linker::new();
    linker.func_wrap("host", "f", |status: i32| -> Result<()> { Err(Error::host(Exit(status))) });
    let (mut store, instance) = instantiate_with(&linker, CALLS_THE_HOST);
    let error = call::<i32, ()>(&mut store, instance, "run", 3).unwrap_err();
    assert_eq!((error.downcast_ref(), error.to_string()), (Some(&Exit(3)), "exit 3".into()));
    assert_eq!(instance.get_global(&store, "returns").unwrap().get(&store), Val::I32(0));
}

#[test]
fn a_host_panic_crosses_nested_guests_with_its_payload() {
    let mut linker = Linker::new();
    linker.func_wrap("host", "f", |mut caller: Caller<'_, ()>, depth: i32| match depth {
        -1 => Ok(()),
        0 => std::panic::panic_any(42u8),
        _ => caller.get_export("run").unwrap().into_func().unwrap().call(&mut caller, &[(depth - 1).into()], &mut []),
    });
    let (mut store, instance) = instantiate_with(&linker, CALLS_THE_HOST);
    let payload = catch_unwind(AssertUnwindSafe(|| call::<i32, ()>(&mut store, instance, "run", 3))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&42u8));
    call::<i32, ()>(&mut store, instance, "run", -1).unwrap();
    assert_eq!(instance.get_global(&store, "returns").unwrap().get(&store), Val::I32(1));
}

#[test]
fn wrong_types_and_counts_are_errors() {
    let mut store = new_store();
    let ty = FuncType::new([laneway::ValType::I32], [laneway::ValType::FuncRef]);
    let func = Func::new(&mut store, ty, |_, params, results| {
        results[0] = params[0];
        Ok(())
    });
    let mut message = |params: &[Val]| func.call(&mut store, params, &mut [Val::I32(0)]).unwrap_err().to_string();
    assert_eq!(message(&[]), "cannot call (func (param i32) (result funcref)) with 0 arguments and 1 results");
    assert_eq!(message(&[Val::I64(0)]), "type mismatch: expected i32, found i64");
    assert_eq!(message(&[Val::I32(1)]), "type mismatch: expected funcref, found i32");
    assert!(matches!(func.typed::<i32, i64>(&store), Err(Error::Usage(_))));
}

#[test]
fn a_tail_call_into_another_instance_returns_to_the_callers_memory() {
    let (mut store, library) = instantiate(
        r#"(memory 1) (data (i32.const 0) "\01") (func (export "read") (result i32) (i32.load8_u (i32.const 0)))"#,
    );
    let module = compile(
        r#"(import "library" "read" (func $read (result i32)))
           (memory 1) (data (i32.const 0) "\10") (table funcref (elem $hop))
           (func $leave (result i32) (return_call $read))
           (func $hop (result i32) (return_call $leave))
           (func (export "run") (result i32 i32)
             (i32.add (call $hop) (i32.load8_u (i32.const 0)))
             (i32.add (call_indirect (result i32) (i32.const 0)) (i32.load8_u (i32.const 0))))"#,
    );
    let instance = Linker::new().instance(&store, "library", library).instantiate(&mut store, &module).unwrap();
    assert_eq!(call::<(), (i32, i32)>(&mut store, instance, "run", ()).unwrap(), (0x11, 0x11));
}

#[test]
fn host_functions_get_every_mix_of_few_and_many_scalars() {
    use laneway::{Func, FuncType, Val};
    let mut store = new_store();
    for (ints, floats) in (0..9).flat_map(|ints| (0..9).map(move |floats| (ints, floats))) {
        // With signalling NaNs, which no move may quieten.
        let int = |n: i32| if n % 2 == 0 { Val::I32(-n - 1) } else { Val::I64(i64::MIN + i64::from(n)) };
        let float =
            |n: u32| if n.is_multiple_of(2) { Val::F32(0x7f80_0001 + n) } else { Val::F64(0x7ff << 52 | u64::from(n)) };
        let params: Vec<_> = (0..ints).map(int).chain((0..floats).map(float)).collect();
        for result in [int(8), int(9), float(8), float(9)] {
            let (ty, expected) = (FuncType::new(params.iter().map(Val::ty), [result.ty()]), params.clone());
            let func = Func::new(&mut store, ty, move |_, params, results| {
                assert_eq!(params, expected);
                results[0] = result;
                Ok(())
            });
            let mut results = [Val::I32(0)];
            func.call(&mut store, &params, &mut results).unwrap();
            assert_eq!(results, [result]);
        }
    }
}
