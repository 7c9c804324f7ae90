//! The 32-bit Thumb form of an A32 word. Where Thumb's fields are too short, a few instructions use the scratch register.
//!
//! The layouts are those of the ARMv7-M Architecture Reference Manual, section A5.3.

use smallvec::smallvec;

use super::Instructions;
use super::branches::{B_WIDE, BL_WIDE};
use crate::target::armv7::abi::{PC, SCRATCH};
use crate::target::armv7::encode::{halfword, is_data_processing, unrotated};
use crate::target::armv7::table::*;

/// The four fields of an A32 word that name registers.
#[derive(Clone, Copy)]
pub(super) struct Registers {
    pub n: u32,
    pub d: u32,
    pub s: u32,
    pub m: u32,
}

impl Registers {
    pub fn of(word: u32) -> Registers {
        Registers { n: word >> 16 & 15, d: word >> 12 & 15, s: word >> 8 & 15, m: word & 15 }
    }
}

/// How an instruction's operands lie in the two encodings.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// Thumb names the source twice.
    Unary,
    Binary,
    /// With a rotation.
    Extension,
    /// A product, and a fourth register unless the Thumb form has ones there.
    Product,
    ProductAndSum,
    /// Five bits at 16 and five at 7.
    BitField,
    Immediate12,
    Immediate16,
    List,
    /// One register, which Thumb has at bit 16.
    Source,
}

impl Layout {
    /// The bits of the A32 word that are operands.
    pub const fn operands(self) -> u32 {
        match self {
            Layout::Unary => 0xf00f,
            Layout::Binary => 0xf_f00f,
            Layout::Extension => 0xf_fc0f,
            Layout::Product => 0xf_0f0f,
            Layout::ProductAndSum => 0xf_ff0f,
            Layout::BitField => 0x1f_ff8f,
            Layout::Immediate12 | Layout::Immediate16 => 0xf_ffff,
            Layout::List => 0xffff,
            Layout::Source => 0xf,
        }
    }

    fn rearrange(self, word: u32) -> u32 {
        let Registers { n, d, s, m } = Registers::of(word);
        match self {
            Layout::Unary => m << 16 | d << 8 | m,
            Layout::Binary => n << 16 | d << 8 | m,
            Layout::Extension => n << 16 | d << 8 | (word >> 10 & 3) << 4 | m,
            Layout::Product => m << 16 | n << 8 | s,
            Layout::ProductAndSum => m << 16 | d << 12 | n << 8 | s,
            Layout::BitField => m << 16 | d << 8 | count_fields(word) | word >> 16 & 31,
            Layout::Immediate12 | Layout::Immediate16 => n << 16 | d << 8 | twelve_bits(word),
            Layout::List => word & 0xffff,
            Layout::Source => m << 16,
        }
    }
}

/// The instructions whose fields only move.
#[rustfmt::skip]
pub(super) const DIRECT: [(u32, u32, Layout); 44] = {
    use Layout::*;
    [
        (MOVW, 0xf240_0000, Immediate16), (MOVT, 0xf2c0_0000, Immediate16),
        (ADDW, 0xf200_0000, Immediate12), (SUBW, 0xf2a0_0000, Immediate12),
        (MUL, 0xfb00_f000, Product), (MLA, 0xfb00_0000, ProductAndSum), (MLS, 0xfb00_0010, ProductAndSum),
        (SMMUL, 0xfb50_f000, Product), (SDIV, 0xfb90_f0f0, Product), (UDIV, 0xfbb0_f0f0, Product),
        (UMULL, 0xfba0_0000, ProductAndSum), (UMLAL, 0xfbe0_0000, ProductAndSum),
        (SMULL, 0xfb80_0000, ProductAndSum), (SMLAL, 0xfbc0_0000, ProductAndSum), (SMLAD, 0xfb20_0000, ProductAndSum),
        (CLZ, 0xfab0_f080, Unary), (RBIT, 0xfa90_f0a0, Unary), (REV, 0xfa90_f080, Unary),
        (UBFX, 0xf3c0_0000, BitField), (SBFX, 0xf340_0000, BitField), (BFI, 0xf360_0000, BitField),
        (SSAT, 0xf300_0000, BitField), (USAT, 0xf380_0000, BitField),
        (SXTAB, 0xfa40_f080, Extension), (SXTAH, 0xfa00_f080, Extension),
        (UXTAB, 0xfa50_f080, Extension), (UXTAH, 0xfa10_f080, Extension),
        (SADD16, 0xfa90_f000, Binary), (SSUB16, 0xfad0_f000, Binary), (SADD8, 0xfa80_f000, Binary), (SSUB8, 0xfac0_f000, Binary),
        (QADD16, 0xfa90_f010, Binary), (QSUB16, 0xfad0_f010, Binary), (QADD8, 0xfa80_f010, Binary), (QSUB8, 0xfac0_f010, Binary),
        (UQADD16, 0xfa90_f050, Binary), (UQSUB16, 0xfad0_f050, Binary), (UQADD8, 0xfa80_f050, Binary), (UQSUB8, 0xfac0_f050, Binary),
        (USADA8, 0xfb70_0000, ProductAndSum), (SEL, 0xfaa0_f080, Binary),
        (PUSH, 0xe92d_0000, List), (POP, 0xe8bd_0000, List), (MSR, 0xf380_8800, Source),
    ]
};

