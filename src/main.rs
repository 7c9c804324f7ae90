//! The `laneway` command.

mod cache;
mod code;
mod compile;
mod input;
mod invoke;
mod limits;
mod output;
mod run;
mod scalarize;
mod shuffle;
mod terminal;
mod wast;

use std::process::ExitCode;

use clap::Parser;
use laneway_wasi::Exit;

/// What a shell reports for a process that aborted, and what Wasmtime gives for a trap.
const TRAP_STATUS: u8 = 134;

/// An optimising WebAssembly compiler and runtime, built around SIMD
#[derive(Parser)]
#[command(name = "laneway", version)]
enum Command {
    Run(run::Run),
    Compile(compile::Compile),
    Wast(wast::Wast),
    Scalarize(scalarize::Scalarize),
    Shuffle(shuffle::Shuffle),
}

fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Run(command)) => command.execute().map(|()| ExitCode::SUCCESS),
        Ok(Command::Compile(command)) => command.execute().map(|()| ExitCode::SUCCESS),
        Ok(Command::Wast(command)) => command.execute(),
        Ok(Command::Scalarize(command)) => command.execute().map(|()| ExitCode::SUCCESS),
        Ok(Command::Shuffle(command)) => command.execute().map(|()| ExitCode::SUCCESS),
        // clap's own status for a usage error is 2.
        Err(usage) => Ok(ExitCode::from(u8::from(usage.print().is_err() || usage.use_stderr()))),
    };
    outcome.unwrap_or_else(|error| {
        let cause = error.downcast_ref::<laneway::Error>();
        if let Some(&Exit(status)) = cause.and_then(laneway::Error::downcast_ref) {
            // As for a native program, the low byte.
            return ExitCode::from(status as u8);
        }
        terminal::report(format_args!("error: {error:#}"));
        if let Some(laneway::Error::Trap(_)) = cause { ExitCode::from(TRAP_STATUS) } else { ExitCode::FAILURE }
    })
}
