//! `laneway run`.

mod grants;
pub mod invoke;
mod limits;
mod load;
pub mod profile;
mod threads;
mod wasmtime;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use laneway::{Error, ExternType, FuncType, Instance, Linker, Module, Store, Val};
use laneway_wasi::WasiCtx;

use self::profile::Profile;
use crate::code::{CodeOptions, Compilation, runnable_engine};
use crate::{cache, link, terminal};

const COMMAND_ENTRY: &str = "_start";
const REACTOR_ENTRY: &str = "_initialize";
/// How many exported functions an error suggests.
const MAX_SUGGESTIONS: usize = 10;

const EXAMPLES: &str = "\
Examples:
  laneway run --dir . --env LANG program.wasm input.txt
  laneway run --timeout 2s --max-memory 64MiB untrusted.wasm
  laneway run --invoke scale kernel.wat f32x4:1,2,3,4 0.5
  laneway run --profile hot.html program.wasm
  perf record laneway run --profile perfmap program.wasm
  CARGO_TARGET_WASM32_WASIP1_RUNNER='laneway run --dir .' cargo test --target wasm32-wasip1";

/// Run a module, or an artefact made by `compile`
#[derive(clap::Args)]
#[command(override_usage = "laneway run [OPTIONS] <FILE> [ARGS]...", after_help = EXAMPLES)]
pub struct Run {
    /// A .wasm or .wat file, an .elf artefact, or - for standard input; everything after it goes to the guest
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::FilePath)]
    file_and_args: Vec<OsString>,
    /// Call this exported function with ARGS, and print its results
    #[arg(long, value_name = "NAME")]
    invoke: Option<String>,
    /// Print vector results as these lanes [default: as the first vector argument is written]
    #[arg(long, value_name = "SHAPE", requires = "invoke", value_parser = invoke::SHAPES)]
    lanes: Option<String>,
    /// Instantiate another module first, and offer its exports under NAME
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_preload)]
    preload: Vec<(String, PathBuf)>,
    /// Accept an artefact, which is native code, from standard input or under a name that does not end in .elf
    #[arg(long)]
    allow_precompiled: bool,
    /// Sample the run, and write a page with its hottest code; or with `perfmap`, describe the code to perf
    #[arg(long, value_name = "OUT.html", value_parser = profile::parse)]
    profile: Option<Profile>,
    /// When to compile a function [default: lazy for a large module, unless there is a timeout or a profile]
    #[arg(long, value_name = "WHEN")]
    compile: Option<Compilation>,
    /// Compile afresh, and keep nothing in the cache
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten)]
    grants: grants::Grants,
    #[command(flatten)]
    limits: limits::LimitOptions,
    #[command(flatten)]
    groups: wasmtime::Groups,
}

fn parse_preload(text: &str) -> Result<(String, PathBuf)> {
    text.split_once('=').map(|(name, path)| (name.into(), path.into())).context("it has no =")
}

