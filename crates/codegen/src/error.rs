//! What can go wrong in choosing a target, compiling and linking.

/// An error of the code generator.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An unknown target or feature, or a combination that no back end serves.
    #[error("{0}")]
    Target(String),
    /// The function is not well-formed IR.
    #[error("invalid IR: {0}")]
    InvalidIr(String),
    /// The function is well-formed, but this target cannot compile it.
    #[error("{0}")]
    Unsupported(String),
    /// The input is past a stated limit.
    #[error("{0}")]
    TooLarge(String),
    /// The compiler caught a fault of its own.
    #[error("internal compiler error: {0}")]
    Internal(String),
}
