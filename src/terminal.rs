//! What the command itself prints.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A shorter compilation shows nothing.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);
const PROGRESS_TICK: Duration = Duration::from_millis(200);

static BAR: RwLock<Option<ProgressBar>> = RwLock::new(None);

/// Prints a result on standard output.
pub fn print(line: impl Display) -> Result<()> {
    writeln!(io::stdout(), "{line}").context("cannot write to standard output")
}

/// Prints a message on standard error. It may quote a module, so control characters are escaped.
pub fn report(message: impl Display) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "{}", escape(&message.to_string(), &['\n', '\t']));
}

/// Escapes the control characters that are not `allowed`.
pub fn escape(text: &str, allowed: &[char]) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character.is_control() && !allowed.contains(&character) {
            true => escaped.extend(character.escape_default()),
            false => escaped.push(character),
        }
    }
    escaped
}

/// Moves the bar of [`with_progress`] on.
pub fn advance(done: usize, total: usize) {
    if let Some(bar) = &*BAR.read().unwrap_or_else(PoisonError::into_inner) {
        bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(state.pos().max(done as u64));
        });
    }
}

/// Runs a compilation. If it is long and standard error is a terminal, shows a bar there until it ends.
pub fn with_progress<T>(compile: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return compile();
    }
    let style = ProgressStyle::with_template("Compiling {wide_bar} {percent:>3}% {elapsed}");
    let bar = &ProgressBar::hidden().with_style(style.expect("the template is valid"));
    *BAR.write().unwrap_or_else(PoisonError::into_inner) = Some(bar.clone());
    let outcome = thread::scope(|scope| {
        // Dropped when the compilation ends, which wakes the thread.
        let (_compiling, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(PROGRESS_DELAY) == Err(RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                bar.enable_steady_tick(PROGRESS_TICK);
            }
        });
        compile()
    });
    bar.finish_and_clear();
    outcome
}
