//! Integer operations on vectors, for every width.

use super::operands::Input;
use super::{Selector, size_of};
use crate::ir::{Inst, Lane, Op, Shape, Value};
use crate::machine::code::VReg;
use crate::target::x64::features::Feature;
use crate::target::x64::table::Opcode::{self, *};

pub(super) const SUB: [Opcode; 4] = [Psubb, Psubw, Psubd, Psubq];

/// The one line that does a binary operation on these lanes, if there is one.
pub(super) fn direct(op: Op, lane: Lane) -> Option<Opcode> {
    let by_lane: &[Opcode] = match op {
        Op::Add => &[Paddb, Paddw, Paddd, Paddq],
        Op::Sub => &SUB,
        Op::SAddSat => &[Paddsb, Paddsw],
        Op::UAddSat => &[Paddusb, Paddusw],
        Op::SSubSat => &[Psubsb, Psubsw],
        Op::USubSat => &[Psubusb, Psubusw],
        Op::SMin => &[Pminsb, Pminsw, Pminsd],
        Op::UMin => &[Pminub, Pminuw, Pminud],
        Op::SMax => &[Pmaxsb, Pmaxsw, Pmaxsd],
        Op::UMax => &[Pmaxub, Pmaxuw, Pmaxud],
        Op::UAverage => &[Pavgb, Pavgw],
        Op::SNarrow => &[Packsswb, Packssdw],
        Op::UNarrow => &[Packuswb, Packusdw],
        Op::And | Op::MaskAnd => return Some(Pand),
        Op::Or | Op::MaskOr => return Some(Por),
        Op::Xor | Op::MaskXor => return Some(Pxor),
        Op::Q15MulRelaxed => return Some(Pmulhrsw),
        Op::Dot => return Some(Pmaddwd),
        Op::Mul if lane == Lane::I16 => return Some(Pmullw),
        _ => return None,
    };
    by_lane.get(lane as usize).copied()
}

/// A shift's count.
#[derive(Clone, Copy)]
enum Count {
    Constant(i32),
    /// In the low 64 bits of a vector register.
    Register(VReg),
}

