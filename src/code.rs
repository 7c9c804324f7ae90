//! The options that choose what machine code is made.

use std::num::NonZeroUsize;

use laneway::{Config, Engine, Result};

// The debug form is part of the cache's keys.
#[derive(clap::Args, Debug)]
pub struct CodeOptions {
    /// The CPU to compile for: native, x86-64, x86-64-v2, x86-64-v3 or x86-64-v4
    #[arg(long, value_name = "T", default_value = "native")]
    target: String,
    /// CPU features to add to the target or take from it
    #[arg(long, value_name = "+X,-Y", allow_hyphen_values = true)]
    features: Option<String>,
    /// Keep vector code at 128 bits
    #[arg(long)]
    no_widen: bool,
}

impl CodeOptions {
    pub fn config(&self) -> Config {
        let mut config = Config::new();
        config.target(&self.target).features(self.features.as_deref().unwrap_or_default()).widen(!self.no_widen);
        config
    }

    pub fn engine(&self, threads: Option<NonZeroUsize>) -> Result<Engine> {
        Engine::new(self.config().threads(threads.map_or(0, NonZeroUsize::get)))
    }

    pub fn engine_for_this_cpu(&self) -> Result<Engine> {
        runnable_engine(&self.config())
    }
}

pub fn runnable_engine(config: &Config) -> Result<Engine> {
    let engine = Engine::new(config)?;
    engine.check_runnable()?;
    Ok(engine)
}
