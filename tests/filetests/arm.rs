//! Listings of the two ARM targets, whose instructions are words.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use capstone::Capstone;
use laneway_codegen::{Arch, Image, Target};

use crate::{aarch64, armv7};

/// A function's instructions by address, with their literals in place. Branches and table entries come with the
/// address that they lead to.
pub type Lines = BTreeMap<u32, (String, Option<u32>)>;

pub fn disassemble(capstone: &Capstone, word: u32, address: u32) -> Option<String> {
    let decoded = capstone.disasm_count(&word.to_le_bytes(), address.into(), 1).ok()?;
    let inst = decoded.first()?;
    Some(format!("{} {}", inst.mnemonic()?, inst.op_str()?).trim_end().into())
}

pub fn number_after_hash(text: &str) -> Option<u32> {
    let digits = text.rsplit_once('#')?.1.trim_end_matches(']');
    digits.strip_prefix("0x").map_or(digits.parse().ok(), |hex| u32::from_str_radix(hex, 16).ok())
}

pub fn decode(image: &Image, code: &Range<u32>, target: Target) -> Lines {
    let decode = if target.arch() == Arch::Armv7 { armv7::decode } else { aarch64::decode };
    decode(image, code, target)
}

pub fn listing(image: &Image, names: &[String], target: Target) -> String {
    let functions = image.functions.iter().zip(names).map(|(code, name)| {
        let lines = decode(image, code, target);
        let inner = code.start + 1..code.end;
        let labels: BTreeSet<u32> = lines.values().filter_map(|line| line.1).filter(|at| inner.contains(at)).collect();
        let place = |at: u32| match image.functions.iter().position(|code| code.start == at) {
            Some(function) => names[function].clone(),
            None => format!("L{}", labels.range(..=at).count()),
        };
        let lines = lines.iter().map(|(&at, (text, to))| {
            let label = labels.contains(&at).then(|| place(at) + ":\n");
            format!("{}    {text}{}\n", label.unwrap_or_default(), to.map(place).unwrap_or_default())
        });
        format!("{name}:\n{}", lines.collect::<String>())
    });
    functions.collect::<Vec<_>>().join("\n")
}

/// The names and the bits in the source of a target's table.
pub fn words_of(source: &str) -> Vec<(&str, u32)> {
    let groups = source.split("words! {").skip(1).map(|group| &group[..group.find('}').unwrap()]);
    let lines = groups.flat_map(str::lines).filter(|line| !line.trim().starts_with("//"));
    let tokens: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let bits = |text: &str| u32::from_str_radix(&text.trim_start_matches("0x").replace('_', ""), 16).unwrap();
    tokens.as_chunks().0.iter().map(|&[name, text]| (name, bits(text))).collect()
}
