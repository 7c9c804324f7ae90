//! What can go wrong, and what a user should know when nothing did.

use std::fmt;

/// Why a module was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is malformed, or does not validate.
    #[error("the module is not valid: {message} (at offset {offset:#x})")]
    Invalid {
        /// What is wrong.
        message: String,
        /// Where, in the input's bytes.
        offset: u64,
    },
    /// It has something that cannot be rewritten.
    #[error("cannot scalarize {0}")]
    Unsupported(String),
    /// The result would pass a limit.
    #[error("without SIMD, {subject} would have more than {limit} {unit}")]
    TooLarge {
        /// The part of the module.
        subject: String,
        /// The most that is allowed.
        limit: usize,
        /// What the limit counts.
        unit: &'static str,
    },
}

impl Error {
    pub(crate) fn invalid(error: wasmparser::Error) -> Error {
        Error::Invalid { message: error.message().into(), offset: error.offset() }
    }
}

/// A greatest number, and what it counts.
#[derive(Clone, Copy)]
pub(crate) struct Limit(usize, &'static str);

impl Limit {
    // Those of the WebAssembly JavaScript interface, which other engines have taken over.
    pub const PARAMETERS: Limit = Limit(1000, "parameters, which engines refuse");
    pub const LOCALS: Limit = Limit(50_000, "locals, which engines refuse");
    pub const BODY_BYTES: Limit = Limit(7_654_321, "bytes of code, which engines refuse");
    pub const TYPES: Limit = Limit(1_000_000, "types, which engines refuse");
    pub const GLOBALS: Limit = Limit(1_000_000, "globals, which engines refuse");
    // Our own, which bound time and memory.
    pub const STEPS: Limit = Limit(10_000_000, "branches, counted once for each vector that crosses them");
    pub const WEIGHT: Limit = Limit(2_000_000, "vector operations and operands");

    pub fn check(self, count: usize) -> Result<(), Limit> {
        if count <= self.0 { Ok(()) } else { Err(self) }
    }

    pub fn error(self, subject: String) -> Error {
        Error::TooLarge { subject, limit: self.0, unit: self.1 }
    }
}

/// A change that can be seen from outside the module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// An import or an export had a `v128` in its type.
    Interface { subject: String, change: String },
    /// A custom section described code that has changed.
    SectionDropped { name: String },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Notice::Interface { subject, change } => write!(f, "{subject} {change}"),
            Notice::SectionDropped { name } => write!(f, "dropped the section {name:?}, which described the old code"),
        }
    }
}
