//! `laneway explore`: one page that shows what each function became.

use std::path::PathBuf;

use anyhow::{Context, Result};
use laneway_explore::{Page, Request, Samples};

use crate::{code, input, output, terminal};

const EXAMPLES: &str = "\
Examples:
  laneway explore kernel.wasm -o kernel.html
  laneway explore --target x86-64-v3 --target armv7 kernel.wasm -o kernel.html
  laneway explore --function idct --function 1207 large.wasm -o large.html";

/// Write a page that shows wasm, IR and assembly side by side, with each loop's and each shuffle's fate
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Explore {
    /// A CPU to show code for, with any features, as in x86-64-v3,-fma; may be repeated
    #[arg(long = "target", value_name = "T", default_value = "native")]
    targets: Vec<String>,
    /// CPU features to add to every target or take from it
    #[arg(long, value_name = "+X,-Y", allow_hyphen_values = true)]
    features: Option<String>,
    /// Keep vector code at 128 bits
    #[arg(long)]
    no_widen: bool,
    /// Show only the functions whose names contain this, or the one with this index; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// A .wasm or .wat file, or - for standard input
    file: PathBuf,
    /// Where to write the page
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,
}

impl Explore {
    pub fn execute(self) -> Result<()> {
        output::check_differs(&self.file, &self.output)?;
        let target = |name: &String| code::parse_target(name, self.features.as_deref(), !self.no_widen);
        let targets = self.targets.iter().map(target).collect::<Result<Vec<_>>>()?;
        let request = Request {
            title: &input::title(&self.file),
            wasm: &input::read_module(&self.file)?,
            targets: &targets,
            patterns: &self.functions,
            samples: &Samples::default(),
            on_progress: &terminal::advance,
        };
        let page = terminal::with_progress(|| Page::new(request)).with_context(|| input::name(&self.file))?;
        output::write_whole(&self.output, |file| page.write(file))?;
        let (shown, listed) = page.counts();
        if shown < listed {
            terminal::report(format_args!(
                "note: the page has the code of {shown} of {listed} functions; choose others with --function"
            ));
        }
        Ok(())
    }
}
