//! What each instruction gives and where it reaches, for [`crate::machine::sandbox`].

use super::abi::{CONTEXT, HEAP, ZERO};
use super::encode::pattern;
use super::inst::{Address, Fields, Inst, Step};
use super::table::*;
use crate::machine::code::Operand;
use crate::machine::sandbox::{Effect, Fact, Facts};

pub(super) fn effect(inst: &Inst, operands: &[Operand], facts: &Facts) -> Effect {
    match *inst {
        Inst::Word { bits, fields } | Inst::Flags { bits, fields, .. } => {
            let result = word(bits, |first| source(bits, fields, first, operands, facts));
            // In a move from a vector's lane, the bit for X registers is the next one.
            let is_wide = bits & X != 0 || bits & 0xdf00_0000 == Q | 0x0e00_0000;
            Effect { result: if is_wide { result } else { result.low_word() }, reaches: None }
        }
        Inst::Access { bits, address, .. } => access(bits, address, operands, facts),
        _ => Effect { result: Fact::ANY, reaches: None },
    }
}

/// The register in the field from bit `first` on.
fn source(bits: u32, fields: Fields, first: u8, operands: &[Operand], facts: &Facts) -> Fact {
    match (fields.iter().position(|&field| field == first), bits >> first & 31) {
        (Some(position), _) => facts[operands[position].vreg],
        (None, HEAP) => Fact::Past(0),
        (None, ZERO) => Fact::AtMost(0),
        (None, _) => Fact::ANY,
    }
}

/// `bits` holds the option of an extended register.
fn extended(bits: u32, register: Fact) -> Fact {
    match bits >> 13 & 7 {
        unsigned @ 0..3 => Fact::AtMost(register.bound().min((1 << (8 << unsigned)) - 1)),
        3 => register,
        _ => Fact::ANY,
    }
}

fn word(bits: u32, source: impl Fn(u8) -> Fact) -> Fact {
    let (low, high) = (bits >> 10 & 63, bits >> 16 & 63);
    let shifted = || match bits & ROR {
        LSL => source(16).shifted_left(low),
        LSR => Fact::AtMost(source(16).bound() >> low),
        _ => Fact::ANY,
    };
    match (bits & 0x7f80_0000, bits & 0x7f20_0000) {
        (class, _) if class == ADD ^ SUM_IMMEDIATE => {
            source(5).plus(Fact::AtMost((bits >> 10 & 0xfff).into()).shifted_left(12 * (bits >> 22 & 1)))
        }
        (class, _) if class == AND ^ LOGIC_IMMEDIATE => {
            Fact::AtMost(pattern(bits).unwrap_or(u64::MAX) & if bits & X != 0 { u64::MAX } else { u32::MAX.into() })
        }
        (UBFM, _) if low >= high => Fact::AtMost(u64::MAX >> (63 - (low - high))),
        // The low bits, moved up.
        (UBFM, _) => Fact::AtMost(u64::MAX >> (63 - low) << (if bits & X != 0 { 64 } else { 32 } - high)),
        (_, ADD) => source(5).plus(shifted()),
        (_, class) if class == ADD | EXTENDED => source(5).plus(extended(bits, source(16)).shifted_left(low & 7)),
        (_, AND) => Fact::AtMost(source(5).bound().min(shifted().bound())),
        (_, class) if class == AND | INVERTS => Fact::AtMost(source(5).bound()),
        _ if bits & 0x7fe0_0c00 == CSINC && source(5) == source(16) => source(5).plus(Fact::AtMost(1)),
        _ if bits & 0xffe0_8000 == UMADDL => {
            let [a, b] = [5, 16].map(|factor| source(factor).low_word().bound());
            source(10).plus(Fact::AtMost(a * b))
        }
        _ => Fact::ANY,
    }
}

fn access(bits: u32, address: Address, operands: &[Operand], facts: &Facts) -> Effect {
    let from_last = |count: usize| facts[operands[operands.len() - 1 - count].vreg];
    let base = match address.base.map(u32::from) {
        Some(HEAP) => Fact::Past(0),
        Some(_) => Fact::ANY,
        None => from_last(usize::from(matches!(address.step, Step::Index(_)))),
    };
    let step = match address.step {
        Step::Offset(offset) => Fact::AtMost(offset.into()),
        Step::Index(form) => {
            let scale = if bits & !LOADS == LDR_Q & !LOADS { 4 } else { bits >> 30 };
            extended(form, from_last(0)).shifted_left(if form & SCALES_INDEX != 0 { scale } else { 0 })
        }
    };
    let result = match bits {
        LDR_X if address.base == Some(CONTEXT as u8) => Fact::Past(0),
        LDRB => Fact::AtMost(0xff),
        LDRH => Fact::AtMost(0xffff),
        _ if [LDR_W, LDRB ^ SIGNED_TO_W, LDRH ^ SIGNED_TO_W].contains(&bits) => Fact::WORD,
        _ => Fact::ANY,
    };
    Effect { result, reaches: address.is_linear.then(|| base.plus(step)) }
}
