//! Disassembles a function that has not been linked.

use anyhow::{Result, bail};
use capstone::arch::{arm, arm64};
use capstone::prelude::*;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, OpKind};
use laneway_codegen::explain::{Explanation, Piece, Purpose, Reference};
use laneway_codegen::{Arch, Target};

/// The size of an ARM instruction.
const WORD: usize = 4;
/// How many of a jump table's entries are listed.
const MAX_CASES: usize = 32;

pub struct Instruction<'a> {
    pub offset: usize,
    pub text: String,
    pub piece: &'a Piece,
}

/// `callee` names the function of a body.
pub fn of<'a>(
    target: Target,
    function: &'a Explanation,
    callee: &dyn Fn(u32) -> String,
) -> Result<Vec<Instruction<'a>>> {
    let mut disassembler = Disassembler::new(target)?;
    let (mut listing, mut offset) = (Vec::new(), 0);
    let mut references = function.references.iter().peekable();
    for piece in &function.pieces {
        while offset < piece.bytes.end {
            let code = &function.code[offset..];
            let decoded = if piece.purpose == Purpose::Data { None } else { disassembler.decode(code, offset) };
            let (mut text, length) =
                decoded.unwrap_or_else(|| (format!(".word {}", words(&code[..WORD.min(code.len())])), WORD));
            if let Some(trap) = target.trap_at(code).filter(|_| piece.purpose != Purpose::Data) {
                text = format!("{}  ; trap: {}", text.split(' ').next().unwrap_or_default(), trap.name());
            }
            while let Some((_, reference)) = references.next_if(|reference| reference.0 < offset + length) {
                text = resolve(&text, reference, callee);
            }
            listing.push(Instruction { offset, text, piece });
            offset += length;
        }
    }
    Ok(listing)
}

/// Says what an instruction refers to, since the distance in it means nothing yet.
fn resolve(text: &str, reference: &Reference, callee: &dyn Fn(u32) -> String) -> String {
    let text = text.replace("[rip]", "[data]");
    match reference {
        Reference::Function(body) => format!("{} {}", text.split(' ').next().unwrap_or_default(), callee(*body)),
        Reference::Constant(bytes) => format!("{text}  ; {}", words(bytes)),
        Reference::JumpTable(cases) => {
            let listed: String = cases.iter().take(MAX_CASES).map(|case| format!(" {case:#x}")).collect();
            format!("{text}  ; table{listed}{}", if cases.len() > MAX_CASES { " ..." } else { "" })
        }
        _ => text,
    }
}

/// In words of 32 bits, lowest first.
fn words(bytes: &[u8]) -> String {
    let hex = |word: &[u8]| word.iter().rev().map(|byte| format!("{byte:02x}")).collect::<String>();
    match bytes.chunks(WORD).map(hex).collect::<Vec<_>>() {
        words if words.len() > 2 && words.iter().all(|word| *word == words[0]) => {
            format!("{} x {}", words.len(), words[0])
        }
        words => words.join(" "),
    }
}

enum Disassembler {
    X64(Box<IntelFormatter>),
    Arm(Capstone),
}

impl Disassembler {
    fn new(target: Target) -> Result<Disassembler> {
        Ok(match target.arch() {
            Arch::X64 => {
                let mut formatter = IntelFormatter::new();
                let options = formatter.options_mut();
                options.set_space_after_operand_separator(true);
                options.set_hex_prefix("0x");
                options.set_hex_suffix("");
                options.set_uppercase_hex(false);
                options.set_rip_relative_addresses(true);
                options.set_branch_leading_zeros(false);
                options.set_show_branch_size(false);
                Disassembler::X64(Box::new(formatter))
            }
            Arch::Armv7 => {
                let builder = Capstone::new().arm().mode(arm::ArchMode::Arm).syntax(arm::ArchSyntax::NoRegName);
                Disassembler::Arm(builder.extra_mode([arm::ArchExtraMode::V8].into_iter()).build()?)
            }
            Arch::Aarch64 => Disassembler::Arm(Capstone::new().arm64().mode(arm64::ArchMode::Arm).build()?),
            _ => bail!("there is no disassembler for {target}"),
        })
    }

    /// The text and the length of the instruction that `code` starts with.
    fn decode(&mut self, code: &[u8], offset: usize) -> Option<(String, usize)> {
        match self {
            Disassembler::X64(formatter) => {
                let instruction = Decoder::with_ip(64, code, offset as u64, DecoderOptions::NONE).decode();
                let is_extended =
                    |kind| matches!(kind, OpKind::Immediate8to32 | OpKind::Immediate8to64 | OpKind::Immediate32to64);
                formatter.options_mut().set_signed_immediate_operands(instruction.op_kinds().any(is_extended));
                let mut text = String::new();
                formatter.format(&instruction, &mut text);
                (!instruction.is_invalid()).then(|| (text, instruction.len()))
            }
            Disassembler::Arm(capstone) => {
                let decoded = capstone.disasm_count(code, offset as u64, 1).ok()?;
                let instruction = decoded.first()?;
                Some((format!("{} {}", instruction.mnemonic()?, instruction.op_str()?).trim_end().into(), WORD))
            }
        }
    }
}
