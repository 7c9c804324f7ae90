//! The harness and the inputs of `apps`, without its libraries.

#[path = "../../common/harness.rs"]
mod harness;
#[path = "../../apps/src/input.rs"]
pub mod input;
#[path = "../../common/random.rs"]
mod random;

pub use harness::run;
