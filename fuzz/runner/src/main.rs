//! Runs the artefacts that arrive on standard input, and writes their outcomes to standard output.

use std::io::{self, BufRead, BufWriter, Write};

use anyhow::Result;
use borsh::{BorshDeserialize, BorshSerialize};
use laneway::{Engine, Module};
use laneway_fuzz_runner::outcome::Outcome;
use laneway_fuzz_runner::{Reply, Request, TARGETS, compiled, is_runnable};

fn run(engine: &Engine, (seed, artefact): Request) -> Result<Outcome> {
    // SAFETY: the artefact comes from the fuzzer that started this process.
    let module = unsafe { Module::deserialize(engine, artefact) }?;
    compiled::run(engine, &module, seed)
}

fn main() -> Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), BufWriter::new(io::stdout().lock()));
    // To the fuzzer, "native" is another CPU.
    let targets: Vec<&str> =
        TARGETS.into_iter().filter(|name| !name.starts_with("native") && is_runnable(name)).collect();
    targets.serialize(&mut output)?;
    output.flush()?;
    let engine = Engine::default();
    while !input.fill_buf()?.is_empty() {
        let reply: Reply = run(&engine, Request::deserialize_reader(&mut input)?).map_err(|error| format!("{error:#}"));
        reply.serialize(&mut output)?;
        output.flush()?;
    }
    Ok(())
}
