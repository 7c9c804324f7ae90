//! `laneway scalarize`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::{input, output, terminal};

/// Rewrite a module so that it needs no SIMD
#[derive(clap::Args)]
#[command(after_help = "Example:\n  laneway scalarize simd.wasm -o plain.wasm")]
pub struct Scalarize {
    /// A .wasm or .wat file, or - for standard input
    file: PathBuf,
    /// Where to write the module, in the binary format; it may be FILE
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Scalarize {
    pub fn execute(self) -> Result<()> {
        let (input, output) = (input::name(&self.file), self.output.display());
        if self.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wat")) {
            bail!("the output is in the binary format, so it must not be named {output}");
        }
        let wasm = input::read_module(&self.file)?;
        let done = laneway_scalarize::scalarize(&wasm).with_context(|| input.to_string())?;
        output::write_whole(&self.output, |file| Ok(std::io::Write::write_all(file, &done.wasm)?))?;
        done.notices.iter().for_each(|notice| terminal::report(format_args!("note: {notice}")));
        // The module itself may be going to standard output.
        let summary = format!(
            "{} of {} functions changed; {} bytes before, {} after",
            done.functions_changed,
            done.functions,
            wasm.len(),
            done.wasm.len()
        );
        if output::is_standard_output(&self.output) {
            terminal::report(summary);
            return Ok(());
        }
        terminal::print(summary)
    }
}
