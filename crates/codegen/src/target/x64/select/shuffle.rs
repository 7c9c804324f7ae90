//! Shuffles, as the planner has them, and swizzles.

use smallvec::SmallVec;

use super::operands::Input;
use super::{Selector, size_of};
use crate::ir::{Inst, Lane, Op, SHUFFLE_ZERO, Shape, Value, Width};
use crate::machine::code::VReg;
use crate::shuffle::{Mask, Source, Step, horizontal};
use crate::target::x64::features::Feature;
use crate::target::x64::shuffles::line_of;
use crate::target::x64::table::Form;
use crate::target::x64::table::Opcode::{self, *};

/// The immediate that picks four lanes of `bytes` bytes, from lane `first` on.
fn selector(step: &Step, bytes: usize, first: usize) -> usize {
    (0..4).map(|lane| (step.taken(bytes, first + lane).unwrap_or(lane) % 4) << (2 * lane)).sum()
}

fn immediate(opcode: Opcode, step: &Step, size: u8) -> i32 {
    let lanes_where = |bytes: usize, count: usize, test: fn(u8) -> bool| -> usize {
        (0..count).map(|lane| usize::from(test(step.map.0[lane * bytes % 16])) << lane).sum()
    };
    let is_second = |entry| entry / 16 == 1;
    let (_, imm) = line_of(step.action);
    (match opcode {
        Pshufd | Shufps => selector(step, 4, 0),
        Pshuflw => selector(step, 2, 0),
        Pshufhw => selector(step, 2, 4),
        Blendps => lanes_where(4, usize::from(size) / 4, is_second),
        Pblendw => lanes_where(2, 8, is_second),
        Insertps => {
            (step.taken(4, imm).unwrap_or(0) % 4) << 6 | imm << 4 | lanes_where(4, 4, |entry| entry == SHUFFLE_ZERO)
        }
        _ => imm,
    }) as i32
}

impl Selector<'_> {
    pub(super) fn select_shuffle(&mut self, inst: &Inst) -> VReg {
        let ([a, b, _], size) = (inst.args, size_of(inst.shape));
        if inst.op == Op::Shuffle {
            let mask = Mask::of_parts(self.func.bytes(inst)).expect("a shuffle does the same in each part");
            return self.planned_shuffle(size, [a, b], &mask).unwrap_or_else(|| {
                let inputs = [a, b].map(|input| self.get(input));
                self.shuffle_by_shifts(inputs, &mask)
            });
        }
        // `pshufb` gives zero only for an index with its top bit set.
        if inst.op == Op::SwizzleRelaxed || self.func.possible_bits(b, inst.shape) & 0x70 == 0 {
            return self.binary(Pshufb, size, a, b);
        }
        let indices = self.with_bits(Paddusb, inst.shape, b, 0x70);
        self.binary(Pshufb, size, a, indices)
    }

    /// A horizontal add is two shuffles and an add inside the CPU, so it pays only where a shuffle would be several.
    pub(super) fn add_neighbours(&mut self, add: &Inst) -> Option<VReg> {
        let size = size_of(add.shape);
        if add.shape.lane != Lane::I16 || size > 32 || !self.has(Feature::Ssse3) {
            return None;
        }
        let [left, right] = [self.sole(add.args[0], Op::Shuffle)?, self.sole(add.args[1], Op::Shuffle)?];
        let inputs =
            horizontal::neighbours(self.func, add).filter(|_| [left, right].iter().all(|s| s.args[0] != s.args[1]))?;
        let [a, b] = inputs.map(|input| self.get(input));
        Some(self.binary(Phaddw, size, a, b))
    }

    /// Does `mask` in each 128-bit part of vectors of `size` bytes. Without SSSE3 there may be no plan, and then
    /// nothing is emitted.
    pub(super) fn planned_shuffle(&mut self, size: u8, inputs: [Value; 2], mask: &Mask) -> Option<VReg> {
        let mask = if inputs[0] == inputs[1] { mask.on_one_input() } else { *mask };
        let plan = self.plan_shuffle(&mask, size)?;
        let mut results = SmallVec::<[VReg; 8]>::new();
        let input = |selector: &mut Self, results: &[VReg], source| match source {
            Source::Input(input) if plan.uses(source) == 1 => Input::Value(inputs[input]),
            Source::Input(input) => Input::Reg(selector.get(inputs[input])),
            Source::Zero => Input::Reg(selector.zero(size)),
            Source::Step(step) => Input::Reg(results[step]),
        };
        for step in &plan.steps {
            let operands = [0, step.operands.len() - 1].map(|operand| input(self, &results, step.operands[operand]));
            results.push(self.shuffle_step(size, step, operands));
        }
        let result = input(self, &results, plan.result);
        Some(self.in_register(result))
    }

    fn shuffle_step(&mut self, size: u8, step: &Step, [a, b]: [Input; 2]) -> VReg {
        let (opcode, _) = line_of(step.action);
        let (imm, map) = (immediate(opcode, step, size), step.map.0);
        match (opcode, opcode.row().form) {
            (Pshufb, _) => {
                let indices = self.byte_constant(size, |byte| map[byte].min(SHUFFLE_ZERO));
                self.binary(Pshufb, size, a, indices)
            }
            (Pand, _) => {
                let kept = self.byte_constant(size, |byte| if map[byte] < SHUFFLE_ZERO { 0xff } else { 0 });
                self.binary(Pand, size, a, kept)
            }
            (Pblendvb, _) => {
                let from_second = self.byte_constant(size, |byte| if map[byte] < 16 { 0 } else { 0xff });
                self.blend(Shape::vector(Lane::I8, Width::ALL[usize::from(size) / 32]), from_second, b, a)
            }
            (Ternlog, _) => {
                const SECOND_WHERE_THIRD_ELSE_FIRST: i32 = 0xd8;
                let from_second = self.byte_constant(size, |byte| if map[byte] < 16 { 0 } else { 0xff });
                self.ternary_imm(Ternlog, size, [a, b, from_second.into()], SECOND_WHERE_THIRD_ELSE_FIRST)
            }
            (Permt2b | Permt2w | Permt2d, _) => {
                let bytes = [Permt2b, Permt2w].iter().position(|&line| line == opcode).map_or(4, |rank| 1 << rank);
                let indices = self.whole_constant(size, |byte| {
                    let source = step.taken(bytes, byte % 16 / bytes).unwrap_or(0) * bytes;
                    let index = (source / 16 * usize::from(size) + byte / 16 * 16 + source % 16) / bytes;
                    if byte % bytes == 0 { index as u8 } else { 0 }
                });
                self.ternary_imm(opcode, size, [a, indices.into(), b], 0)
            }
            (_, Form::Out) => self.take_out(opcode, size, a, 0),
            // Its memory form has no choice of lane.
            (Insertps, _) if imm >> 6 != 0 => {
                let b = self.in_register(b);
                self.binary_imm(Insertps, size, a, b, imm)
            }
            (_, Form::Unary) => self.unary_imm(opcode, size, a, imm),
            (_, Form::Modify) => self.modify(opcode, size, a, imm),
            _ => self.binary_imm(opcode, size, a, b, imm),
        }
    }
}
