//! Reads a file, and tells modules, artefacts and other things apart.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use laneway::Module;

const WASM_MAGIC: &[u8] = b"\0asm";

pub enum Input {
    /// A module in the binary format, not yet validated.
    Module(Vec<u8>),
    Artefact(Vec<u8>),
}

impl Input {
    pub fn read(path: &Path) -> Result<Self> {
        Self::of(path, read(path)?)
    }

    pub fn of(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        check_name(path, &bytes)?;
        let name = path.display();
        if bytes.starts_with(WASM_MAGIC) || WASM_MAGIC.starts_with(&bytes) {
            return Ok(Self::Module(bytes));
        }
        if Module::is_artefact(&bytes) {
            return Ok(Self::Artefact(bytes));
        }
        let text = without_byte_order_mark(&bytes);
        if !has_suffix(path, ".wat") && !wat::Detect::from_bytes(text).is_wasm() {
            bail!("{name} is not a WebAssembly module, in the binary or the text format");
        }
        let wasm = wat::Parser::new().parse_bytes(Some(path), text);
        Ok(Self::Module(wasm.with_context(|| format!("cannot parse {name}"))?.into_owned()))
    }
}

/// Refuses an artefact that poses as a module.
pub fn check_name(path: &Path, bytes: &[u8]) -> Result<()> {
    ensure!(
        !(Module::is_artefact(bytes) && is_named_as_module(path)),
        "{} is named like a module but holds native code, which would run outside the sandbox; \
         if it is an artefact that you trust, give it another name",
        path.display()
    );
    Ok(())
}

pub fn open(path: &Path) -> Result<File> {
    File::open(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The bytes of a file that is not empty.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_opened(path, &open(path)?)
}

pub fn read_opened(path: &Path, mut file: &File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!bytes.is_empty(), "{} is empty", path.display());
    Ok(bytes)
}

pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Whoever runs a file of such a name expects the sandbox.
pub fn is_named_as_module(path: &Path) -> bool {
    has_suffix(path, ".wasm") || has_suffix(path, ".wat")
}

fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.as_os_str().as_bytes().to_ascii_lowercase().ends_with(suffix.as_bytes())
}
