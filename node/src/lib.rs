//! The native half of the npm package. `docs/architecture.md` has the design, and `lib/types.d.ts` the interface as
//! JavaScript sees it. The scripts beside that are the only callers, and are trusted with addresses.

mod failure;
mod group;
mod hook;
mod items;
mod memory;
mod modules;
mod profile;
mod scratch;
mod shell;
mod stack;
mod state;
mod threads;

use napi::bindgen_prelude::Buffer;
use napi_derive::napi;

fn failure(cause: impl std::fmt::Display) -> napi::Error {
    napi::Error::from_reason(cause.to_string())
}

/// The binary form of a module in the text format.
#[napi]
pub fn assemble(text: String) -> napi::Result<Buffer> {
    Ok(laneway_wasm::text_to_binary(&text, None).map_err(failure)?.into())
}
