//! Turns a line of the table and its operands into bytes.

use super::X64;
use super::features::{FEATURES, Feature};
use super::inst::Cond;
use super::table::{Files, Form, Immediate, Memory, Opcode, Wide};
use crate::Error;
use crate::link::Symbol;
use crate::machine::Branches;
use crate::machine::buffer::Buffer;

/// `base + index * 2^scale + displacement`, in register numbers from 0 to 15.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mem {
    pub base: Option<u8>,
    pub index: Option<u8>,
    pub scale: u8,
    pub displacement: i32,
}

impl Mem {
    pub fn at(base: u8, displacement: i32) -> Mem {
        Mem { base: Some(base), displacement, ..Mem::default() }
    }
}

/// What the `rm` field names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rm {
    Reg(u8),
    Mem(Mem),
    /// Reached from the instruction pointer.
    Symbol(Symbol),
}

/// An instruction with all its fields. Those that its form lacks are ignored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fields {
    pub opcode: Opcode,
    /// The bytes of a general operand or of a vector; at most 8 for a scalar float.
    pub size: u8,
    pub reg: u8,
    pub vvvv: u8,
    pub rm: Rm,
    /// The immediate, or the condition.
    pub imm: i32,
}

const RSP: u8 = 4;
const RBP: u8 = 5;

/// What only EVEX can say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Decoration {
    /// The mask register that chooses the lanes to write, or zero for all lanes.
    pub mask: u8,
    /// The other lanes become zero, and do not keep their value.
    pub zeroes: bool,
    /// The memory operand is one lane, for all lanes.
    pub broadcast: bool,
}

#[cold]
fn refuse(buffer: &mut Buffer, fields: Fields, missing: u64) {
    let name = fields.opcode.row().name;
    buffer.fail(Error::Internal(match FEATURES.get(missing.trailing_zeros() as usize) {
        Some(feature) => format!("{name} needs {}, which the target lacks", feature.name),
        None => format!("{name} has no encoding for {fields:?}"),
    }));
}

#[inline]
pub(super) fn encode(buffer: &mut Buffer, features: u64, fields: Fields) {
    encode_decorated(buffer, features, fields, Decoration::default());
}

pub(super) fn encode_decorated(buffer: &mut Buffer, features: u64, fields: Fields, decoration: Decoration) {
    let Fields { opcode, size, rm, imm, .. } = fields;
    let row = opcode.row();
    let encoding = &row.encoding;
    let reg = encoding.digit.unwrap_or(fields.reg);
    let vvvv =
        if matches!(row.form, Form::Binary | Form::Ternary | Form::Blend | Form::Modify) { fields.vvvv } else { 0 };
    let needs_evex = encoding.evex_only
        || size == 64
        || reg | vvvv >= 16
        || matches!(rm, Rm::Reg(16..))
        || decoration != Decoration::default();
    let evex = encoding.evex.filter(|_| needs_evex);
    let needed = row.feature.bit()
        | if size > 16 { Feature::Avx2.bit() } else { 0 }
        | if needs_evex { Feature::Avx512.bit() } else { 0 };
    if needed & !features != 0 || needs_evex != evex.is_some() || size < encoding.least_size {
        return refuse(buffer, fields, needed & !features);
    }

    let wide = match encoding.wide {
        Wide::Never => false,
        Wide::BySize => size == 8,
        Wide::Always => true,
        Wide::WithVex => row.uses_vex(features),
    };
    let (x, b) = match rm {
        Rm::Reg(number) => (number >> 4, number >> 3 & 1),
        Rm::Mem(mem) => (mem.index.unwrap_or(0) >> 3, mem.base.unwrap_or(0) >> 3),
        Rm::Symbol(_) => (0, 0),
    };
    let rxb = (reg >> 3 & 1) << 2 | x << 1 | b;
    let is_byte = encoding.has_narrow_forms && size == 1;
    let mut code = encoding.opcode - u8::from(is_byte) + if encoding.takes_condition { imm as u8 } else { 0 };
    let imm_bytes = match encoding.immediate {
        Immediate::None => 0,
        Immediate::Byte => 1,
        Immediate::SizedOrByte if !is_byte && i8::try_from(imm).is_ok() => {
            code += 2;
            1
        }
        Immediate::Sized | Immediate::SizedOrByte => size.min(4),
    };

    let out = &mut buffer.bytes;
    // EVEX counts a short displacement in operands, not in bytes.
    let mut displacement_shift = 0;
    if let Some(evex) = evex {
        let Decoration { mask, zeroes, broadcast } = decoration;
        displacement_shift = if broadcast { evex.broadcast } else { row.memory_bytes(size).max(1) }.ilog2();
        out.extend([
            0x62,
            !rxb << 5 | !reg & 16 | encoding.map,
            u8::from(wide || evex.wide) << 7 | (!vvvv & 15) << 3 | 4 | encoding.prefix,
            u8::from(zeroes) << 7 | size & 0x60 | u8::from(broadcast) << 4 | (!vvvv & 16) >> 1 | mask,
        ]);
    } else if row.uses_vex(features) {
        let tail = (!vvvv & 15) << 3 | u8::from(size == 32 || encoding.always_long) << 2 | encoding.prefix;
        if rxb & 3 == 0 && !wide && encoding.map == 1 {
            out.extend([0xc5, (!rxb & 4) << 5 | tail]);
        } else {
            out.extend([0xc4, !rxb << 5 | encoding.map, u8::from(wide) << 7 | tail]);
        }
    } else {
        if encoding.has_narrow_forms && size == 2 {
            out.push(0x66);
        }
        if encoding.prefix != 0 {
            out.push([0x66, 0xf3, 0xf2][usize::from(encoding.prefix) - 1]);
        }
        // Without a REX prefix, byte registers 4 to 7 are the high bytes of the first four.
        let rm_is_byte = row.files == Files::Gg && (is_byte || row.memory == Memory::Bytes(1));
        let names_low_byte =
            rm_is_byte && matches!(rm, Rm::Reg(4..)) || is_byte && encoding.digit.is_none() && reg >= 4;
        if wide || rxb != 0 || names_low_byte {
            out.push(0x40 | u8::from(wide) << 3 | rxb);
        }
        out.extend_from_slice([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(encoding.map)]);
    }
    out.push(code);

    let modrm = |mode: u8, rm: u8| mode << 6 | (reg & 7) << 3 | rm & 7;
    match rm {
        Rm::Reg(number) => out.push(modrm(3, number)),
        Rm::Symbol(symbol) => {
            out.push(modrm(0, RBP));
            buffer.reference(symbol, 4 + imm_bytes);
        }
        Rm::Mem(Mem { base, index, scale, displacement }) => {
            let short = displacement >> displacement_shift;
            let (mode, displacement, displacement_bytes) = match base {
                None => (0, displacement, 4),
                Some(base) if displacement == 0 && base & 7 != RBP => (0, 0, 0),
                _ if i8::try_from(short).is_ok() && short << displacement_shift == displacement => (1, short, 1),
                _ => (2, displacement, 4),
            };
            match base {
                Some(base) if index.is_none() && base & 7 != RSP => out.push(modrm(mode, base)),
                _ => out
                    .extend([modrm(mode, RSP), scale << 6 | (index.unwrap_or(RSP) & 7) << 3 | base.unwrap_or(RBP) & 7]),
            }
            out.extend_from_slice(&displacement.to_le_bytes()[..displacement_bytes]);
        }
    }
    if imm_bytes != 0 {
        buffer.bytes.extend_from_slice(&imm.to_le_bytes()[..imm_bytes.into()]);
    }
}

