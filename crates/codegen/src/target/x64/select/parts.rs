//! Moves between the 128-bit parts of a wide vector.

use super::operands::Input;
use super::{Selector, size_of};
use crate::ir::{self, Op, SHUFFLE_ZERO, Value};
use crate::machine::code::{Kind, Operand, VReg};
use crate::shuffle::Mask;
use crate::target::x64::abi::vector_class;
use crate::target::x64::features::Feature;
use crate::target::x64::inst::Inst;
use crate::target::x64::table::Opcode::{self, *};

const PART: usize = 16;

/// The lane of `bytes` bytes that each lane of the result is, if the mask moves only such lanes. Zero bytes count as
/// any.
fn lanes_of(mask: &[u8], bytes: usize) -> Option<Vec<usize>> {
    let lane = |entries: &[u8]| {
        let mut named = entries.iter().zip(0..).filter(|(entry, _)| **entry < SHUFFLE_ZERO);
        let lane = named.clone().next().map_or(0, |(&entry, _)| usize::from(entry) / bytes);
        named.all(|(&entry, byte)| usize::from(entry) == lane * bytes + byte).then_some(lane)
    };
    mask.chunks(bytes).map(lane).collect()
}

/// The immediate that picks four things.
fn picks(lanes: &[usize]) -> i32 {
    lanes.iter().rfold(0, |imm, &lane| imm << 2 | lane as i32 & 3)
}

