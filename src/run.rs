//! `laneway run`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use laneway::{Engine, ExternType, FuncType, Linker, Module, Store, Val};
use laneway_wasi::WasiCtx;

use crate::cache::Cache;
use crate::code::{CodeOptions, runnable_engine};
use crate::input::Input;
use crate::limits::LimitOptions;
use crate::{invoke, terminal};

const COMMAND_ENTRY: &str = "_start";
const REACTOR_ENTRY: &str = "_initialize";
/// How many exported functions an error suggests.
const MAX_SUGGESTIONS: usize = 10;

/// Run a module, or an artefact made by `compile`
#[derive(clap::Args)]
#[command(override_usage = "laneway run [OPTIONS] <FILE> [ARGS]...")]
pub struct Run {
    #[command(flatten)]
    code: CodeOptions,
    /// Let the guest read and write a folder, under the name GUEST if given
    #[arg(long = "dir", value_name = "HOST[::GUEST]")]
    dirs: Vec<String>,
    /// As --dir, but only for reading
    #[arg(long = "read-only-dir", value_name = "HOST[::GUEST]")]
    read_only_dirs: Vec<String>,
    /// Set a variable for the guest; without a value, pass on the host's
    #[arg(long = "env", value_name = "NAME[=VALUE]")]
    variables: Vec<OsString>,
    /// Call this exported function with ARGS, and print its results
    #[arg(long, value_name = "NAME")]
    invoke: Option<String>,
    /// Compile afresh, and keep nothing in the cache
    #[arg(long)]
    no_cache: bool,
    /// A .wasm or .wat file or an artefact; everything after it goes to the guest
    #[arg(value_name = "FILE", required = true, trailing_var_arg = true)]
    file_and_args: Vec<OsString>,
    #[command(flatten)]
    limits: LimitOptions,
}

impl Run {
    pub fn execute(self) -> Result<()> {
        let (path, args) = (Path::new(&self.file_and_args[0]), &self.file_and_args[1..]);
        let mut config = self.code.config();
        self.limits.apply(&mut config);
        let engine = runnable_engine(&config)?;
        // The process ends with the guest, and the kernel frees it all faster than unmapping each part would.
        let store = Box::leak(Box::new(Store::new(&engine, self.wasi(path, args)?)));
        let cache = if self.no_cache { None } else { Cache::open(&engine, &self.code)? };
        let module = match cache {
            Some(cache) => cache.load(path, |bytes| build(&engine, path, Input::of(path, bytes)?))?,
            None => build(&engine, path, Input::read(path)?)?,
        };

        // Everything is checked before any of the guest's code runs.
        let entry = self.entry(&module)?;
        let ty = exported_function(&module, entry)?;
        let params = invoke::parse_arguments(entry, &ty, if self.invoke.is_some() { args } else { &[] })?;

        let mut linker = Linker::new();
        laneway_wasi::add_to_linker(&mut linker, |wasi| wasi);
        let instance = linker.instantiate(store, &module)?;
        if entry != REACTOR_ENTRY && instance.get_func(store, REACTOR_ENTRY).is_some() {
            instance.get_typed_func::<(), ()>(store, REACTOR_ENTRY)?.call(store, ())?;
        }
        let mut results = vec![Val::I32(0); ty.results().len()];
        let function = instance.get_func(store, entry).expect("the module exports it");
        function.call(store, &params, &mut results)?;
        results.into_iter().map(invoke::format_result).try_for_each(terminal::print)
    }

    fn wasi(&self, path: &Path, args: &[OsString]) -> Result<WasiCtx> {
        let program = path.file_name().unwrap_or(path.as_os_str());
        let mut wasi = WasiCtx::builder().inherit_stdio().args([program]).args(args);
        for (dir, may_write) in
            self.dirs.iter().map(|dir| (dir, true)).chain(self.read_only_dirs.iter().map(|dir| (dir, false)))
        {
            let (host, guest) = dir.split_once("::").unwrap_or((dir, dir));
            let granted = if may_write { wasi.dir(host, guest) } else { wasi.read_only_dir(host, guest) };
            wasi = granted.with_context(|| format!("cannot grant the folder {host}"))?;
        }
        for variable in &self.variables {
            let mut parts = variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
            let name = parts.next().unwrap_or_default();
            if let Some(value) = parts.next().map(OsString::from).or_else(|| std::env::var_os(name)) {
                wasi = wasi.env(name, value);
            }
        }
        Ok(wasi.build()?)
    }

    fn entry(&self, module: &Module) -> Result<&str> {
        let customary =
            || [COMMAND_ENTRY, REACTOR_ENTRY].into_iter().find(|name| exported_function(module, name).is_ok());
        self.invoke.as_deref().or_else(customary).with_context(|| {
            format!("the module has no `{COMMAND_ENTRY}`, so name a function with --invoke; {}", suggestions(module))
        })
    }
}

fn build(engine: &Engine, path: &Path, input: Input) -> Result<Module> {
    let module = terminal::with_progress(|report| match input {
        Input::Module(wasm) => Module::new_with_progress(engine, wasm, report),
        // SAFETY: the user has asked to run this native code, under a name that promises no sandbox.
        Input::Artefact(bytes) => unsafe { Module::deserialize_with_progress(engine, bytes, report) },
    });
    module.with_context(|| path.display().to_string())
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