/// Each data-processing instruction, with Thumb's number for it. That has no `rsc`, and tells a move or a test by a
/// register field of all ones.
#[rustfmt::skip]
const OPERATIONS: [(u32, u32); 15] = [
    (AND, 0), (TST, 0), (BIC, 1), (ORR, 2), (MOV, 2), (MVN, 3), (EOR, 4), (TEQ, 4),
    (ADD, 8), (CMN, 8), (ADC, 10), (SBC, 11), (SUB, 13), (CMP, 13), (RSB, 14),
];

/// The entry of the table, which has the bit that sets the flags only if it is a test.
pub(super) fn operation(word: u32) -> u32 {
    let operation = word & 0xfde0_0000;
    if operation & 0x0180_0000 == 0x0100_0000 { operation | SETS_FLAGS } else { operation }
}

fn twelve_bits(bits: u32) -> u32 {
    (bits >> 11 & 1) << 26 | (bits >> 8 & 7) << 12 | bits & 0xff
}

/// Moves the five bits of a shift's count.
fn count_fields(word: u32) -> u32 {
    (word >> 9 & 7) << 12 | (word >> 7 & 3) << 6
}

/// Eight bits at any place, which unlike A32's may not wrap round.
fn modified_immediate(value: u32) -> Option<u32> {
    let shift = 24u32.saturating_sub(value.leading_zeros());
    let rotated = if shift == 0 { value } else { (32 - shift) << 7 | value >> shift & 0x7f };
    (value.trailing_zeros() >= shift).then(|| twelve_bits(rotated))
}

fn sequence(words: &[u32]) -> Option<Instructions> {
    words.iter().try_fold(Instructions::new(), |all, &word| Some(all.into_iter().chain(translate(word)?).collect()))
}

pub(super) fn translate(word: u32) -> Option<Instructions> {
    let instruction = match word >> 24 {
        _ if word & !15 == TBH => word,
        _ if word == B => B_WIDE,
        _ if word == BL => BL_WIDE,
        // Vector arithmetic has its `U` bit elsewhere. The rest of Helium, and VFP, have the same bits.
        0xf2 | 0xf3 => 0xef00_0000 | (word & UNSIGNED) << 4 | word & 0x00ff_ffff,
        0xea | 0xec..=0xee | 0xfc..=0xfe => word,
        _ if is_data_processing(word) => return data_processing(word),
        _ if let Some(access) = Access::of(word) => return access.translate(),
        _ => {
            let &(_, bits, layout) = DIRECT.iter().find(|(bits, _, layout)| word & !layout.operands() == *bits)?;
            bits | layout.rearrange(word)
        }
    };
    Some(smallvec![instruction])
}

