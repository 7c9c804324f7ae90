//! Laneway's code generator: SSA IR in, machine code out. It knows no WebAssembly and no operating system.
//!
//! Build a function with [`ir::Builder`], compile it with a [`Compiler`] for a [`Target`], and [`link`] the results
//! into an [`Image`]. [`abi`] says how to call what is in it.

#![forbid(unsafe_code)]

#[macro_use]
mod entity;

pub mod abi;
mod back_end;
mod compiler;
mod error;
#[warn(missing_docs)]
pub mod explain;
mod heap;
pub mod ir;
mod lanes;
mod legalise;
mod link;
mod machine;
mod opt;
mod pipeline;
mod regalloc;
mod remark;
mod shuffle;
mod sites;
mod target;
mod vectorise;
mod widen;

pub use compiler::Compiler;
pub use error::Error;
use ir::analysis::cfg;
pub use lanes::{LaneOptions, Scalarizer};
pub use link::{CodeSpace, IncrementalLinker, Stub};
pub use link::{CompiledFunction, FrameRow, Handler, Image, SAVED_CONTEXT_WORDS, SavedRegisters, link};
pub use remark::Remark;
pub use shuffle::explain_shuffle;
pub use sites::Sites;
pub use target::{Arch, Guarantees, RelaxedChoices, Target};

/// A hash of this crate's sources: code compiled under another must not be run.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");
