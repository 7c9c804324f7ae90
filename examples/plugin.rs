//! Hosts a plug-in: it calls back into the host, its output is captured, and its time and memory are limited.

use std::time::Duration;

use laneway::{Caller, Config, Engine, Error, Extern, Linker, Module, Store, TrapCode};
use laneway_wasi::WasiCtx;

const PLUGIN: &str = r#"(module
  (import "host" "register" (func $register (param i32 i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\10\00\00\00\06\00\00\00")
  (data (i32.const 16) "ready\n" "sharpen")
  (func (export "init")
    (call $register (i32.const 22) (i32.const 7))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func $hang (export "hang") (loop $forever (br $forever))))"#;

struct Host {
    wasi: WasiCtx,
    commands: Vec<String>,
}

fn register(mut caller: Caller<'_, Host>, address: u32, length: u32) -> laneway::Result<()> {
    let memory = caller.get_export("memory").and_then(Extern::into_memory).ok_or(Error::host("no memory"))?;
    let (bytes, host) = memory.data_and_store_mut(&mut caller);
    // The plug-in chooses these numbers, so they may be out of bounds.
    let name = bytes.get(address as usize..).and_then(|rest| rest.get(..length as usize));
    host.commands.push(str::from_utf8(name.ok_or(TrapCode::MemoryOutOfBounds)?).map_err(Error::host)?.into());
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::new(Config::new().timeout(Duration::from_secs(1)).max_memory(16 << 20))?;
    let mut linker = Linker::new();
    linker.func_wrap("host", "register", register);
    laneway_wasi::add_to_linker(&mut linker, |host: &mut Host| &mut host.wasi);

    let wasi = WasiCtx::builder().capture_stdout(1 << 20).build()?;
    let mut store = Store::new(&engine, Host { wasi, commands: Vec::new() });
    let plugin = linker.instantiate(&mut store, &Module::new(&engine, PLUGIN)?)?;

    plugin.get_typed_func::<(), ()>(&store, "init")?.call(&mut store, ())?;
    let printed = String::from_utf8(store.data_mut().wasi.take_stdout())?;
    println!("the plug-in registered {:?} and printed {printed:?}", store.data().commands);
    assert!(store.data().commands == ["sharpen"] && printed == "ready\n");

    match plugin.get_typed_func::<(), ()>(&store, "hang")?.call(&mut store, ()) {
        Err(Error::Trap(trap)) if trap.code() == TrapCode::Timeout => println!("it was stopped: {trap}"),
        other => panic!("it should have run out of time: {other:?}"),
    }
    Ok(())
}
