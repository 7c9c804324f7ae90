//! The ways to run a module.

mod compiled;
mod interpreted;
mod reference;

use anyhow::Result;
use laneway::{Config, Engine, Module};

pub use self::interpreted::translate;
pub use self::reference::run as reference;
use crate::Case;
use crate::outcome::Outcome;

/// Each is tried if this CPU can run it. Widening is on unless the target says otherwise.
const TARGETS: [&str; 11] = [
    "native",
    "native,-simd",
    "native,+prefer-128",
    "x86-64",
    "x86-64-v2",
    "x86-64-v3",
    "x86-64-v4",
    "x86-64-v4,+prefer-256",
    "armv7",
    "armv7-d16",
    "aarch64",
];

enum Way {
    Compiled(Engine),
    /// For a target that this CPU cannot run. The checkers still do.
    Foreign(Engine),
    /// Through `laneway scalarize`, and then wasmi.
    Scalarized,
    Interpreted,
}

pub struct Subject {
    pub name: &'static str,
    way: Way,
}

impl Subject {
    pub fn all(foreign: bool) -> Vec<Subject> {
        let compiled = |name: &'static str| {
            let engine = Engine::new(Config::new().target(name)).ok()?;
            let way = if foreign { Way::Foreign } else { Way::Compiled };
            (engine.check_runnable().is_err() == foreign).then(|| Subject { name, way: way(engine) })
        };
        let others = [("scalarized", Way::Scalarized), ("interpreted", Way::Interpreted)];
        let others = others.into_iter().filter(|_| !foreign).map(|(name, way)| Subject { name, way });
        TARGETS.into_iter().filter_map(compiled).chain(others).collect()
    }

    pub fn can_run(&self, case: &Case) -> bool {
        case.is_dense || !matches!(self.way, Way::Interpreted)
    }

    /// `None` if the outcome cannot be compared.
    pub fn run(&self, case: &Case) -> Result<Option<Outcome>> {
        match &self.way {
            Way::Compiled(engine) => compiled::run(engine, case).map(Some),
            Way::Foreign(engine) => Ok(Module::from_binary(engine, &case.wasm).map(|_| None)?),
            Way::Interpreted => interpreted::run(case).map(Some),
            Way::Scalarized => {
                let scalarized = laneway_scalarize::scalarize(&case.wasm)?;
                let outcome = reference(&Case { wasm: scalarized.wasm, ..*case })?;
                // A notice tells of an export whose type has changed.
                Ok(scalarized.notices.is_empty().then_some(outcome))
            }
        }
    }
}
