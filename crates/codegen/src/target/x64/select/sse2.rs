//! Stand-ins for the lines that came after SSE2, so that rules need not ask for them.
//!
//! Each does exactly what its line does, on 128 bits, in the forms that rules use. A stand-in may use other lines that
//! the target lacks, which are then replaced in turn.

use super::float::{ADD, COMPARE, DOWN, LESS, SUB, TO_NEAREST, TOWARDS_ZERO};
use super::masks::GREATER;
use super::operands::Input;
use super::{Selector, size_of};
use crate::ir::{Lane, Shape};
use crate::machine::code::VReg;
use crate::shuffle::Mask;
use crate::target::x64::table::Opcode::{self, *};

const UNPACK_LOW: [Opcode; 3] = [Punpcklbw, Punpcklwd, Punpckldq];

/// The immediate of `pshufd` or `shufps` that picks these lanes.
const fn pick(lanes: [i32; 4]) -> i32 {
    lanes[0] | lanes[1] << 2 | lanes[2] << 4 | lanes[3] << 6
}

/// The steps of counting bits: the width of the fields that are added in pairs, and the even ones in a byte.
const FIELDS: [(i32, u64); 3] = [(1, 0x55), (2, 0x33), (4, 0x0f)];
const ODD_LANES: i32 = pick([1, 1, 3, 3]);

