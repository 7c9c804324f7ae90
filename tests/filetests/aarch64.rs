//! Reads AArch64 code with Capstone, which so checks the encoder.

use std::collections::BTreeSet;
use std::ops::Range;

use capstone::arch::arm64::ArchMode;
use capstone::prelude::*;
use laneway_codegen::{Image, Target};

use crate::arm::{Lines, disassemble, number_after_hash, words_of};

fn disassembler() -> Capstone {
    Capstone::new().arm64().mode(ArchMode::Arm).build().unwrap()
}

pub fn decode(image: &Image, code: &Range<u32>, target: Target) -> Lines {
    let capstone = disassembler();
    let word = |at: u32| u32::from_le_bytes(*image.bytes[at as usize..].first_chunk().unwrap());
    let (mut lines, mut literals, mut table) = (Lines::new(), BTreeSet::new(), None);
    let mut targets = BTreeSet::from([code.end]);
    for at in code.clone().step_by(4) {
        if literals.contains(&at) {
            continue;
        }
        // A table ends where the first of its targets, or of any earlier branch's, starts.
        table = table.filter(|_| !targets.contains(&at));
        let line = if let Some(origin) = table.filter(|&origin| at >= origin) {
            ("case ".into(), Some(word(at).wrapping_add(origin)))
        } else if let Some(code) = target.trap_at(&image.bytes[at as usize..]) {
            (format!("udf {}", code.name()), None)
        } else {
            let text =
                disassemble(&capstone, word(at), at).unwrap_or_else(|| panic!("{:#x} is no instruction", word(at)));
            let (before, address) = (&text[..text.rfind('#').unwrap_or(0)], number_after_hash(&text));
            match text.split([' ', '.']).next().unwrap() {
                "b" | "bl" | "cbz" | "cbnz" | "tbz" | "tbnz" => (before.into(), address),
                "adr" => {
                    table = address;
                    (format!("{before}table"), None)
                }
                "ldr" if !text.contains('[') => {
                    let places = (address.unwrap()..).step_by(4).take(if text.starts_with("ldr q") { 4 } else { 2 });
                    literals.extend(places.clone());
                    let words: String = places.map(|at| format!(" {:08x}", word(at))).collect();
                    (format!("{before}[const{words}]"), None)
                }
                _ => (text, None),
            }
        };
        targets.extend(line.1);
        lines.insert(at, line);
    }
    lines
}

/// The words that only change others.
const FIELDS: &str = "X SUBTRACTS INVERTS LSL LSR ASR ROR SUM_IMMEDIATE LOGIC_IMMEDIATE EXTENDED UXTW UXTX
    SIGN_EXTENDS X_FIELD SUBTRACTS_PRODUCT COMPARES_IMMEDIATE IF_SET LOADS TO_VECTOR SIGNED_TO_W SIGNED_TO_X
    SCALED_OFFSET INDEXED SCALES_INDEX DOUBLE Q UNSIGNED SECOND_PART SHIFT_ROUNDS NARROWING_ROUNDS";
/// The mnemonics that do not follow from a name. Assemblers prefer an alias for some instructions.
const MNEMONICS: &str = "MOVN mov MOVZ mov SBFM sbfx BFM bfxil UBFM ubfx LSLV lsl LSRV lsr ASRV asr RORV ror TRAP udf
    LDRB ldurb LDRH ldurh LDR_W ldur LDR_X ldur LDR_Q ldur VNOT mvn VIMMEDIATE movi VSHL_BY_LANES sshl VQSHRUN sqshrun
    VUZP uzp1 VTRN trn1 VZIP zip1 VFCVTZ fcvtzs DUP_SCALAR mov INS_LANE mov INS_GENERAL mov";

#[test]
fn each_word_of_the_table_is_the_instruction_that_it_is_named_for() {
    let words = words_of(include_str!("../../crates/codegen/src/target/aarch64/table.rs"));
    assert!(words.len() > 200, "only {} words were found", words.len());
    let (capstone, mnemonics) = (disassembler(), MNEMONICS.split_whitespace().collect::<Vec<_>>());
    let mut faults = Vec::new();
    for (name, bits) in words.into_iter().filter(|word| FIELDS.split_whitespace().all(|field| field != word.0)) {
        // A vector instruction's name has a V in place of the S of a signed form.
        let stem = name.split('_').next().unwrap().to_lowercase();
        let expected = match mnemonics.as_chunks().0.iter().find(|[known, _]| *known == name) {
            Some(&[_, mnemonic]) => vec![mnemonic.into()],
            None => vec![stem.trim_start_matches('v').into(), stem.replacen('v', "s", 1)],
        };
        // Some need a lane size or a shift count to be an instruction at all, or other registers to have no alias.
        let forms = [0, 1 << 16, 9 << 16, 1 << 22, 1 << 16 | 2 << 10, 2 << 10 | 1 << 5]
            .map(|fields| disassemble(&capstone, bits | fields, 0));
        if !forms.iter().flatten().any(|text| expected.iter().any(|name| text.split(['.', ' ']).next() == Some(name))) {
            faults.push(format!("{name} is {forms:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
