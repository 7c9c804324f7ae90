//! Imports, what instances share, and handles in the wrong store.

use super::*;
use laneway::{Caller, ExternRef, Func, Global, GlobalType, Memory, MemoryType, Mutability, RefType, Table, TableType};
use laneway::{TrapCode, Val, ValType};

#[test]
fn a_link_error_names_the_import_and_the_types() {
    let mut store = new_store();
    let mut linker = Linker::new();
    linker.func_wrap("env", "f", |_: i64| {});
    linker.define("env", "memory", Memory::new(&mut store, MemoryType::new(1, None)).unwrap());
    let mut message = |import| match linker.instantiate(&mut store, &compile(import)) {
        Err(Error::Link(error)) => error.to_string(),
        other => panic!("{other:?}"),
    };
    assert_eq!(
        message(r#"(import "env" "g\n" (global (mut f32)))"#),
        "unknown import `env::g\\n`: expected (global (mut f32))"
    );
    assert_eq!(
        message(r#"(import "env" "f" (func (param i32) (result i32)))"#),
        "incompatible import type for `env::f`: expected (func (param i32) (result i32)), found (func (param i64))"
    );
    assert_eq!(
        message(r#"(import "env" "memory" (memory 1 2))"#),
        "incompatible import type for `env::memory`: expected (memory 1 2), found (memory 1)"
    );
}

#[test]
fn a_host_function_sees_the_instance_that_imported_it() {
    let mut store = new_store();
    let id = Func::wrap(&mut store, |caller: Caller<'_, ()>| {
        let global = caller.get_export("id").and_then(|export| export.into_global());
        if let Some(Val::I32(id)) = global.map(|global| global.get(&caller)) { id } else { -1 }
    });
    assert_eq!(id.typed::<(), i32>(&store).unwrap().call(&mut store, ()).unwrap(), -1);
    let mut import = id;
    for number in 1..=2 {
        let module = compile(&format!(
            r#"(func $id (export "again") (import "" "") (result i32)) (global (export "id") i32 (i32.const {number}))
               (func (export "run") (result i32) (call $id))"#
        ));
        let instance = Instance::new(&mut store, &module, &[import.into()]).unwrap();
        assert_eq!(call::<(), i32>(&mut store, instance, "run", ()).unwrap(), number);
        import = instance.get_func(&store, "again").unwrap();
    }
}

#[test]
fn host_and_guest_see_each_others_changes() {
    let mut store = new_store();
    let global = Global::new(&mut store, GlobalType::new(ValType::V128, Mutability::Var), Val::V128(1)).unwrap();
    let table = Table::new(&mut store, TableType::new(RefType::ExternRef, 0, None), Val::ExternRef(None)).unwrap();
    let module = compile(
        r#"(import "" "" (global $g (mut v128))) (import "" "" (table 0 externref))
           (func (export "run") (param i32) (result externref)
             (global.set $g (v128.not (global.get $g))) (table.get (local.get 0)))"#,
    );
    let instance = Instance::new(&mut store, &module, &[global.into(), table.into()]).unwrap();
    let greeting = ExternRef::new(&mut store, "hello");
    assert_eq!(table.grow(&mut store, 10_000, Val::ExternRef(Some(greeting))).unwrap(), 0);
    global.set(&mut store, Val::V128(5)).unwrap();
    let found: Option<ExternRef> = call(&mut store, instance, "run", 9_999).unwrap();
    assert_eq!(found.unwrap().data(&store).downcast_ref(), Some(&"hello"));
    assert_eq!(global.get(&store), Val::V128(!5));
    assert!(matches!(table.grow(&mut store, 10_000_000, Val::ExternRef(None)), Err(Error::Resource(_))));
}

#[test]
fn segments_before_a_failed_one_keep_their_effect() {
    let mut store = new_store();
    let table = Table::new(&mut store, TableType::new(RefType::FuncRef, 1, None), Val::FuncRef(None)).unwrap();
    let memory = Memory::new(&mut store, MemoryType::new(1, None)).unwrap();
    let module = compile(
        r#"(import "" "" (table 1 funcref)) (import "" "" (memory 1))
           (func $first (result i32) (i32.load8_u (i32.const 0))) (elem (i32.const 0) $first)
           (data (i32.const 0) "\2a") (data (i32.const 65535) "ab") (data (i32.const 0) "\00")"#,
    );
    let trap = expect_trap(Instance::new(&mut store, &module, &[table.into(), memory.into()]));
    drop(module);
    assert_eq!((trap.code(), memory.data(&store)[65535]), (TrapCode::MemoryOutOfBounds, 0));
    let Some(Val::FuncRef(Some(first))) = table.get(&store, 0) else { panic!("the element was not written") };
    assert_eq!(first.typed::<(), i32>(&store).unwrap().call(&mut store, ()).unwrap(), 42);
}

#[test]
fn a_handle_from_another_store_is_an_error() {
    let (mut store, mut other) = (new_store(), new_store());
    let own = Func::wrap(&mut store, |_: Option<Func>| {});
    let foreign = Func::wrap(&mut other, || {});
    let typed = foreign.typed::<(), ()>(&other).unwrap();
    let memory = Memory::new(&mut other, MemoryType::new(0, None)).unwrap();
    drop(other);
    let outcomes = [
        foreign.call(&mut store, &[], &mut []),
        typed.call(&mut store, ()),
        own.call(&mut store, &[Val::FuncRef(Some(foreign))], &mut []),
        memory.grow(&mut store, 1).map(drop),
        Instance::new(&mut store, &compile(r#"(import "" "" (func))"#), &[foreign.into()]).map(drop),
    ];
    for outcome in outcomes {
        assert!(matches!(&outcome, Err(Error::Usage(message)) if message.contains("does not belong")), "{outcome:?}");
    }
}

#[test]
#[should_panic(expected = "a store that it does not belong to")]
fn a_handle_from_another_store_panics_where_there_is_no_result() {
    let memory = Memory::new(&mut new_store(), MemoryType::new(1, None)).unwrap();
    memory.data(&new_store());
}

#[test]
fn an_instance_inherits_nothing_from_a_dropped_one() {
    let module = compile(
        r#"(import "" "get" (func $get (result i32))) (global $count (mut i32) (i32.const 0))
           (table funcref (elem $get $count))
           (func $count (result i32) (global.set $count (i32.add (global.get $count) (i32.const 1))) (global.get $count))
           (func (export "call") (param i32) (result i32) (call_indirect (result i32) (local.get 0)))"#,
    );
    for round in 10..13 {
        let mut store = new_store();
        let get = laneway::Func::wrap(&mut store, move || round);
        let [first, second] = [(); 2].map(|()| Instance::new(&mut store, &module, &[get.into()]).unwrap());
        for (instance, entry, result) in [(first, 0, round), (first, 1, 1), (first, 1, 2), (second, 1, 1)] {
            assert_eq!(call::<i32, i32>(&mut store, instance, "call", entry).unwrap(), result);
        }
    }
}
