//! What the tests share.

pub mod forms;
pub mod generate;
pub mod idioms;
#[cfg(target_arch = "x86_64")]
pub mod kernels;
pub mod values;
pub mod world;

use laneway_codegen::ir::{Function, Program, Type};

/// The text with the host's pointers, which `.ptr` stands for as a shape.
pub fn for_host(text: &str) -> String {
    let line = |line: &str| match line.trim().strip_prefix("function").and_then(|_| line.split_once('{')) {
        Some((head, rest)) if usize::BITS == 32 && !head.contains("pointer i32") => {
            format!("{head} pointer i32 {{{rest}")
        }
        _ => line.replace(".ptr ", &format!(".{} ", world::POINTER)),
    };
    text.split_inclusive('\n').map(line).collect()
}

pub fn parse(text: &str) -> Function {
    for_host(text).parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn listing(functions: &[Function]) -> Program {
    Program { functions: functions.to_vec(), names: Vec::new() }
}

pub fn param_types(func: &Function) -> Vec<Type> {
    func.params(func.entry()).iter().map(|&param| func.ty(param)).collect()
}

/// ARM is mostly emulated, so the larger tests take only one in so many of their cases there.
pub const THINNING: usize = if cfg!(target_arch = "x86_64") { 1 } else { 10 };

/// The seeds of a random test: `0..count`, or for a longer hunt the range in `LANEWAY_SEEDS`, such as `5000..90000`.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("LANEWAY_SEEDS") else { return 0..count.div_ceil(THINNING as u64) };
    let bounds = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds.expect("LANEWAY_SEEDS is a range such as 0..1000")
}