impl Selector<'_> {
    pub(super) fn select_vector(&mut self, inst: &Inst) -> VReg {
        let ([a, b, c], shape, size) = (inst.args, inst.shape, size_of(inst.shape));
        if let Some(opcode) = direct(inst.op, shape.lane) {
            return self.binary(opcode, size, a, b);
        }
        match (inst.op, shape.lane) {
            (Op::Not, _) => self.complement(size, a),
            (Op::AndNot, _) => self.binary(Pandn, size, b, a),
            (Op::BitSelect, _) => {
                let mask = self.get(a);
                let (chosen, rest) = (self.binary(Pand, size, mask, b), self.binary(Pandn, size, mask, c));
                self.binary(Por, size, chosen, rest)
            }
            (Op::Neg, _) => self.negate(shape, a),
            (Op::Abs, Lane::I64) => {
                let a = self.get(a);
                let negated = self.negate(shape, a);
                self.blend(shape, a, negated, a)
            }
            (Op::Abs, lane) => self.unary([Pabsb, Pabsw, Pabsd][lane as usize], size, a),
            (Op::Mul, Lane::I32) => self.multiply_words(shape, a, b),
            (Op::Mul, _) => self.multiply_longs(shape, a, b),
            (Op::Q15Mul, _) => {
                let product = self.binary(Pmulhrsw, size, a, b);
                // Only the least value squared overflows, and nothing else gives the least value.
                let is_least = |lane: &[u8; 2]| *lane == i16::MIN.to_le_bytes();
                if self.func.vector_constant(b).is_some_and(|bytes| !bytes.as_chunks().0.iter().any(is_least)) {
                    return product;
                }
                let overflowed = self.with_bits(Pcmpeqw, shape, product, 0x8000);
                self.binary(Pxor, size, product, overflowed)
            }
            // `pmaddubsw` reads its first source as unsigned and its second as signed.
            (Op::DotRelaxed, _) => self.binary(Pmaddubsw, size, b, a),
            (Op::SAddPairs, Lane::I16) => {
                let ones = self.splat_constant(shape, 0x0101);
                self.binary(Pmaddubsw, size, ones, a)
            }
            (Op::UAddPairs, Lane::I16) => self.with_bits(Pmaddubsw, shape, a, 0x0101),
            (Op::UAddPairs, _) if self.func.possible_bits(a, shape.with_lane(Lane::I16)) >> 15 != 0 => {
                let a = self.get(a);
                let (low, high) = (self.with_bits(Pand, shape, a, 0xffff), self.modify(PsrldImm, size, a, 16));
                self.binary(Paddd, size, low, high)
            }
            (Op::SAddPairs | Op::UAddPairs, _) => self.with_bits(Pmaddwd, shape, a, 0x0001_0001),
            (Op::Popcnt, _) if self.lacks(Pshufb) => self.count_in_bytes(a),
            (Op::Popcnt, _) => {
                let a = self.get(a);
                let (counts, shifted) =
                    (self.byte_constant(size, |nibble| nibble.count_ones() as u8), self.modify(PsrlwImm, size, a, 4));
                let [low, high] = [a, shifted].map(|bytes| {
                    let nibbles = self.with_bits(Pand, shape, bytes, 0x0f);
                    self.binary(Pshufb, size, counts, nibbles)
                });
                self.binary(Paddb, size, low, high)
            }
            (Op::Shl | Op::SShr | Op::UShr, _) => self.shift_lanes(inst),
            (op, _) => unreachable!("{op:?} is not an integer vector operation"),
        }
    }

    pub(super) fn complement(&mut self, size: u8, a: impl Into<Input>) -> VReg {
        let ones = self.ones(size);
        self.binary(Pxor, size, a, ones)
    }

    pub(super) fn negate(&mut self, shape: Shape, a: impl Into<Input>) -> VReg {
        let zero = self.zero(size_of(shape));
        self.binary(SUB[shape.lane as usize], size_of(shape), zero, a)
    }

    /// Whether each lane of `value` is its own lower half, sign-extended.
    fn fits_signed_half(&self, value: Value, shape: Shape) -> bool {
        let (inst, half) = (self.def(value), shape.lane.bits() / 2);
        match inst.op {
            Op::SExtend | Op::SExtendHigh if inst.shape == shape => true,
            Op::SShr if inst.shape == shape => {
                self.func.constant(inst.args[1]).is_some_and(|count| count as u32 & half != 0)
            }
            _ => self.func.possible_bits(value, shape) >> (half - 1) == 0,
        }
    }

    /// `pmulld` is slow. Where one factor has 15 bits and the other 16, `pmaddwd` adds zero to the same product.
    fn multiply_words(&mut self, shape: Shape, a: Value, b: Value) -> VReg {
        let is_short = |a, b| self.func.possible_bits(a, shape) >> 15 == 0 && self.fits_signed_half(b, shape);
        self.binary(if is_short(a, b) || is_short(b, a) { Pmaddwd } else { Pmulld }, size_of(shape), a, b)
    }

    fn multiply_longs(&mut self, shape: Shape, a: Value, b: Value) -> VReg {
        let size = size_of(shape);
        let has_high_half = [a, b].map(|factor| self.func.possible_bits(factor, shape) >> 32 != 0);
        if has_high_half == [false; 2] {
            return self.binary(Pmuludq, size, a, b);
        } else if self.fits_signed_half(a, shape) && self.fits_signed_half(b, shape) {
            return self.binary(Pmuldq, size, a, b);
        } else if self.has(Feature::Avx512) {
            return self.binary(Pmullq, size, a, b);
        }
        let (a, b) = (self.get(a), self.get(b));
        let mut crossed = None;
        for ((factor, other), _) in [(a, b), (b, a)].into_iter().zip(has_high_half).filter(|&(_, has)| has) {
            let high = self.modify(PsrlqImm, size, factor, 32);
            let product = self.binary(Pmuludq, size, high, other);
            crossed = Some(crossed.map_or(product, |sum| self.binary(Paddq, size, sum, product)));
        }
        let low = self.binary(Pmuludq, size, a, b);
        crossed.map_or(low, |crossed| {
            let high = self.modify(PsllqImm, size, crossed, 32);
            self.binary(Paddq, size, low, high)
        })
    }

    /// One shift instruction, on lanes of 16, 32 or 64 bits.
    fn shift_line(&mut self, op: Op, shape: Shape, a: impl Into<Input>, count: Count) -> VReg {
        let lines: &[(Opcode, Opcode)] = match op {
            Op::Shl => &[(PsllwImm, Psllw), (PslldImm, Pslld), (PsllqImm, Psllq)],
            Op::UShr => &[(PsrlwImm, Psrlw), (PsrldImm, Psrld), (PsrlqImm, Psrlq)],
            _ => &[(PsrawImm, Psraw), (PsradImm, Psrad), (PsraqImm, Psraq)],
        };
        let (by_constant, by_register) = lines[(shape.lane as usize).max(1) - 1];
        match count {
            Count::Constant(count) => self.modify(by_constant, size_of(shape), a, count),
            Count::Register(count) => self.binary(by_register, size_of(shape), a, count),
        }
    }

    /// `bits >> count` in every lane.
    fn shifted_constant(&mut self, shape: Shape, bits: u64, count: Count) -> VReg {
        if let Count::Constant(count) = count {
            return self.splat_constant(shape, bits >> count);
        }
        let words = if shape.lane == Lane::I8 { shape.with_lane(Lane::I16) } else { shape };
        let constant = self.splat_constant(words, bits);
        let shifted = self.shift_line(Op::UShr, words, constant, count);
        if shape == words {
            return shifted;
        } else if self.lacks(Pshufb) {
            return self.repeat_first_lane(Lane::I8, shifted);
        }
        let first_byte = self.zero(size_of(shape));
        self.binary(Pshufb, size_of(shape), shifted, first_byte)
    }

    fn shift_lanes(&mut self, inst: &Inst) -> VReg {
        let ([a, count, _], shape, size) = (inst.args, inst.shape, size_of(inst.shape));
        let last_bit = shape.lane.bits() as i32 - 1;
        let count = match self.immediate(count, 4) {
            Some(count) => Count::Constant(count & last_bit),
            None => {
                let count = self.modify(AndImm, 4, count, last_bit);
                Count::Register(self.unary(Movd, 16, count))
            }
        };
        match (inst.op, shape.lane, count) {
            (Op::Shl, lane, Count::Constant(1)) => {
                let a = self.get(a);
                self.binary([Paddb, Paddw, Paddd, Paddq][lane as usize], size, a, a)
            }
            (Op::SShr, Lane::I64, _) if self.has(Feature::Avx512) => self.shift_line(Op::SShr, shape, a, count),
            (Op::SShr, lane @ (Lane::I8 | Lane::I64), Count::Constant(count)) if count == last_bit => {
                let zero = self.zero(size);
                self.binary(if lane == Lane::I8 { Pcmpgtb } else { Pcmpgtq }, size, zero, a)
            }
            // There is no arithmetic shift of these lanes: shift in zeros, then extend the sign from where it is.
            (Op::SShr, lane @ (Lane::I8 | Lane::I64), _) => {
                let (shifted, sign) =
                    (self.shift_right(shape, a, count), self.shifted_constant(shape, 1 << last_bit, count));
                let flipped = self.binary(Pxor, size, shifted, sign);
                self.binary(SUB[lane as usize], size, flipped, sign)
            }
            (Op::UShr, ..) => self.shift_right(shape, a, count),
            // Bytes are shifted as words, without the bits that would cross between them.
            (Op::Shl, Lane::I8, _) => {
                let staying = self.shifted_constant(shape, 0xff, count);
                let kept = self.binary(Pand, size, a, staying);
                self.shift_line(Op::Shl, shape, kept, count)
            }
            (op, ..) => self.shift_line(op, shape, a, count),
        }
    }

    fn shift_right(&mut self, shape: Shape, a: Value, count: Count) -> VReg {
        let shifted = self.shift_line(Op::UShr, shape, a, count);
        if shape.lane != Lane::I8 {
            return shifted;
        }
        let own_bits = self.shifted_constant(shape, 0xff, count);
        self.binary(Pand, size_of(shape), shifted, own_bits)
    }
}