impl Selector<'_> {
    #[inline]
    pub(super) fn lacks(&self, opcode: Opcode) -> bool {
        !self.has(opcode.row().feature)
    }

    #[cold]
    pub(super) fn unary_stand_in(&mut self, opcode: Opcode, size: u8, a: Input, imm: i32) -> VReg {
        let a = self.in_register(a);
        match opcode {
            Popcnt => self.count_ones(size, a),
            Movddup => self.unary_imm(Pshufd, 16, a, pick([0, 1, 0, 1])),
            Roundps => self.round(Shape::F32X4, a, imm),
            Roundpd => self.round(Shape::F64X2, a, imm),
            Pabsb | Pabsw => {
                let negated = self.negate(if opcode == Pabsb { Shape::I8X16 } else { Shape::I16X8 }, a);
                self.binary(if opcode == Pabsb { Pminub } else { Pmaxsw }, 16, negated, a)
            }
            Pabsd => {
                let negative = self.spread_signs(Lane::I32, a);
                let flipped = self.binary(Pxor, 16, a, negative);
                self.binary(Psubd, 16, flipped, negative)
            }
            Pmovsxbw | Pmovzxbw => self.extend(opcode == Pmovsxbw, a, 0..1),
            Pmovsxbd | Pmovzxbd => self.extend(opcode == Pmovsxbd, a, 0..2),
            Pmovsxbq | Pmovzxbq => self.extend(opcode == Pmovsxbq, a, 0..3),
            Pmovsxwd | Pmovzxwd => self.extend(opcode == Pmovsxwd, a, 1..2),
            Pmovsxwq | Pmovzxwq => self.extend(opcode == Pmovsxwq, a, 1..3),
            Pmovsxdq | Pmovzxdq => self.extend(opcode == Pmovsxdq, a, 2..3),
            _ => unreachable!("a rule has not asked for {opcode:?}"),
        }
    }

    #[cold]
    pub(super) fn binary_stand_in(&mut self, opcode: Opcode, a: Input, b: Input, imm: i32) -> VReg {
        let (a, b) = (self.in_register(a), self.in_register(b));
        match opcode {
            Roundss => self.round(Shape::F32, b, imm),
            Roundsd => self.round(Shape::F64, b, imm),
            Pminsb | Pmaxsb | Pminsd | Pmaxsd | Pminud | Pmaxud => {
                let [left, right] = [a, b].map(|lanes| match opcode {
                    Pminud | Pmaxud => self.with_bits(Pxor, Shape::I32X4, lanes, 1 << 31),
                    _ => lanes,
                });
                let greater =
                    self.binary(if matches!(opcode, Pminsb | Pmaxsb) { Pcmpgtb } else { Pcmpgtd }, 16, left, right);
                if matches!(opcode, Pmaxsb | Pmaxsd | Pmaxud) {
                    self.mix(greater, a, b)
                } else {
                    self.mix(greater, b, a)
                }
            }
            Pminuw | Pmaxuw => {
                let excess = self.binary(Psubusw, 16, a, b);
                if opcode == Pmaxuw { self.binary(Paddw, 16, excess, b) } else { self.binary(Psubw, 16, a, excess) }
            }
            Pcmpeqq => {
                let halves = self.binary(Pcmpeqd, 16, a, b);
                let exchanged = self.unary_imm(Pshufd, 16, halves, pick([1, 0, 3, 2]));
                self.binary(Pand, 16, halves, exchanged)
            }
            // Where the high halves are equal, the borrow from the low ones decides.
            Pcmpgtq => {
                let (borrows, equal) = (self.binary(Psubq, 16, b, a), self.binary(Pcmpeqd, 16, a, b));
                let (by_low, by_high) = (self.binary(Pand, 16, borrows, equal), self.binary(Pcmpgtd, 16, a, b));
                let greater = self.binary(Por, 16, by_low, by_high);
                self.unary_imm(Pshufd, 16, greater, ODD_LANES)
            }
            Pmulld => {
                let [odd_a, odd_b] = [a, b].map(|lanes| self.unary_imm(Pshufd, 16, lanes, ODD_LANES));
                let (even, odd) = (self.binary(Pmuludq, 16, a, b), self.binary(Pmuludq, 16, odd_a, odd_b));
                let low_halves = self.binary_imm(Shufps, 16, even, odd, pick([0, 2, 0, 2]));
                self.unary_imm(Pshufd, 16, low_halves, pick([0, 2, 1, 3]))
            }
            // Read as unsigned, a negative factor is 2^32 too large.
            Pmuldq => {
                let [from_a, from_b] = [(a, b), (b, a)].map(|(factor, other)| {
                    let negative = self.spread_signs(Lane::I32, factor);
                    self.binary(Pand, 16, negative, other)
                });
                let excess = self.binary(Paddd, 16, from_a, from_b);
                let (product, excess) = (self.binary(Pmuludq, 16, a, b), self.modify(PsllqImm, 16, excess, 32));
                self.binary(Psubq, 16, product, excess)
            }
            Pmulhrsw => {
                let (high, low, zero) = (self.binary(Pmulhw, 16, a, b), self.binary(Pmullw, 16, a, b), self.zero(16));
                let (doubled, top_of_low) = (self.binary(Paddw, 16, high, high), self.modify(PsrlwImm, 16, low, 14));
                let rounding = self.binary(Pavgw, 16, top_of_low, zero);
                self.binary(Paddw, 16, doubled, rounding)
            }
            Pmaddubsw => {
                let (even_a, raised_b) = (self.with_bits(Pand, Shape::I16X8, a, 0xff), self.modify(PsllwImm, 16, b, 8));
                let odd_a = self.modify(PsrlwImm, 16, a, 8);
                let [even, odd] = [(even_a, raised_b), (odd_a, b)].map(|(unsigned, in_high_bytes)| {
                    let signed = self.modify(PsrawImm, 16, in_high_bytes, 8);
                    self.binary(Pmullw, 16, unsigned, signed)
                });
                self.binary(Paddsw, 16, even, odd)
            }
            Packusdw => {
                let [a, b] = [a, b].map(|lanes| {
                    let negative = self.spread_signs(Lane::I32, lanes);
                    let positive = self.binary(Pandn, 16, negative, lanes);
                    self.with_bits(Psubd, Shape::I32X4, positive, 0x8000)
                });
                let packed = self.binary(Packssdw, 16, a, b);
                self.with_bits(Pxor, Shape::I16X8, packed, 0x8000)
            }
            Pshufb => self.look_up(a, b),
            Pinsrb => {
                let byte = self.unary(Movzx8, 4, b);
                let low = self.unary(Movd, 16, byte);
                let placed = self.slide(low, imm);
                let others = self.byte_constant(16, |byte| if byte == imm as usize { 0 } else { 0xff });
                let kept = self.binary(Pand, 16, a, others);
                self.binary(Por, 16, kept, placed)
            }
            Pinsrd => {
                let low = self.unary(Movd, 16, b);
                self.binary_imm(Insertps, 16, a, low, imm << 4)
            }
            Pinsrq => {
                let low = self.unary(Movq, 16, b);
                if imm == 0 {
                    self.binary_imm(Blendps, 16, a, low, 0b0011)
                } else {
                    self.binary(Punpcklqdq, 16, a, low)
                }
            }
            Blendps if imm == 0b0011 => {
                let low = self.unary_imm(Pshufd, 16, b, pick([0, 1, 0, 1]));
                self.binary_imm(Shufps, 16, low, a, pick([0, 1, 2, 3]))
            }
            Insertps if imm & 0xf == 0 => {
                let (from, to) = (imm >> 6, imm >> 4 & 3);
                // The new lane twice, then the one that stays in its half twice.
                let spread = self.unary_imm(Pshufd, 16, b, pick([from; 4]));
                let both = self.binary_imm(Shufps, 16, spread, a, pick([0, 0, to ^ 1, to ^ 1]));
                let [first, second] = if to % 2 == 0 { [0, 2] } else { [2, 0] };
                match to {
                    0 | 1 => self.binary_imm(Shufps, 16, both, a, pick([first, second, 2, 3])),
                    _ => self.binary_imm(Shufps, 16, a, both, pick([0, 1, first, second])),
                }
            }
            _ => unreachable!("a rule has not asked for {opcode:?}"),
        }
    }

    /// For `pextrb`, `pextrw`, `pextrd` and `pextrq` to a register.
    #[cold]
    pub(super) fn extract_stand_in(&mut self, opcode: Opcode, a: Input, lane: i32) -> VReg {
        let (a, bytes) = (self.in_register(a), i32::from(opcode.row().memory_bytes(16)));
        let lowered = self.slide(a, -lane * bytes);
        let low = self.move_out(if opcode == Pextrq { MovqOut } else { MovdOut }, lowered, 0);
        match opcode {
            Pextrb => self.unary(Movzx8, 4, low),
            Pextrw => self.unary(Movzx16, 4, low),
            _ => low,
        }
    }

    /// For `ptest`, of which only the zero flag is read, and for the extractions to memory.
    #[cold]
    pub(super) fn no_result_stand_in(&mut self, opcode: Opcode, a: Input, b: Input, imm: i32) {
        if opcode != Ptest {
            let lane = self.extract_stand_in(opcode, a, imm);
            return self.with_register(MovStore, opcode.row().memory_bytes(16), lane, b, 0);
        }
        let both = match (a, b) {
            (Input::Value(a), Input::Value(b)) if a == b => self.get(a),
            _ => self.binary(Pand, 16, a, b),
        };
        let zero_bytes = self.with_bits(Pcmpeqb, Shape::I8X16, both, 0);
        let bits = self.unary(Pmovmskb, 16, zero_bytes);
        self.line(CmpImm, 4, 0xffff, &[], bits.into());
    }

    /// The bits of `if_set` where `mask` has ones, else those of `if_clear`.
    pub(super) fn mix(&mut self, mask: VReg, if_set: impl Into<Input>, if_clear: impl Into<Input>) -> VReg {
        let (chosen, rest) = (self.binary(Pand, 16, mask, if_set), self.binary(Pandn, 16, mask, if_clear));
        self.binary(Por, 16, chosen, rest)
    }

    /// Fills each lane with its top bit. For 16-bit lanes, each byte is filled with its own.
    pub(super) fn spread_signs(&mut self, lane: Lane, a: VReg) -> VReg {
        if lane.bytes() < 4 {
            let zero = self.zero(16);
            return self.binary(Pcmpgtb, 16, zero, a);
        }
        let tops = if lane.bytes() == 8 { self.unary_imm(Pshufd, 16, a, ODD_LANES) } else { a };
        self.modify(PsradImm, 16, tops, 31)
    }

    /// Does any mask, for which the planner may find no moves without `pshufb`: one shift for each distance.
    #[cold]
    pub(super) fn shuffle_by_shifts(&mut self, inputs: [VReg; 2], mask: &Mask) -> VReg {
        let mut result = None;
        for (input, distance) in (0..2).flat_map(|input| (-15..16).map(move |distance| (input, distance))) {
            let is_moved = |byte: usize| {
                let entry = usize::from(mask.0[byte]);
                entry / 16 == input && byte as i32 - (entry % 16) as i32 == distance
            };
            if (0..16).any(is_moved) {
                let shifted = self.slide(inputs[input], distance);
                let wanted = self.byte_constant(16, |byte| if is_moved(byte) { 0xff } else { 0 });
                let part = self.binary(Pand, 16, shifted, wanted);
                result = Some(result.map_or(part, |sum| self.binary(Por, 16, sum, part)));
            }
        }
        result.unwrap_or_else(|| self.zero(16))
    }

    /// What `pshufb` does with equal indices, for a byte or a 16-bit lane.
    pub(super) fn repeat_first_lane(&mut self, lane: Lane, a: VReg) -> VReg {
        let words = if lane == Lane::I8 { self.binary(Punpcklbw, 16, a, a) } else { a };
        let low = self.unary_imm(Pshuflw, 16, words, 0);
        self.unary_imm(Pshufd, 16, low, 0)
    }

    /// Each byte's number of set bits, without a table.
    pub(super) fn count_in_bytes(&mut self, a: impl Into<Input>) -> VReg {
        FIELDS.into_iter().fold(self.in_register(a), |fields, (width, even)| {
            let shifted = self.modify(PsrlwImm, 16, fields, width);
            let [low, high] = [fields, shifted].map(|fields| self.with_bits(Pand, Shape::I8X16, fields, even));
            self.binary(Paddb, 16, low, high)
        })
    }

    /// Moves all bytes up, or down for a negative distance.
    fn slide(&mut self, a: VReg, distance: i32) -> VReg {
        if distance == 0 { a } else { self.modify(if distance > 0 { Pslldq } else { Psrldq }, 16, a, distance.abs()) }
    }

    /// Doubles the low lanes once for each of `steps`, which number the lanes from bytes on.
    fn extend(&mut self, is_signed: bool, a: VReg, steps: std::ops::Range<usize>) -> VReg {
        steps.fold(a, |lanes, step| {
            let zero = self.zero(16);
            let upper = if is_signed { self.binary(GREATER[step], 16, zero, lanes) } else { zero };
            self.binary(UNPACK_LOW[step], 16, lanes, upper)
        })
    }

    /// Tries each rotation of the table, and keeps the bytes whose index lies that far ahead of them.
    fn look_up(&mut self, table: VReg, indices: VReg) -> VReg {
        let (bytes, positions) = (Shape::I8X16, self.byte_constant(16, |byte| byte as u8));
        let distances = self.binary(Psubb, 16, indices, positions);
        let distances = self.with_bits(Pand, bytes, distances, 15);
        let mut found = self.zero(16);
        for start in 0..4 {
            let (down, around) = (self.slide(table, -start), self.slide(table, (16 - start) % 16));
            let rotated = if start == 0 { table } else { self.binary(Por, 16, down, around) };
            for step in 0..4 {
                let rotated = self.unary_imm(Pshufd, 16, rotated, pick([0, 1, 2, 3].map(|lane| (lane + step) % 4)));
                let is_there = self.with_bits(Pcmpeqb, bytes, distances, (4 * step + start) as u64);
                let chosen = self.binary(Pand, 16, is_there, rotated);
                found = self.binary(Por, 16, found, chosen);
            }
        }
        let is_outside = self.spread_signs(Lane::I8, indices);
        self.binary(Pandn, 16, is_outside, found)
    }

    /// Adding the least number without fraction bits rounds to the nearest integer. The other modes correct that by 1.
    fn round(&mut self, shape: Shape, a: VReg, mode: i32) -> VReg {
        let (size, sign_bit) = (size_of(shape), 1 << (shape.lane.bits() - 1));
        let [whole, one] = match shape.lane {
            Lane::F32 => [(1u32 << 23) as f32, 1.0].map(|value| value.to_bits().into()),
            _ => [(1u64 << 52) as f64, 1.0].map(f64::to_bits),
        };
        let (sign, magnitude) =
            (self.with_bits(Andps, shape, a, sign_bit), self.with_bits(Andps, shape, a, sign_bit - 1));
        let whole = self.splat_constant(shape, whole);
        let has_fraction = self.binary_imm(COMPARE.of(shape), size, magnitude, whole, LESS);
        let addend = self.binary(Andps, size, has_fraction, whole);
        let sum = self.binary(ADD.of(shape), size, magnitude, addend);
        let mut rounded = self.binary(SUB.of(shape), size, sum, addend);
        if mode != TO_NEAREST {
            let exact = if mode == TOWARDS_ZERO { magnitude } else { a };
            if mode != TOWARDS_ZERO {
                rounded = self.binary(Orps, size, rounded, sign);
            }
            let goes_down = mode == TOWARDS_ZERO || mode == DOWN;
            let (lesser, greater) = if goes_down { (exact, rounded) } else { (rounded, exact) };
            let is_off = self.binary_imm(COMPARE.of(shape), size, lesser, greater, LESS);
            let step = self.with_bits(Andps, shape, is_off, one);
            rounded = self.binary(if goes_down { SUB.of(shape) } else { ADD.of(shape) }, size, rounded, step);
        }
        self.binary(Orps, size, rounded, sign)
    }

    /// Sums ever wider fields, and then the bytes by a multiplication.
    fn count_ones(&mut self, size: u8, a: VReg) -> VReg {
        let low_bits = (u64::MAX >> (64 - 8 * size)) / 0xff;
        let counts = FIELDS.into_iter().fold(a, |fields, (width, even)| {
            let (even, shifted) = (self.int_constant(low_bits * even), self.modify(ShrImm, size, fields, width));
            let [low, high] = [fields, shifted].map(|fields| self.binary(And, size, fields, even));
            self.binary(Add, size, low, high)
        });
        let ones = self.int_constant(low_bits);
        let sums = self.binary(Imul, size, counts, ones);
        self.modify(ShrImm, size, sums, 8 * i32::from(size) - 8)
    }
}