fn data_processing(word: u32) -> Option<Instructions> {
    let (Registers { n, d, s, m }, operation) = (Registers::of(word), operation(word));
    let number = OPERATIONS.iter().find(|row| row.0 == operation)?.1;
    let first = if matches!(operation, MOV | MVN) { PC } else { n };
    let result = if operation & SETS_FLAGS != 0 { PC } else { d };
    let common = number << 21 | word & SETS_FLAGS | first << 16 | result << 8;
    let from_scratch = word & !(IMMEDIATE | 0xfff) | SCRATCH;
    let instruction = if word & IMMEDIATE != 0 {
        let value = unrotated(word);
        match modified_immediate(value) {
            Some(fields) => 0xf000_0000 | common | fields,
            None if first == SCRATCH => return None,
            None => {
                return sequence(&[
                    MOVW | SCRATCH << 12 | halfword(value),
                    MOVT | SCRATCH << 12 | halfword(value >> 16),
                    from_scratch,
                ]);
            }
        }
    } else if word & BY_REGISTER == 0 {
        0xea00_0000 | common | count_fields(word) | (word & ROR) >> 1 | m
    } else if operation == MOV {
        0xfa00_f000 | (word & ROR) << 16 | word & SETS_FLAGS | m << 16 | d << 8 | s
    } else {
        return sequence(&[MOV | SCRATCH << 12 | word & 0xfff, from_scratch]);
    };
    Some(smallvec![instruction])
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Displacement {
    Offset(i32),
    /// It is added to the base too, before the access or after it.
    Before(i32),
    After(i32),
    /// A register, shifted left.
    Index(u32, u32),
}

/// A load or a store of a core register.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub loads: bool,
    pub is_signed: bool,
    /// The logarithm of its bytes.
    pub size: u32,
    pub data: u32,
    pub base: u32,
    pub displacement: Displacement,
}

impl Access {
    pub fn of(word: u32) -> Option<Access> {
        let (Registers { n, d, s, m }, has) = (Registers::of(word), |bit: u32| word >> bit & 1 != 0);
        let (size, is_signed, offset, shift) = match word >> 25 & 7 {
            2 => (if has(22) { 0 } else { 2 }, false, Some(word & 0xfff), 0),
            3 if !has(4) => (if has(22) { 0 } else { 2 }, false, None, word >> 7 & 31),
            0 if word & 0x90 == 0x90 && word & 0x60 != 0 => {
                (u32::from(has(5)), has(6), has(22).then_some(s << 4 | m), 0)
            }
            _ => return None,
        };
        let displacement =
            match offset.map(|offset| if word & ADDS_OFFSET != 0 { offset as i32 } else { -(offset as i32) }) {
                None => Displacement::Index(m, shift),
                Some(step) if word & INDEXES_BEFORE == 0 => Displacement::After(step),
                Some(step) if has(21) => Displacement::Before(step),
                Some(offset) => Displacement::Offset(offset),
            };
        Some(Access { loads: word & LOADS != 0, is_signed, size, data: d, base: n, displacement })
    }

    fn translate(self) -> Option<Instructions> {
        use Displacement::*;
        let Access { loads, is_signed, size, data, base, displacement } = self;
        let through = |base: u32| {
            0xf800_0000 | u32::from(is_signed) << 24 | size << 21 | u32::from(loads) << 20 | base << 16 | data << 12
        };
        let at = |base: u32, offset: u32| through(base) | 1 << 23 | offset;
        let short =
            |mode: u32, offset: i32| through(base) | mode << 8 | u32::from(offset >= 0) << 9 | offset.unsigned_abs();
        let sum = |to: u32, offset: i32| {
            Some(translate(if offset < 0 { SUBW } else { ADDW } | base << 16 | to << 12 | offset.unsigned_abs())?[0])
        };
        Some(match displacement {
            Offset(offset @ 0..) => smallvec![at(base, offset as u32)],
            Offset(offset @ -255..0) => smallvec![short(0b1100, offset)],
            Before(step @ -255..=255) => smallvec![short(0b1101, step)],
            After(step @ -255..=255) => smallvec![short(0b1001, step)],
            Index(index, shift @ ..=3) => smallvec![through(base) | shift << 4 | index],
            Offset(offset) => smallvec![sum(SCRATCH, offset)?, at(SCRATCH, 0)],
            Before(step) => smallvec![sum(base, step)?, at(base, 0)],
            After(step) => smallvec![at(base, 0), sum(base, step)?],
            Index(index, shift) => {
                smallvec![translate(ADD | base << 16 | SCRATCH << 12 | shift << 7 | index)?[0], at(SCRATCH, 0)]
            }
        })
    }
}