impl Run {
    pub fn execute(mut self) -> Result<()> {
        let (path, args) = (Path::new(&self.file_and_args[0]), &self.file_and_args[1..]);
        let mut config = self.code.config()?;
        let switches = self.groups.apply(&mut config)?;
        let fuel = self.limits.fuel.or(switches.fuel);
        for (feature, is_wanted) in [("fuel", fuel.is_some()), ("deterministic", switches.is_deterministic)] {
            if is_wanted {
                self.code.add_feature(feature, &mut config);
            }
        }
        self.limits.apply(config.perf_map(self.profile == Some(Profile::PerfMap)));
        let engine = runnable_engine(&config)?;
        // The process ends with the guest, and the kernel frees it all faster than unmapping each part would.
        let store = Box::leak(Box::new(Store::new(&engine, self.grants.context(path, args, switches.inherit_env)?)));
        let cache = if self.no_cache || switches.no_cache { None } else { cache::open(&engine)? };
        let timeout = self.limits.timeout.or(switches.timeout);
        // A timeout is not to cover compiling, and a profiler needs the whole code to walk its stack.
        let compilation = self.compile.or((timeout.is_some() || self.profile.is_some()).then_some(Compilation::Eager));
        let (code, cache, allow_native) = (&self.code, cache.map(Arc::new), self.allow_precompiled);
        let loader = load::Loader { config: &config, engine: &engine, code, cache, compilation, allow_native };
        let module = loader.load(path)?;
        let preloads = self.preload.iter().map(|(_, path)| loader.load(path)).collect::<Result<Vec<_>>>()?;

        // Everything is checked before any of the guest's code runs.
        let entry = self.entry(&module)?;
        let words = if self.invoke.is_some() { args } else { &[] };
        let (mut params, mut results) = (Vec::new(), Vec::new());
        if let Some(entry) = entry {
            let ty = exported_function(&module, entry)?;
            params = invoke::parse_arguments(entry, &ty, words)?;
            results.resize(ty.results().len(), Val::I32(0));
        }

        // Later definitions replace earlier ones.
        let mut linker = Linker::new();
        if switches.unknown_imports_trap || switches.unknown_imports_default {
            define_stand_ins(&mut linker, &module, switches.unknown_imports_trap);
        }
        laneway_wasi::add_to_linker(&mut linker, |wasi| wasi);
        #[cfg(feature = "explore")]
        if let Some(Profile::Page(page)) = &self.profile {
            let paths = self.preload.iter().map(|(_, path)| path.as_path()).chain([path]);
            profile::start(page, paths.zip(preloads.iter().chain([&module])))?;
        }
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        store.set_deadline(deadline);
        store.set_fuel(fuel.unwrap_or(u64::MAX));
        let has_threads = threads::are_used_by(&module);
        ensure!(!has_threads || preloads.is_empty(), "a module that starts threads cannot be run with --preload");
        for module in preloads.iter().chain([&module]) {
            threads::define_memories(&mut linker, &engine, module)?;
        }
        for ((name, _), preload) in self.preload.iter().zip(&preloads) {
            let instance = linker.instantiate(store, preload)?;
            initialise(store, instance)?;
            link::offer(&mut linker, store, name, instance);
        }
        let linker = if has_threads { threads::define_spawn(linker, &module, deadline)? } else { Arc::new(linker) };
        let instance = linker.instantiate(store, &module)?;
        let Some(entry) = entry else { return Ok(()) };
        if entry != REACTOR_ENTRY {
            initialise(store, instance)?;
        }
        let function = instance.get_func(store, entry).expect("the module exports it");
        function.call(store, &params, &mut results)?;
        let shape = self.lanes.as_deref().or_else(|| words.iter().find_map(|word| invoke::shape_of(word.to_str()?)));
        results.into_iter().map(|result| invoke::format_result(result, shape)).try_for_each(terminal::print)
    }

    /// The export to call. `None` if the start function is all there is to run.
    fn entry(&self, module: &Module) -> Result<Option<&str>> {
        let customary =
            || [COMMAND_ENTRY, REACTOR_ENTRY].into_iter().find(|name| exported_function(module, name).is_ok());
        let entry = self.invoke.as_deref().or_else(customary);
        if entry.is_none() && !module.has_start_function() {
            bail!("the module has no `{COMMAND_ENTRY}`, so name a function with --invoke; {}", suggestions(module));
        }
        Ok(entry)
    }
}

/// Defines every function that `module` imports as one that traps, or else returns zeros.
fn define_stand_ins(linker: &mut Linker<WasiCtx>, module: &Module, traps: bool) {
    for import in module.imports() {
        let ExternType::Func(ty) = import.ty() else { continue };
        let name = format!("{}::{}", import.module(), import.name());
        linker.func_new(import.module(), import.name(), ty.clone(), move |_, _, _| match traps {
            true => Err(Error::host(format!("the guest called the unknown import `{name}`"))),
            false => Ok(()),
        });
    }
}

fn initialise(store: &mut Store<WasiCtx>, instance: Instance) -> laneway::Result<()> {
    instance.get_func(store, REACTOR_ENTRY).map_or(Ok(()), |entry| entry.typed::<(), ()>(store)?.call(store, ()))
}

fn exported_function(module: &Module, name: &str) -> Result<FuncType> {
    match module.get_export(name) {
        Some(ExternType::Func(ty)) => Ok(ty),
        _ => bail!("the module exports no function `{name}`; {}", suggestions(module)),
    }
}

fn suggestions(module: &Module) -> String {
    let functions = module.exports().filter(|export| matches!(export.ty(), ExternType::Func(_)));
    let names: Vec<_> = functions.map(|export| export.name()).collect();
    match names.len() {
        0 => "it exports none".into(),
        1..=MAX_SUGGESTIONS => format!("it exports {}", names.join(", ")),
        count => format!("it exports {} and {} more", names[..MAX_SUGGESTIONS].join(", "), count - MAX_SUGGESTIONS),
    }
}
