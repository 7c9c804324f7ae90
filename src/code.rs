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
    pub fn engine(&self, threads: Option<NonZeroUsize>) -> Result<Engine> {
        let features = self.features.as_deref().unwrap_or_default();
        Engine::new(
            Config::new()
                .target(&self.target)
                .features(features)
                .widen(!self.no_widen)
                .threads(threads.map_or(0, NonZeroUsize::get)),
        )
    }

    pub fn engine_for_this_cpu(&self) -> Result<Engine> {
        let engine = self.engine(None)?;
        engine.check_runnable()?;
        Ok(engine)
    }
}
