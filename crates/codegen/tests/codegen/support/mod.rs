//! What the tests share.

pub mod forms;
pub mod generate;
pub mod idioms;
pub mod kernels;
pub mod values;
pub mod world;

use laneway_codegen::ir::{Function, Program, Type};

pub fn parse(text: &str) -> Function {
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn listing(functions: &[Function]) -> Program {
    Program { functions: functions.to_vec(), names: Vec::new() }
}

pub fn param_types(func: &Function) -> Vec<Type> {
    func.params(func.entry()).iter().map(|&param| func.ty(param)).collect()
}

/// The seeds of a random test: `0..count`, or for a longer hunt the range in `LANEWAY_SEEDS`, such as `5000..90000`.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("LANEWAY_SEEDS") else { return 0..count };
    let bounds = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    bounds.expect("LANEWAY_SEEDS is a range such as 0..1000")
}
