//! Sets `SOURCE_HASH` to a hash of the package's sources, so that code from another build is recognised.
//! The `build.rs` of each crate that shapes machine code is a link to this file.

use std::path::Path;
use std::{fs, io};

/// Not the manifest, which packaging rewrites: a build from a checkout and one from the packages must agree.
const SOURCES: &str = "src";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={SOURCES}");
    println!("cargo::rustc-env=SOURCE_HASH={:032x}", hash_sources(Path::new("."))?);
    Ok(())
}

/// Depends on neither the package's place, the order of folder listings, line endings nor an editor's files.
pub fn hash_sources(package: &Path) -> io::Result<u128> {
    let mut pending = vec![SOURCES.to_string()];
    let mut files = Vec::new();
    while let Some(name) = pending.pop() {
        if package.join(&name).is_file() {
            files.push(name);
            continue;
        }
        for entry in fs::read_dir(package.join(&name))? {
            let child = entry?.file_name().to_string_lossy().into_owned();
            if !child.starts_with(['.', '#']) && !child.ends_with('~') {
                pending.push(format!("{name}/{child}"));
            }
        }
    }
    files.sort();

    // FNV-1a, which unlike the standard hasher is the same in every toolchain. It guards against accidents only.
    let mut hash = 0x6c62272e_07bb0142_62b82175_6295c58d_u128;
    for name in files {
        let contents = fs::read(package.join(&name))?;
        for byte in name.bytes().chain([0]).chain(contents).chain([0]).filter(|&byte| byte != b'\r') {
            hash = (hash ^ u128::from(byte)).wrapping_mul((1 << 88) + 0x13b);
        }
    }
    Ok(hash)
}
