//! `laneway compile`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use laneway::Module;

use crate::code::CodeOptions;
use crate::input::{Input, is_named_as_module};
use crate::output::{is_same_file, write_whole};
use crate::terminal;

/// Compile a module to an ELF artefact, which `run` loads without compiling
#[derive(clap::Args)]
pub struct Compile {
    #[command(flatten)]
    code: CodeOptions,
    /// Compile on this many threads [default: one for each CPU]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Say for each vector loop how it was widened, or why not
    #[arg(long)]
    remarks: bool,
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
        if self.remarks {
            Module::remarks(&engine, &wasm)
                .with_context(|| input.to_string())?
                .into_iter()
                .try_for_each(terminal::print)?;
        }
        let module = terminal::with_progress(|report| Module::new_with_progress(&engine, wasm, report));
        let module = module.with_context(|| input.to_string())?;
        write_whole(&self.output, |file| Ok(module.serialize_into(file)?))
    }
}
