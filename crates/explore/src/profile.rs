//! Samples a process, and makes the page of the module that it has spent most time in.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use laneway::{Module, raw};

use crate::{Page, Request};

/// Where a run was found in one module.
#[derive(Default)]
pub struct Samples {
    /// For each body, the offsets in its machine code, in order.
    offsets: HashMap<usize, Vec<u32>>,
    /// With those of all other code in the process.
    pub(crate) total: usize,
}

impl Samples {
    fn new(module: &Module, addresses: &[usize]) -> Samples {
        let mut offsets = HashMap::<_, Vec<_>>::new();
        for (body, offset) in addresses.iter().filter_map(|&address| raw::function_at(module, address)) {
            offsets.entry(body).or_default().push(offset);
        }
        offsets.values_mut().for_each(|offsets| offsets.sort_unstable());
        Samples { offsets, total: addresses.len() }
    }

    pub(crate) fn of(&self, body: usize) -> &[u32] {
        self.offsets.get(&body).map_or(&[], Vec::as_slice)
    }
}

/// A process can have one. It takes `SIGPROF`.
pub struct Profiler {
    /// Each with its title. They are kept so that no other code comes to have their addresses.
    modules: Mutex<Vec<(String, Module)>>,
}

impl Profiler {
    pub fn start() -> io::Result<Profiler> {
        raw::start_sampling()?;
        Ok(Profiler { modules: Mutex::default() })
    }

    pub fn watch(&self, title: String, module: &Module) {
        self.modules.lock().unwrap_or_else(PoisonError::into_inner).push((title, module.clone()));
    }

    pub fn finish(&self, out: impl Write) -> Result<()> {
        let (addresses, modules) = (raw::stop_sampling(), self.modules.lock().unwrap_or_else(PoisonError::into_inner));
        let sampled = modules.iter().map(|(title, module)| (Samples::new(module, &addresses), title, module));
        let hottest = sampled.max_by_key(|(samples, ..)| samples.offsets.values().map(Vec::len).sum::<usize>());
        let (samples, title, module) = &hottest.context("no module has run on Laneway")?;
        let (wasm, targets) = (raw::wasm(module), &[raw::target(module)]);
        Page::new(Request { title, wasm, targets, patterns: &[], samples, on_progress: &|_, _| {} })?.write(out)
    }
}
