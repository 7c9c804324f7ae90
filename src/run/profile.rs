//! `--profile`: tells `perf` of the code, or samples the run and writes the explorer's page when it ends.

use std::path::PathBuf;

use anyhow::{Result, ensure};

#[cfg(feature = "explore")]
pub use sampling::{finish, start};

#[derive(Clone, PartialEq)]
pub enum Profile {
    PerfMap,
    Page(PathBuf),
}

pub fn parse(text: &str) -> Result<Profile> {
    if text == "perfmap" {
        return Ok(Profile::PerfMap);
    }
    ensure!(text.ends_with(".html"), "it is neither `perfmap` nor a name that ends in .html");
    ensure!(cfg!(feature = "explore"), "this build has no explorer");
    Ok(Profile::Page(text.into()))
}

#[cfg(feature = "explore")]
mod sampling {
    use std::path::{Path, PathBuf};
    use std::sync::{Mutex, PoisonError};

    use anyhow::{Context, Result};
    use laneway::Module;
    use laneway_explore::Profiler;

    use crate::{input, output};

    /// Any of a guest's threads may end the run.
    static RUNNING: Mutex<Option<(Profiler, PathBuf)>> = Mutex::new(None);

    pub fn start<'a>(page: &Path, modules: impl Iterator<Item = (&'a Path, &'a Module)>) -> Result<()> {
        let profiler = Profiler::start().context("cannot sample the run")?;
        modules.for_each(|(path, module)| profiler.watch(input::title(path), module));
        *RUNNING.lock().unwrap_or_else(PoisonError::into_inner) = Some((profiler, page.into()));
        Ok(())
    }

    /// Writes the page, if one is due.
    pub fn finish() -> Result<()> {
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        running.take().map_or(Ok(()), |(profiler, page)| output::write_whole(&page, |file| profiler.finish(file)))
    }
}
