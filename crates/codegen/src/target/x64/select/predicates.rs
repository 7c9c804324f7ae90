//! Masks in the mask registers of AVX-512.
//!
//! Between instructions a mask is a vector at every width. A rule that consumes one computes it into a mask register
//! instead, where that is the only way (at 512 bits) or a shorter one (for unsigned orders).

use super::operands::Input;
use super::vector::direct;
use super::{Selector, float, size_of};
use crate::ir::{self, FloatCond, IntCond, Lane, Op, Shape, Value};
use crate::machine::code::{Kind, Operand, Role, VReg};
use crate::target::x64::abi::vector_class;
use crate::target::x64::features::Feature;
use crate::target::x64::inst::{Cond, Inst, Others};
use crate::target::x64::table::Opcode::{self, *};

const SIGNED: [Opcode; 4] = [Kcmpb, Kcmpw, Kcmpd, Kcmpq];
const UNSIGNED: [Opcode; 3] = [Kcmpub, Kcmpuw, Kcmpud];
const ANY_COMMON_BIT: [Opcode; 4] = [Ktestb, Ktestw, Ktestd, Ktestq];
const NO_COMMON_BIT: [Opcode; 4] = [Ktestnb, Ktestnw, Ktestnd, Ktestnq];
const FROM_SIGNS: [Opcode; 4] = [Pmovb2m, Pmovw2m, Pmovd2m, Pmovq2m];
const TO_LANES: [Opcode; 4] = [Pmovm2b, Pmovm2w, Pmovm2d, Pmovm2q];
const BLEND: [Opcode; 4] = [Pblendmb, Pblendmw, Pblendmd, Pblendmq];

/// The immediates of an integer comparison, in the order of [`IntCond`].
const RELATIONS: [i32; 10] = [0, 4, 1, 5, 6, 2, 1, 5, 6, 2];
/// The immediates of a float comparison, in the order of [`FloatCond`].
const FLOAT_RELATIONS: [i32; 6] = [0, 4, 1, 2, 14, 13];
/// The bit of either immediate that negates it.
const NEGATE: i32 = 4;
/// Each level holds one of the seven mask registers while the next is computed.
const LOGIC_DEPTH: u32 = 4;

fn rank(shape: Shape) -> usize {
    shape.lane.as_int() as usize
}

