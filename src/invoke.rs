//! The text of `--invoke`'s arguments and results.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use laneway::{FuncType, Val, ValType};

pub fn parse_arguments(name: &str, ty: &FuncType, words: &[OsString]) -> Result<Vec<Val>> {
    let (wanted, given) = (ty.params().len(), words.len());
    ensure!(
        wanted == given,
        "`{name}` takes {wanted} argument{}, not {given}: it is {ty}",
        if wanted == 1 { "" } else { "s" }
    );
    let parse = |(position, (word, &ty)): (usize, (&OsString, &ValType))| {
        let value = word.to_str().and_then(|word| parse_value(word, ty));
        value.with_context(|| format!("argument {position} of `{name}` must be of type {ty}, and {word:?} is not"))
    };
    (1..).zip(words.iter().zip(ty.params())).map(parse).collect()
}

fn parse_value(word: &str, ty: ValType) -> Option<Val> {
    match ty {
        ValType::I32 => parse_integer(word, 32).map(|bits| Val::I32(bits as i32)),
        ValType::I64 => parse_integer(word, 64).map(|bits| Val::I64(bits as i64)),
        ValType::V128 => parse_integer(word, 128).map(Val::V128),
        ValType::F32 => word.parse::<f32>().ok().map(Val::from),
        ValType::F64 => word.parse::<f64>().ok().map(Val::from),
        ValType::FuncRef | ValType::ExternRef => (word == "null").then(|| Val::default_for(ty)),
    }
}

/// A decimal or hexadecimal number that fits in `bits`, as signed or as unsigned.
fn parse_integer(word: &str, bits: u32) -> Option<u128> {
    let negated = word.strip_prefix('-');
    let digits = negated.unwrap_or(word);
    let magnitude =
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u128::from_str_radix(hex, 16)).ok()?;
    match negated {
        Some(_) => (magnitude <= 1 << (bits - 1)).then(|| magnitude.wrapping_neg()),
        None => (magnitude <= u128::MAX >> (128 - bits)).then_some(magnitude),
    }
}

/// Numbers print as Wasmtime prints them.
pub fn format_result(value: Val) -> String {
    match value {
        Val::I32(value) => value.to_string(),
        Val::I64(value) => value.to_string(),
        Val::F32(bits) => f32::from_bits(bits).to_string(),
        Val::F64(bits) => f64::from_bits(bits).to_string(),
        Val::V128(bits) => bits.to_string(),
        Val::FuncRef(None) | Val::ExternRef(None) => "null".into(),
        Val::FuncRef(Some(_)) | Val::ExternRef(Some(_)) => format!("<{}>", value.ty()),
    }
}
