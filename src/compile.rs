//! `laneway compile`.

use std::fs::{self, File, Permissions};
use std::num::NonZeroUsize;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use laneway::Module;

use crate::code::CodeOptions;
use crate::input::{Input, is_named_as_module};
use crate::terminal;

/// Compile a module to an ELF artefact, which `run` loads without compiling
#[derive(clap::Args)]
pub struct Compile {
    #[command(flatten)]
    code: CodeOptions,
    /// Compile on this many threads [default: one for each CPU]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// A .wasm or .wat file
    file: PathBuf,
    /// Where to write the artefact
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Compile {
    pub fn execute(self) -> Result<()> {
        let (input, output) = (self.file.display(), self.output.display());
        ensure!(!is_same_file(&self.file, &self.output), "the output {output} is the input");
        ensure!(
            !is_named_as_module(&self.output),
            "an artefact is native code, so `run` would refuse one named {output}; choose a name that does not end \
             in .wasm or .wat"
        );
        let engine = self.code.engine(self.threads)?;
        let Input::Module(wasm) = Input::read(&self.file)? else { bail!("{input} holds native code, not a module") };
        let module = terminal::with_progress(|report| Module::new_with_progress(&engine, wasm, report));
        let module = module.with_context(|| input.to_string())?;
        write_whole(&self.output, &module).with_context(|| format!("cannot write {output}"))
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// Replaces the file at `path`, or at the end of a link there, in one step.
fn write_whole(path: &Path, module: &Module) -> Result<()> {
    let path = match fs::metadata(path) {
        // A device or a pipe, such as /dev/null, must not be replaced by a file.
        Ok(existing) if !existing.is_file() => return Ok(module.serialize_into(File::create(path)?)?),
        Ok(_) => fs::canonicalize(path)?,
        Err(_) => std::path::absolute(path)?,
    };
    // The umask narrows these permissions, as for any new file.
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))?;
    module.serialize_into(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}
