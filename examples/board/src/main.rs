//! Runs a WASI program that was compiled elsewhere: `board ARTEFACT ARGS...`.

use std::{env, fs, process};

use laneway::{Engine, Linker, Module, Store};
use laneway_wasi::{Exit, WasiCtx};

fn run() -> Result<i32, Box<dyn std::error::Error>> {
    let path = env::args_os().nth(1).ok_or("usage: board ARTEFACT ARGS...")?;
    let engine = Engine::default();
    // SAFETY: whoever starts this program trusts the artefact as they would an executable.
    let module = unsafe { Module::deserialize(&engine, fs::read(path)?)? };

    let mut linker = Linker::new();
    laneway_wasi::add_to_linker(&mut linker, |wasi| wasi);
    let mut store = Store::new(&engine, WasiCtx::builder().inherit_stdio().args(env::args_os().skip(1)).build()?);
    let instance = linker.instantiate(&mut store, &module)?;
    match instance.get_typed_func::<(), ()>(&store, "_start")?.call(&mut store, ()) {
        Ok(()) => Ok(0),
        Err(error) => error.downcast_ref().map(|&Exit(status)| status).ok_or(error.into()),
    }
}

fn main() {
    process::exit(run().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        1
    }));
}
