//! What the command itself prints.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use laneway::Progress;

/// A shorter compilation shows nothing.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);
const PROGRESS_TICK: Duration = Duration::from_millis(200);

/// Prints a result on standard output.
pub fn print(line: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{line}").context("cannot write to standard output")
}

/// Prints a message on standard error. It may quote a module, so control characters are escaped.
pub fn report(message: impl Display) {
    let mut text = String::new();
    for character in message.to_string().chars() {
        match character {
            '\n' | '\t' => text.push(character),
            _ if character.is_control() => text.extend(character.escape_default()),
            _ => text.push(character),
        }
    }
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Runs a compilation. If it is long and standard error is a terminal, shows a bar there until it ends.
pub fn with_progress<T>(compile: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T) -> T {
    if !io::stderr().is_terminal() {
        return compile(&|_| {});
    }
    let style = ProgressStyle::with_template("Compiling {wide_bar} {percent:>3}% {elapsed}");
    let bar = &ProgressBar::hidden().with_style(style.expect("the template is valid"));
    let outcome = thread::scope(|scope| {
        // Dropped when the compilation ends, which wakes the thread.
        let (_compiling, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(PROGRESS_DELAY) == Err(RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(PROGRESS_TICK);
            }
        });
        compile(&|progress| {
            bar.update(|state| {
                state.set_len(progress.total as u64);
                state.set_pos(state.pos().max(progress.done as u64));
            })
        })
    });
    bar.finish_and_clear();
    outcome
}
