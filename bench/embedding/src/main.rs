//! Times a call into a guest, a call out to the host and an instantiation, in Laneway and in Wasmtime.
//!
//!     cargo run --release --manifest-path bench/embedding/Cargo.toml -- "$(bench/workloads/get-real)/python.wasm"
//!
//! The engines take turns, and the median turn of each counts. Fails if Laneway takes over 1.25 times as long.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// Does what is timed so many times.
type Work = Box<dyn FnMut(u32)>;

const TURNS: usize = 41;
const MAX_RATIO: f64 = 1.25;

const CALLS: &str = r#"(module
  (import "host" "add" (func $add (param i32 i32) (result i32)))
  (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
  (func (export "call_host") (param $count i32) (result i32) (local $sum i32)
    (loop $again
      (local.set $sum (call $add (local.get $sum) (i32.const 1)))
      (br_if $again (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (local.get $sum)))"#;

/// The same work through either crate: typed calls in, untyped calls in, and typed calls out.
macro_rules! calls {
    ($api:ident, $engine:expr) => {{
        use $api::{Caller, Func, Instance, Module, Store, Val};
        let module = Module::from_binary($engine, &wat::parse_str(CALLS)?)?;
        let fresh = || -> Result<_> {
            let mut store = Store::new($engine, 0);
            let add = Func::wrap(&mut store, |caller: Caller<'_, i32>, a: i32, b: i32| a + b + caller.data());
            let instance = Instance::new(&mut store, &module, &[add.into()])?;
            Ok((store, instance))
        };

        let (mut store, instance) = fresh()?;
        let add = instance.get_typed_func::<(u32, u32), u32>(&mut store, "add")?;
        let typed: Work = Box::new(move |count| {
            assert_eq!((0..count).fold(0, |sum, _| add.call(&mut store, (sum, 1)).unwrap()), count);
        });

        let (mut store, instance) = fresh()?;
        let add = instance.get_func(&mut store, "add").ok_or("no export")?;
        let untyped: Work = Box::new(move |count| {
            let mut sum = [Val::I32(0)];
            (0..count).for_each(|_| add.call(&mut store, &[sum[0], Val::I32(1)], &mut sum).unwrap());
            assert!(matches!(sum, [Val::I32(sum)] if sum as u32 == count));
        });

        let (mut store, instance) = fresh()?;
        let call_host = instance.get_typed_func::<u32, u32>(&mut store, "call_host")?;
        let out: Work = Box::new(move |count| assert_eq!(call_host.call(&mut store, count).unwrap(), count));
        [typed, untyped, out]
    }};
}

/// Each instance has a new store, which is then dropped. The imports are never called.
fn instantiate_in_laneway(engine: laneway::Engine, path: &Path) -> Result<Work> {
    let module = laneway::Module::new(&engine, fs::read(path)?)?;
    let mut linker = laneway::Linker::new();
    for import in module.imports() {
        let laneway::ExternType::Func(ty) = import.ty() else { return Err("only functions can be imported".into()) };
        linker.func_new(import.module(), import.name(), ty.clone(), |_, _, _| unreachable!());
    }
    Ok(Box::new(move |count| {
        for _ in 0..count {
            black_box(linker.instantiate(&mut laneway::Store::new(&engine, ()), &module).unwrap());
        }
    }))
}

/// Through `InstancePre`, which is faster than Wasmtime's linker.
fn instantiate_in_wasmtime(engine: wasmtime::Engine, path: &Path) -> Result<Work> {
    // Cranelift is built without optimisation, so what it makes is kept.
    let wasm = fs::read(path)?;
    let kept = env::current_exe()?.with_file_name(format!("{}.cwasm", wasm.len()));
    if !kept.exists() {
        fs::write(&kept, engine.precompile_module(&wasm)?)?;
    }
    // SAFETY: this program wrote the file.
    let module = unsafe { wasmtime::Module::deserialize(&engine, fs::read(kept)?)? };
    let mut linker = wasmtime::Linker::new(&engine);
    linker.define_unknown_imports_as_traps(&module)?;
    let ready = linker.instantiate_pre(&module)?;
    Ok(Box::new(move |count| {
        for _ in 0..count {
            black_box(ready.instantiate(&mut wasmtime::Store::new(&engine, ())).unwrap());
        }
    }))
}

/// Prints a row of the table, and gives its ratio.
fn compare(name: &str, count: u32, mut engines: [Work; 2]) -> f64 {
    let mut turns = [[0.0; TURNS]; 2];
    for turn in 0..TURNS {
        for (work, times) in engines.iter_mut().zip(&mut turns) {
            let start = Instant::now();
            work(count);
            times[turn] = start.elapsed().as_secs_f64() * 1e9 / f64::from(count);
        }
    }
    let [ours, theirs] = turns.map(|mut times| *times.select_nth_unstable_by(TURNS / 2, f64::total_cmp).1);
    println!("| {name} | {ours:.1} | {theirs:.1} | {:.2} |", ours / theirs);
    ours / theirs
}

fn main() -> Result<()> {
    let path = env::args_os().nth(1).ok_or("name a module to instantiate")?;
    let (ours, theirs) = (laneway::Engine::default(), wasmtime::Engine::default());
    let names = ["Typed call into the guest", "Untyped call into the guest", "Typed call out to the host"];
    let calls = calls!(laneway, &ours).into_iter().zip(calls!(wasmtime, &theirs));
    let instances = [instantiate_in_laneway(ours, path.as_ref())?, instantiate_in_wasmtime(theirs, path.as_ref())?];

    println!("| | Laneway, ns | Wasmtime, ns | Ratio |\n|---|---|---|---|");
    let mut ratios: Vec<_> = calls.zip(names).map(|(pair, name)| compare(name, 500_000, pair.into())).collect();
    ratios.push(compare("New store, instance and drop", 200, instances));
    if ratios.iter().any(|&ratio| ratio > MAX_RATIO) {
        return Err(format!("a ratio is above {MAX_RATIO}").into());
    }
    Ok(())
}
