//! Limits of time and size.

use std::time::Duration;

use laneway::{Caller, Config, TrapCode};

use super::*;

fn limited(config: &Config, linker: &Linker<()>, text: &str) -> Result<(Store<()>, Instance)> {
    let engine = Engine::new(config)?;
    let mut store = Store::new(&engine, ());
    let instance = linker.instantiate(&mut store, &Module::new(&engine, text)?)?;
    Ok((store, instance))
}

#[test]
fn a_timeout_ends_every_kind_of_endless_call_and_leaves_the_store_usable() {
    let module = r#"(module
      (import "" "nothing" (func $nothing)) (import "" "wait" (func $wait)) (import "" "back" (func $back))
      (memory 200) (table 1000000 funcref)
      (func (export "spin") (loop br 0))
      (func $tail (export "tail") (return_call $tail))
      (func (export "copy") (loop (memory.copy (i32.const 1) (i32.const 0) (i32.const 13000000)) (br 0)))
      (func (export "fill") (loop (memory.fill (i32.const 1) (i32.const 0) (i32.const 13000000)) (br 0)))
      (func (export "table") (loop (table.fill (i32.const 0) (ref.null func) (i32.const 1000000)) (br 0)))
      (func (export "host") (loop (call $nothing) (br 0)))
      (func (export "wait") (call $wait))
      (func (export "back") (loop (call $back) (br 0)))
      (func (export "quick") (result i32) (call $nothing) (i32.const 7)))"#;
    let mut linker = Linker::new();
    linker.func_wrap("", "nothing", || {});
    linker.func_wrap("", "wait", || while !laneway::is_out_of_time() {});
    linker.func_wrap("", "back", |mut caller: Caller<'_, ()>| {
        let spin = caller.get_export("spin").unwrap().into_func().unwrap();
        assert_eq!(expect_trap(spin.call(&mut caller, &[], &mut [])).code(), TrapCode::Timeout);
    });
    let (mut store, instance) = limited(Config::new().timeout(Duration::from_millis(200)), &linker, module).unwrap();
    for name in ["spin", "tail", "copy", "fill", "table", "host", "wait", "back"] {
        assert_eq!(expect_trap(call::<(), ()>(&mut store, instance, name, ())).code(), TrapCode::Timeout, "{name}");
        assert!(!laneway::is_out_of_time());
        assert_eq!(call::<(), i32>(&mut store, instance, "quick", ()).unwrap(), 7);
    }
}

#[test]
fn tables_and_memories_stop_at_their_limits() {
    let module = r#"(module (memory 1) (table 5 funcref)
      (func (export "memory") (param i32) (result i32) (memory.grow (local.get 0)))
      (func (export "table") (param i32) (result i32) (table.grow (ref.null func) (local.get 0))))"#;
    let (mut store, instance) =
        limited(Config::new().max_memory(3 << 16).max_table_elements(8), &Linker::new(), module).unwrap();
    for (name, added, result) in [("memory", 3, -1), ("memory", 2, 1), ("table", 4, -1), ("table", 3, 5)] {
        assert_eq!(call::<i32, i32>(&mut store, instance, name, added).unwrap(), result, "{name}");
    }
    for config in [Config::new().max_memory(65535), Config::new().max_table_elements(4)] {
        assert!(matches!(limited(config, &Linker::new(), module), Err(Error::Resource(_))));
    }
}
