//! Settings for compiling and running.

use crate::{Error, Result};
use laneway_codegen::Target;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::Arc;
use std::time::Duration;

const MAX_STACK_SIZE: usize = 1 << 30;
const MAX_THREADS: usize = 1024;

/// What an engine allows each guest.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub timeout: Option<Duration>,
    pub memory_bytes: u64,
    pub table_elements: u32,
}

/// Settings for an [`Engine`].
#[derive(Debug, Clone)]
pub struct Config {
    target: String,
    features: String,
    widen: bool,
    threads: usize,
    stack_size: usize,
    limits: Limits,
}

impl Default for Config {
    fn default() -> Self {
        Config {
            target: "native".into(),
            features: String::new(),
            widen: true,
            threads: 0,
            stack_size: 8 << 20,
            limits: Limits { timeout: None, memory_bytes: u64::MAX, table_elements: u32::MAX },
        }
    }
}

impl Config {
    pub fn new() -> Config {
        Config::default()
    }

    /// What to compile for: `native` (the default), or a level such as `x86-64-v2`. It need not be this CPU.
    pub fn target(&mut self, name: &str) -> &mut Config {
        self.target = name.into();
        self
    }

    /// CPU features to add to or remove from the target, such as `+fma,-bmi2`.
    pub fn features(&mut self, list: &str) -> &mut Config {
        self.features = list.into();
        self
    }

    /// Whether vector code may be widened to 256 or 512 bits, which changes no result. On by default.
    pub fn widen(&mut self, enable: bool) -> &mut Config {
        self.widen = enable;
        self
    }

    /// How many threads compile, at most 1024. Zero, the default, uses rayon's pool. The code does not depend on it.
    pub fn threads(&mut self, count: usize) -> &mut Config {
        self.threads = count;
        self
    }

    /// The bytes of stack that guests are sure of: 8 MiB by default, and at most 1 GiB.
    pub fn stack_size(&mut self, bytes: usize) -> &mut Config {
        self.stack_size = bytes;
        self
    }

    /// Ends each call into a guest with [`TrapCode::Timeout`](crate::TrapCode::Timeout) once it has taken this long.
    ///
    /// Compiled code is the same with or without it: a timer sends the thread the signal `SIGRTMIN + 5`. A host
    /// function is never cut short, so one that blocks should heed [`is_out_of_time`](crate::is_out_of_time).
    pub fn timeout(&mut self, time: Duration) -> &mut Config {
        self.limits.timeout = Some(time);
        self
    }

    /// The most bytes in each linear memory. Past that `memory.grow` fails, and a module that needs more is refused.
    pub fn max_memory(&mut self, bytes: u64) -> &mut Config {
        self.limits.memory_bytes = bytes;
        self
    }

    /// As [`Config::max_memory`], for each table. No table has more than 10,000,000 elements.
    pub fn max_table_elements(&mut self, count: u32) -> &mut Config {
        self.limits.table_elements = count;
        self
    }
}

/// Checked settings, and the threads that compile. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Engine {
    target: Target,
    stack_size: usize,
    limits: Limits,
    pool: Option<Arc<ThreadPool>>,
}

impl Engine {
    pub fn new(config: &Config) -> Result<Engine> {
        let target = Target::parse(&config.target).and_then(|target| target.with_features(&config.features));
        let target = target.map_err(|error| Error::Target(error.to_string()))?;
        let target = if config.widen { target } else { target.without_widening() };
        if config.stack_size > MAX_STACK_SIZE {
            return Err(Error::Usage(format!("the stack size cannot exceed {MAX_STACK_SIZE} bytes")));
        }
        let pool = match config.threads {
            0 => None,
            count @ ..=MAX_THREADS => {
                let pool = ThreadPoolBuilder::new().num_threads(count).build();
                Some(Arc::new(pool.map_err(|cause| Error::Resource(format!("cannot start {count} threads: {cause}")))?))
            }
            _ => return Err(Error::Usage(format!("the number of threads cannot exceed {MAX_THREADS}"))),
        };
        Ok(Engine { target, stack_size: config.stack_size, limits: config.limits, pool })
    }

    /// Succeeds if this CPU can run the code that this engine compiles.
    pub fn check_runnable(&self) -> Result<()> {
        check_host(self.target)
    }

    /// Text that names this build of the compiler and its exact target, for the key of a cache of artefacts.
    pub fn fingerprint(&self) -> String {
        format!("{}{}", crate::artefact::fingerprint(), self.target)
    }

    pub(crate) fn target(&self) -> Target {
        self.target
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn stack_size(&self) -> usize {
        self.stack_size
    }

    /// Runs `work` so that its parallel parts use this engine's threads.
    pub(crate) fn in_pool<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}

pub(crate) fn check_host(target: Target) -> Result<()> {
    target.check_host().map_err(|error| Error::Target(error.to_string()))
}

impl Default for Engine {
    /// # Panics
    /// If Laneway cannot compile for this CPU. [`Engine::new`] returns that as an error.
    fn default() -> Self {
        Engine::new(&Config::new()).unwrap_or_else(|error| panic!("{error}"))
    }
}