impl Selector<'_> {
    pub(super) fn wants_predicate(&self, mask: Value, shape: Shape) -> bool {
        let is_unsigned = || self.sole(mask, Op::ICmp).is_some_and(|compare| compare.int_cond().is_unsigned());
        self.has(Feature::Avx512) && (shape.bytes() == 64 || is_unsigned())
    }

    pub(super) fn select_with_predicate(&mut self, value: Value, inst: &ir::Inst) -> Option<VReg> {
        let (a, shape, size) = (inst.args[0], inst.shape, size_of(inst.shape));
        let predicate = match inst.op {
            Op::ICmp | Op::FCmp if size == 64 => self.predicate(value, false, 0),
            Op::ICmp if matches!(inst.int_cond(), IntCond::ULt | IntCond::UGt) => self.predicate(value, false, 0),
            Op::MaskFromBits => self.unary(KmovIn, 8, a),
            Op::Blend if self.wants_predicate(a, shape) => return self.blend_by_predicate(inst),
            Op::MaskToBits if self.wants_predicate(a, shape) || size == 32 && shape.lane == Lane::I16 => {
                let predicate = self.predicate(a, false, LOGIC_DEPTH);
                return Some(self.unary(if shape.lanes() > 32 { KmovOut } else { KmovdOut }, 8, predicate));
            }
            _ => return None,
        };
        Some(self.unary(TO_LANES[rank(shape)], size, predicate))
    }

    /// A mask register that holds the mask, or its complement.
    fn predicate(&mut self, mask: Value, invert: bool, depth: u32) -> VReg {
        let shape = Shape::of(self.func.ty(mask));
        let (size, negate) = (size_of(shape), if invert { NEGATE } else { 0 });
        let test = |wants_bits: bool| (if wants_bits { ANY_COMMON_BIT } else { NO_COMMON_BIT })[rank(shape)];
        match self.local(mask) {
            Some(compare @ ir::Inst { op: Op::ICmp, args: [a, b, _], .. }) => match compare.int_cond() {
                cond @ (IntCond::Eq | IntCond::Ne) if self.is_zero(b) => {
                    let opcode = test((cond == IntCond::Ne) != invert);
                    if let Some(and) = self.sole(a, Op::And) {
                        return self.binary(opcode, size, and.args[0], and.args[1]);
                    }
                    let a = self.get(a);
                    self.binary(opcode, size, a, a)
                }
                cond => {
                    let opcode = if cond.is_unsigned() { UNSIGNED[rank(shape)] } else { SIGNED[rank(shape)] };
                    let (a, b, cond) =
                        if self.can_fold(a, opcode, size) { (b, a, cond.swapped()) } else { (a, b, cond) };
                    self.binary_imm(opcode, size, a, b, RELATIONS[cond as usize] ^ negate)
                }
            },
            Some(compare @ ir::Inst { op: Op::FCmp, args: [a, b, _], .. }) => {
                let cond: FloatCond = compare.float_cond();
                let opcode = if shape.lane == Lane::I32 { Kcmpps } else { Kcmppd };
                self.binary_imm(opcode, size, a, b, FLOAT_RELATIONS[cond as usize] ^ negate)
            }
            Some(ir::Inst { op: Op::MaskNot, args: [a, ..], .. }) if depth > 0 => self.predicate(a, !invert, depth - 1),
            Some(ir::Inst { op: op @ (Op::MaskAnd | Op::MaskOr | Op::MaskXor), args: [a, b, _], .. })
                if depth > 0 && self.has_one_use(mask) =>
            {
                let opcode = match op {
                    Op::MaskXor => Kxor,
                    _ if (op == Op::MaskAnd) != invert => Kand,
                    _ => Kor,
                };
                let a = self.predicate(a, invert, depth - 1);
                let b = self.predicate(b, invert && op != Op::MaskXor, depth - 1);
                self.binary(opcode, 8, a, b)
            }
            _ => {
                let lanes = self.get(mask);
                self.binary(test(!invert), size, lanes, lanes)
            }
        }
    }

    /// Masked lanes do not fault, so no load may be folded into a masked line.
    fn masked(&mut self, opcode: Opcode, size: u8, predicate: VReg, others: Others, sources: &[Input]) -> VReg {
        let role = if others == Others::Kept { Role::TiedDef } else { Role::Def };
        let mut operands = vec![Operand::new(role, self.new_vreg(vector_class(size)))];
        operands.extend(sources.iter().map(|&source| Operand::read(self.in_register(source))));
        operands[sources.len()].memory_bytes = size;
        operands.push(Operand::read(predicate));
        self.emit(Inst::Masked { opcode, size, others }, Kind::Plain, &operands);
        operands[0].vreg
    }

    /// The line that computes `value` in lanes of this size, with its sources, if nothing else needs the value.
    fn maskable(&self, value: Value, shape: Shape) -> Option<(Opcode, Value, Value)> {
        let inst = self.local(value).filter(|inst| inst.shape.as_int() == shape && self.has_one_use(value))?;
        let opcode = match inst.op {
            Op::FAdd => float::ADD.of(inst.shape),
            Op::FSub => float::SUB.of(inst.shape),
            // The lanes of these lines are not those of the operation.
            Op::And | Op::Or | Op::Xor => return None,
            op => direct(op, shape.lane)?,
        };
        Some((opcode, inst.args[0], inst.args[1]))
    }

    fn blend_by_predicate(&mut self, blend: &ir::Inst) -> Option<VReg> {
        let ([test, if_true, if_false], shape, size) = (blend.args, blend.shape, size_of(blend.shape));
        if !matches!(self.local(test)?.op, Op::ICmp | Op::FCmp) && !self.has_one_use(test) {
            return None;
        }
        if let Some(compare) = self
            .sole(test, Op::FCmp)
            .filter(|compare| compare.args[..2].contains(&if_true) && compare.args[..2].contains(&if_false))
        {
            return Some(self.select_by_float(&compare, if_true, if_false));
        }
        let invert = self.is_zero(if_true) || self.maskable(if_false, shape).is_some();
        let (chosen, other) = if invert { (if_false, if_true) } else { (if_true, if_false) };
        let (predicate, blend) = (self.predicate(test, invert, LOGIC_DEPTH), BLEND[rank(shape)]);
        Some(match (self.maskable(chosen, shape), self.is_zero(other)) {
            (Some((opcode, a, b)), true) => self.masked(opcode, size, predicate, Others::Zero, &[a.into(), b.into()]),
            (Some((opcode, a, b)), false) => {
                self.masked(opcode, size, predicate, Others::Kept, &[other, a, b].map(Input::Value))
            }
            (None, true) => self.masked(blend, size, predicate, Others::Zero, &[chosen.into(); 2]),
            (None, false) => self.masked(blend, size, predicate, Others::First, &[other.into(), chosen.into()]),
        })
    }

    /// What the variable blends do, which stop at 256 bits.
    pub(super) fn blend_by_signs(&mut self, shape: Shape, signs: VReg, if_set: Input, if_clear: Input) -> VReg {
        let predicate = self.unary(FROM_SIGNS[rank(shape)], 64, signs);
        self.masked(BLEND[rank(shape)], 64, predicate, Others::First, &[if_clear, if_set])
    }

    /// What `opcode` does, if it is one of the comparisons into lanes, which stop at 256 bits.
    pub(super) fn compare_through_predicate(&mut self, opcode: Opcode, a: Input, b: Input, imm: i32) -> Option<VReg> {
        let position = |lines: [Opcode; 4]| lines.iter().position(|&line| line == opcode);
        let (rank, compare, imm) = match (opcode, position(super::masks::EQUAL), position(super::masks::GREATER)) {
            (Cmpps, ..) => (2, Kcmpps, imm),
            (Cmppd, ..) => (3, Kcmppd, imm),
            (_, Some(rank), _) => (rank, SIGNED[rank], RELATIONS[IntCond::Eq as usize]),
            (_, _, rank) => (rank?, SIGNED[rank?], RELATIONS[IntCond::SGt as usize]),
        };
        let predicate = self.binary_imm(compare, 64, a, b, imm);
        Some(self.unary(TO_LANES[rank], 64, predicate))
    }

    /// Sets the flags for whether any or all of a mask's lanes are true.
    pub(super) fn test_predicate(&mut self, mask: Value, wants_all: bool) -> Cond {
        let [a, b] = match self.sole(mask, if wants_all { Op::MaskAnd } else { Op::MaskOr }) {
            Some(both) => [0, 1].map(|side| self.predicate(both.args[side], wants_all, LOGIC_DEPTH)),
            None => [self.predicate(mask, wants_all, LOGIC_DEPTH); 2],
        };
        self.with_register(Kortest, 8, a, b, 0);
        Cond::EQUAL.inverse_if(!wants_all)
    }
}
