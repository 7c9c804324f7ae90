//! How the command ends after an error, on whichever thread that happens.

use std::process;
use std::sync::Mutex;

use laneway::Error;
use laneway_wasi::Exit;

use crate::terminal;

/// What a shell reports for a process that aborted, and what Wasmtime gives for a trap.
const TRAP_STATUS: i32 = 134;

/// Reports the error and ends the process, with all of a guest's threads.
pub fn exit(error: &anyhow::Error) -> ! {
    // Of several threads that fail, the first is heard.
    static FIRST: Mutex<()> = Mutex::new(());
    let _first = FIRST.lock();
    #[cfg(feature = "explore")]
    if let Err(error) = crate::run::profile::finish() {
        terminal::report(format_args!("error: {error:#}"));
    }
    let cause = error.downcast_ref::<Error>();
    if let Some(&Exit(status)) = cause.and_then(Error::downcast_ref) {
        process::exit(status);
    }
    terminal::report(format_args!("error: {error:#}"));
    process::exit(if let Some(Error::Trap(_) | Error::Exception(_)) = cause { TRAP_STATUS } else { 1 })
}
