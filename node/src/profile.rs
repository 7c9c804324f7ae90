//! `LANEWAY_PROFILE`: samples the process from its first module on, for the explorer's page.

use laneway::Module;
use laneway_explore::Profiler;
use napi_derive::napi;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::failure;

/// With the page's path, which a later change of the working folder does not move.
static PROFILER: LazyLock<Option<io::Result<(Profiler, PathBuf)>>> = LazyLock::new(|| {
    let page = std::env::var_os("LANEWAY_PROFILE").filter(|page| !page.is_empty())?;
    Some(std::path::absolute(page).and_then(|page| Ok((Profiler::start()?, page))))
});

pub fn watch(module: &Module, bytes: usize) {
    if let Some(Ok((profiler, _))) = &*PROFILER {
        profiler.watch(format!("A module of {bytes} bytes"), module);
    }
}

/// Writes the page, if one has been asked for and this process has had a module.
#[napi]
pub fn finish_profile() -> napi::Result<()> {
    let Some(Some(started)) = LazyLock::get(&PROFILER) else { return Ok(()) };
    let ((profiler, path), mut page) = (started.as_ref().map_err(failure)?, Vec::new());
    profiler.finish(&mut page).map_err(failure)?;
    fs::write(path, page).map_err(|cause| failure(format_args!("cannot write {}: {cause}", path.display())))
}
