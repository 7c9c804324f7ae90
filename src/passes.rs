//! The options of `laneway compile` that look inside the compiler.

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use laneway_codegen::ir::Function;
use laneway_codegen::{Compiler, Target};
use laneway_wasm::Translator;
use laneway_wasm::layout::Layout;

#[derive(clap::Args)]
pub struct PassOptions {
    /// Print each function's IR as this pass leaves it
    #[arg(long, value_name = "PASS", hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Compiler::passes()))]
    print_after: Option<String>,
    /// Print the time that each pass takes, on one thread
    #[arg(long)]
    time_passes: bool,
}

impl PassOptions {
    /// Compiles the module by itself, one function after another, and gives `print` what the options ask for.
    pub fn report(
        &self,
        wasm: &[u8],
        target: impl Fn() -> Result<Target>,
        print: impl Fn(String) -> Result<()>,
    ) -> Result<()> {
        if self.print_after.is_none() && !self.time_passes {
            return Ok(());
        }
        let (target, module) = (target()?, laneway_wasm::validate(wasm)?);
        let layout = Layout::new(module.info(), target.pointer_type());
        let (mut translator, mut compiler) =
            (Translator::new(&module, &layout).with_guarantees(target.guarantees), Compiler::new(target, false));
        let steps = ["translate"].into_iter().chain(Compiler::passes());
        let mut times: Vec<_> = steps.map(|name| (name, Duration::ZERO)).collect();
        for body in 0..module.info().bodies.len() {
            let (mut start, mut step, mut text) = (Instant::now(), 0, None);
            let mut observe = |pass: &'static str, func: &Function| {
                times[step].1 += start.elapsed();
                if self.print_after.as_deref() == Some(pass) {
                    text = Some(func.to_string());
                }
                (start, step) = (Instant::now(), step + 1);
            };
            let func = translator.translate(body);
            observe("translate", func);
            compiler.compile_observed(func, &mut observe)?;
            if let Some(text) = text {
                print(format!("; {}\n{text}", module.info().name_of_body(body)))?;
            }
        }
        if self.time_passes { table(&times).try_for_each(print) } else { Ok(()) }
    }
}

fn table(times: &[(&'static str, Duration)]) -> impl Iterator<Item = String> {
    let total: Duration = times.iter().map(|&(_, time)| time).sum();
    times.iter().copied().chain([("total", total)]).map(move |(name, time)| {
        let percent = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
        format!("{name:<20} {:>10.2} ms {percent:>5.1}%", 1e3 * time.as_secs_f64())
    })
}
