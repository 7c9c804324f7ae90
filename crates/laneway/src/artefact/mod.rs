//! Artefacts: compiled modules as ELF files. `docs/artefacts.md` describes the format.

mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::write;

/// The binary module. This section and the checksum are what every release can read: they must never change.
const WASM: &str = ".laneway.wasm";
/// The last bytes of the file are a little-endian CRC-32 of all the others.
const CHECKSUM_BYTES: usize = 4;

const TEXT: &str = ".text";
const RODATA: &str = ".rodata";
/// Text: `fingerprint()`, then the target and a newline.
const INFO: &str = ".laneway.info";
/// The start and end of each function, as little-endian 32-bit offsets into the code.
const FUNCTIONS: &str = ".laneway.functions";
/// The offset and depth of each frame row, likewise.
const FRAMES: &str = ".laneway.frames";

const FORMAT_VERSION: u32 = 1;

/// What an artefact's info must start with for this release to use its code.
fn fingerprint() -> String {
    let (release, abi) = (env!("CARGO_PKG_VERSION"), laneway_wasm::layout::VERSION);
    format!("format {FORMAT_VERSION}\ncompiler laneway {release}\nabi {abi}\ntarget ")
}