/// An instruction whose register is in its opcode: `push`, `pop`, or `mov` of an immediate.
pub(super) fn encode_short(buffer: &mut Buffer, opcode: u8, wide: bool, reg: u8) {
    if wide || reg >= 8 {
        buffer.bytes.push(0x40 | u8::from(wide) << 3 | reg >> 3);
    }
    buffer.bytes.push(opcode | reg & 7);
}

/// The no-operation instructions that the manuals recommend, by length.
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

impl Branches for X64 {
    fn branch_bytes(condition: Option<u8>, long: bool) -> u32 {
        match condition {
            Some(condition) if Cond(condition).is_compound() => {
                let skips = Cond(condition) != Cond::FLOATS_DIFFER;
                X64::branch_bytes(Some(0), long && !skips) + X64::branch_bytes(Some(0), true)
            }
            _ if long => 5 + u32::from(condition.is_some()),
            _ => 2,
        }
    }

    fn is_near(_: Option<u8>, distance: i64) -> bool {
        i8::try_from(distance - 2).is_ok()
    }

    fn write_branch(out: &mut Vec<u8>, condition: Option<u8>, _: u16, long: bool, distance: i64) {
        if let Some(cond) = condition.map(Cond).filter(|cond| cond.is_compound()) {
            // Only the first of the two branches is known to be in reach.
            let (start, bytes) = (out.len(), X64::branch_bytes(condition, long));
            let (first, long, first_distance, second) = match cond {
                Cond::FLOATS_DIFFER => (Cond::NOT_EQUAL, long, distance, Cond::PARITY),
                _ => (Cond::PARITY, false, bytes.into(), Cond::EQUAL),
            };
            X64::write_branch(out, Some(first.0), 0, long, first_distance);
            return X64::write_branch(out, Some(second.0), 0, true, distance - (out.len() - start) as i64);
        }
        let displacement = (distance - i64::from(X64::branch_bytes(condition, long))) as i32;
        match (condition, long) {
            (None, false) => out.push(0xeb),
            (None, true) => out.push(0xe9),
            (Some(condition), false) => out.push(0x70 + condition),
            (Some(condition), true) => out.extend([0x0f, 0x80 + condition]),
        }
        out.extend_from_slice(&displacement.to_le_bytes()[..if long { 4 } else { 1 }]);
    }

    fn write_padding(out: &mut Vec<u8>, mut bytes: usize) {
        while bytes > 0 {
            let nop = NOPS[bytes.min(NOPS.len()) - 1];
            out.extend_from_slice(nop);
            bytes -= nop.len();
        }
    }

    fn invert(condition: u8) -> u8 {
        condition ^ 1
    }
}
