//! Why a module is refused.

/// Why a module is refused.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The module is malformed, does not validate, or exceeds a limit.
    #[error("{message} (at offset {offset:#x})")]
    Invalid { message: String, offset: u64 },
    /// The module needs the named proposal.
    #[error("the module needs {feature}, which Laneway does not support")]
    Unsupported { feature: String },
}

impl Error {
    pub(crate) fn unsupported(feature: &str) -> Self {
        Error::Unsupported { feature: feature.into() }
    }
}

impl From<wasmparser::Error> for Error {
    fn from(error: wasmparser::Error) -> Self {
        Error::Invalid { message: error.message().into(), offset: error.offset() }
    }
}
