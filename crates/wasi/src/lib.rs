mod abi;
mod calls;
mod context;
mod descriptor;
mod errno;
mod memory;

pub use context::{WasiCtx, WasiCtxBuilder};
