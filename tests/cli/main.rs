//! Tests of the `laneway` command, through the real executable.
//!
//! The ignored ones need QEMU, Wine, binutils, gdb or built programs; `.ci/run` installs those and runs them.

mod aarch64;
mod armv7;
mod bad_input;
mod cache;
mod cache_and_guests;
mod compile;
#[cfg(feature = "explore")]
mod explore;
mod help;
mod lazy;
mod limits;
mod objects;
mod programs;
mod run;
mod scalarize;
mod shuffle;
mod suites;
mod threads;
mod tools;
mod wasi_unstable;
mod wast;
mod windows;

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const LANEWAY: &str = env!("CARGO_BIN_EXE_laneway");
const MANDELBROT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mandelbrot.wat");
const PICTURE: &str = include_str!("../../examples/mandelbrot.txt");

/// A temporary folder in which commands run.
struct Folder(TempDir, CacheHome);

/// Stands in for `~/.cache`.
struct CacheHome(TempDir);

impl Folder {
    fn new() -> Self {
        // Beside the build, since /tmp is often a file system on which the cache takes no short cuts.
        let temporary = || TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self(temporary(), CacheHome(temporary()))
    }

    fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, contents);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.1.0.path());
        command.env_remove("LANEWAY_CACHE_DIR").env_remove("LANEWAY_CACHE_MIB");
        command
    }

    fn laneway(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        Outcome::of(self.command(LANEWAY).args(args))
    }

    /// Runs with the file `input` as standard input.
    fn piping(&self, input: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        Outcome::of(self.command(LANEWAY).args(args).stdin(fs::File::open(self.path(input)).unwrap()))
    }

    /// Runs the build for ARMv7 that `LANEWAY_ARMV7` names on an emulated `cpu`.
    fn on_arm(&self, cpu: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        let laneway = std::env::var_os("LANEWAY_ARMV7").expect("LANEWAY_ARMV7 is the path of a build for ARMv7");
        Outcome::of(
            self.command("qemu-arm").args(["-L", "/usr/arm-linux-gnueabihf", "-cpu", cpu]).arg(laneway).args(args),
        )
    }

    /// `emulator` holds QEMU's own options.
    fn on_aarch64(&self, emulator: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        let laneway = std::env::var_os("LANEWAY_AARCH64").expect("LANEWAY_AARCH64 is the path of a build for AArch64");
        let options = ["-L", "/usr/aarch64-linux-gnu"].into_iter().chain(emulator.split_whitespace());
        Outcome::of(self.command("qemu-aarch64").args(options).arg(laneway).args(args))
    }

    /// The build for Windows that `LANEWAY_WINDOWS` names, under Wine. It has no cache until it is given a folder.
    fn wine(&self) -> Command {
        let laneway = std::env::var_os("LANEWAY_WINDOWS").expect("LANEWAY_WINDOWS is the path of a build for Windows");
        let mut command = self.command("wine");
        command.arg(laneway).env("LANEWAY_CACHE_DIR", "").env("WINEDEBUG", "-all").env("LC_ALL", "C.UTF-8");
        command
    }

    fn on_windows(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        Outcome::under_wine(self.wine().args(args))
    }

    /// Runs on an emulated CPU that has SSE4.2 and no AVX.
    fn on_nehalem(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        self.on_cpu("Nehalem", args)
    }

    fn on_cpu(&self, model: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        Outcome::of(self.command("qemu-x86_64").args(["-cpu", model, LANEWAY]).args(args))
    }
}

#[derive(Debug)]
struct Outcome {
    /// `None` after a signal.
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Wine itself now and then prints an error as a process ends, even one that succeeds.
    fn under_wine(command: &mut Command) -> Self {
        let outcome = Self::of(command);
        let lines = outcome.stderr.split_inclusive('\n').filter(|line| !line.starts_with("wine client error:"));
        Self { stderr: lines.collect(), ..outcome }
    }

    /// What a successful, quiet run printed.
    #[track_caller]
    fn success(self) -> String {
        assert!(self.status == Some(0) && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }

    /// Asserts one error, which mentions each of `words`, and the given status.
    #[track_caller]
    fn fails(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, Some(status), "{self:#?}");
        assert!(self.stderr.starts_with("error: ") && self.stderr.matches("error: ").count() == 1, "{self:#?}");
        assert!(words.iter().all(|word| self.stderr.contains(word)), "expected {words:?} in {self:#?}");
    }
}