impl Selector<'_> {
    pub(super) fn select_halves(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, _], size) = (inst.args, size_of(inst.shape));
        match inst.op {
            Op::LowHalf => self.get(a),
            Op::HighHalf => match self.sole(a, Op::LowHalf) {
                Some(low) => self.part(64, low.args[0], 1),
                None => self.high_half(size, a),
            },
            // Any instruction clears the rest of its register.
            _ if self.is_zero(b) => {
                let operands = [Operand::write(self.new_vreg(vector_class(size))), Operand::read(self.get(a))];
                self.emit(Inst::Line { opcode: Movaps, size: size / 2, imm: 0, address: None }, Kind::Plain, &operands);
                operands[0].vreg
            }
            _ => match self.sole(b, Op::Concat) {
                // Each of these can read memory.
                Some(high) => {
                    let three = self.binary_imm(Insert128, size, a, high.args[0], 2);
                    self.binary_imm(Insert128, size, three, high.args[1], 3)
                }
                None => self.binary_imm(if size == 32 { Insert128 } else { Insert256 }, size, a, b, 1),
            },
        }
    }

    pub(super) fn high_half(&mut self, size: u8, vector: impl Into<Input>) -> VReg {
        self.take_out(if size == 32 { Extract128 } else { Extract256 }, size, vector.into(), 1)
    }

    pub(super) fn part(&mut self, size: u8, vector: impl Into<Input>, part: i32) -> VReg {
        self.take_out(Extract128, size, vector.into(), part)
    }

    pub(super) fn take_out(&mut self, opcode: Opcode, size: u8, vector: Input, imm: i32) -> VReg {
        let result = self.new_vreg(vector_class(opcode.row().memory_bytes(size).max(16)));
        let operands = [Operand::write(result), Operand::read(self.in_register(vector))];
        self.emit(Inst::Line { opcode, size, imm, address: None }, Kind::Plain, &operands);
        result
    }

    pub(super) fn select_wide_shuffle(&mut self, inst: &ir::Inst) -> VReg {
        let ([a, b, _], size, mask) = (inst.args, size_of(inst.shape), self.func.bytes(inst));
        // What other CPUs need two shuffles for, VBMI does in one.
        if let Some(inner) = self.local(a).filter(|inner| inner.op == Op::Shuffle && inner.args[0] == inner.args[1])
            && (a == b && self.use_count(a) == 2 && self.has(Feature::Vbmi))
        {
            let first = self.func.bytes(&inner);
            let both: Vec<u8> =
                mask.iter().map(|&entry| first.get(usize::from(entry)).copied().unwrap_or(entry)).collect();
            if !both.contains(&SHUFFLE_ZERO) && both.iter().all(|&entry| entry < size || entry > SHUFFLE_ZERO) {
                let source = inner.args[0];
                return self.permute_lanes(size, source, source, &both, true).expect("VBMI moves any bytes");
            }
        }
        if let Some(planned) = Mask::of_parts(mask).and_then(|common| self.planned_shuffle(size, [a, b], &common)) {
            return planned;
        }
        let stays =
            |(byte, &entry): (usize, &u8)| entry >= SHUFFLE_ZERO || usize::from(entry % size) / PART == byte / PART;
        let has_one_source = !mask.iter().any(|entry| (size..SHUFFLE_ZERO).contains(entry));
        let is_one_look_up = has_one_source && mask.iter().enumerate().all(stays);
        let Some(moved) = (!is_one_look_up).then(|| self.permute_lanes(size, a, b, mask, has_one_source)).flatten()
        else {
            return self.look_up_rotations(size, [a, b], mask);
        };
        if !mask.contains(&SHUFFLE_ZERO) {
            return moved;
        }
        let kept = self.whole_constant(size, |byte| if mask[byte] == SHUFFLE_ZERO { 0 } else { 0xff });
        self.binary(Pand, size, moved, kept)
    }

    /// One instruction that gets all but the zeros right, if there is one.
    fn permute_lanes(&mut self, size: u8, a: Value, b: Value, mask: &[u8], has_one_source: bool) -> Option<VReg> {
        match lanes_of(mask, PART).as_deref() {
            Some(&[low, high]) if !has_one_source => {
                return Some(self.binary_imm(Perm2i128, size, a, b, (high << 4 | low) as i32));
            }
            Some(parts @ &[p, q, r, s]) if p / 4 == q / 4 && r / 4 == s / 4 => {
                let [low, high] = [p, r].map(|part| self.get([a, b][part / 4]));
                return Some(self.binary_imm(Shufi64x2, size, low, high, picks(parts)));
            }
            _ => {}
        }
        if let Some(lanes) = lanes_of(mask, 8).filter(|_| size == 32 && has_one_source) {
            return Some(self.unary_imm(Permq, size, a, picks(&lanes)));
        }
        let lines = [(4, Permd, Permt2d), (2, Permw, Permt2w), (1, Permb, Permt2b)];
        let (bytes, opcode, lanes) = lines.into_iter().find_map(|(bytes, of_one, of_two)| {
            let opcode = if has_one_source { of_one } else { of_two };
            Some((bytes, opcode, lanes_of(mask, bytes).filter(|_| self.has(opcode.row().feature))?))
        })?;
        let indices = self.whole_constant(size, |byte| if byte % bytes == 0 { lanes[byte / bytes] as u8 } else { 0 });
        Some(match has_one_source {
            true => self.binary(opcode, size, indices, a),
            false => self.ternary_imm(opcode, size, [a.into(), indices.into(), b.into()], 0),
        })
    }

    /// Any shuffle: each rotation of each operand's parts gives the bytes that it has brought into their part.
    fn look_up_rotations(&mut self, size: u8, operands: [Value; 2], mask: &[u8]) -> VReg {
        let parts = mask.len() / PART;
        let mut result = None;
        for (operand, rotation) in (0..2).flat_map(|operand| (0..parts).map(move |rotation| (operand, rotation))) {
            let gives =
                |byte: usize| usize::from(mask[byte]) / PART == operand * parts + (byte / PART + rotation) % parts;
            if !(0..mask.len()).any(gives) {
                continue;
            }
            let source = self.get(operands[operand]);
            let rotated = match (rotation, parts) {
                (0, _) => source,
                (_, 2) => self.unary_imm(Permq, size, source, picks(&[2, 3, 0, 1])),
                _ => self.binary_imm(Shufi64x2, size, source, source, picks(&[0, 1, 2, 3].map(|part| part + rotation))),
            };
            let indices = self.whole_constant(size, |byte| if gives(byte) { mask[byte] % 16 } else { SHUFFLE_ZERO });
            let found = self.binary(Pshufb, size, rotated, indices);
            result = Some(result.map_or(found, |earlier| self.binary(Por, size, earlier, found)));
        }
        result.unwrap_or_else(|| self.zero(size))
    }
}
