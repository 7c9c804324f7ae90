//! Reads ARMv7 code with Capstone, which so checks the encoder.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use capstone::arch::arm::{ArchExtraMode, ArchMode};
use capstone::prelude::*;
use laneway_codegen::{Image, Target};

use crate::arm::{Lines, disassemble, number_after_hash, words_of};

/// How far ahead of an instruction the program counter reads.
const PC_AHEAD: u32 = 8;

fn disassembler() -> Capstone {
    Capstone::new().arm().mode(ArchMode::Arm).extra_mode([ArchExtraMode::V8].into_iter()).build().unwrap()
}

fn text_of(capstone: &Capstone, word: u32, address: u32) -> Option<String> {
    let text = disassemble(capstone, word, address)?;
    let number = |name| ["sb", "sl", "fp", "ip"].iter().position(|&alias| alias == name).map(|n| format!("r{}", 9 + n));
    let words = text.split_inclusive(|c: char| !c.is_alphanumeric());
    Some(
        words
            .map(|word| {
                let name = word.trim_end_matches(|c: char| !c.is_alphanumeric());
                number(name).map_or(word.into(), |number| word.replacen(name, &number, 1))
            })
            .collect(),
    )
}

pub fn decode(image: &Image, code: &Range<u32>, target: Target) -> Lines {
    let capstone = disassembler();
    let word = |at: u32| u32::from_le_bytes(*image.bytes[at as usize..].first_chunk().unwrap());
    let (mut lines, mut literals, mut table) = (BTreeMap::new(), BTreeSet::new(), None);
    let mut targets = BTreeSet::from([code.end]);
    for at in code.clone().step_by(4) {
        if literals.contains(&at) {
            continue;
        }
        // A table ends where the first of its targets, or of any earlier branch's, starts.
        table = table.filter(|_| !targets.contains(&at));
        let line = if let Some(origin) = table {
            ("case ".into(), Some(word(at).wrapping_add(origin)))
        } else if let Some(code) = target.trap_at(&image.bytes[at as usize..]) {
            (format!("udf {}", code.name()), None)
        } else {
            let text = text_of(&capstone, word(at), at).unwrap_or_else(|| panic!("{:#x} is no instruction", word(at)));
            table = (text == "add pc, pc, r12").then_some(at + PC_AHEAD);
            if let Some((load, _)) = text.split_once("[pc").filter(|_| text.starts_with("vldr")) {
                let literal = at + PC_AHEAD + number_after_hash(&text).unwrap_or(0);
                literals.extend([literal, literal + 4]);
                (format!("{load}[const {:08x} {:08x}]", word(literal), word(literal + 4)), None)
            } else if word(at) >> 25 & 7 == 5 {
                (text[..text.find('#').unwrap()].into(), number_after_hash(&text))
            } else {
                (text, None)
            }
        };
        targets.extend(line.1);
        lines.insert(at, line);
    }
    lines
}

/// What the table's names say beyond a mnemonic, and the names that say something else.
const AFFIXES: [&str; 9] =
    ["_BY_LANES", "_ZERO", "_IMMEDIATE", "_EVERY_LANE", "_LANE", "_CORE", "_DOUBLE", "_QUAD", "_F"];
const OTHER_NAMES: [(&str, &str); 8] = [
    ("TO_", "vmov"),
    ("FROM_", "vmov"),
    ("NEON_IMMEDIATE", "vmov"),
    ("VFP_TO_", "vcvt"),
    ("VFP_FROM_", "vcvt"),
    ("VFP_RESIZE", "vcvt"),
    ("VCVT_", "vcvt"),
    ("VQMOVN_", "vqmovn"),
];

#[test]
fn each_word_of_the_table_is_the_instruction_that_it_is_named_for() {
    let source = include_str!("../../crates/codegen/src/target/armv7/table.rs");
    let (capstone, mut count) = (disassembler(), 0);
    for (name, bits) in words_of(source) {
        // The others are fields.
        if bits < 0xe000_0000 {
            continue;
        }
        let plain = AFFIXES.iter().find_map(|affix| name.strip_suffix(affix)).unwrap_or(name).replace("VFP_", "V");
        let other = OTHER_NAMES.iter().find(|(start, _)| name.starts_with(start));
        let expected = other.map_or(plain.to_lowercase(), |other| other.1.into());
        // Some need a lane size, a shift count or a list of registers to be an instruction at all.
        let operands = [0, 1 << 16, 9 << 16, 1 << 20, 6].map(|fields| text_of(&capstone, bits | fields, 0));
        let is_named = operands.iter().flatten().any(|text| text.split(['.', ' ']).next() == Some(&expected));
        assert!(is_named, "{name} is {operands:?}");
        count += 1;
    }
    assert!(count > 150, "only {count} words were found");
}
