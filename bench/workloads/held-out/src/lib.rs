//! The harness and the inputs of `apps`, without its libraries.

#[path = "../../apps/src/harness.rs"]
mod harness;
#[path = "../../apps/src/input.rs"]
pub mod input;

pub use harness::run;
