//! Shuffles, as the planner has them, and swizzles.

use smallvec::SmallVec;

use super::Selector;
use super::operands::N;
use crate::ir::{self, Lane, Op, SHUFFLE_ZERO};
use crate::machine::code::{Kind, Operand, VReg};
use crate::shuffle::{Mask, Source, Step};
use crate::target::aarch64::abi::{VECTOR, in_list};
use crate::target::aarch64::encode::from_lane;
use crate::target::aarch64::inst::{IMPLIED, Inst};
use crate::target::aarch64::shuffles::bits_of;
use crate::target::aarch64::table::*;

impl Selector<'_> {
    pub(super) fn select_shuffle(&mut self, inst: &ir::Inst) -> VReg {
        let [a, b, _] = inst.args;
        if inst.op != Op::Shuffle {
            return self.binary(VTBL, a, b);
        }
        let mask = Mask::of_parts(self.func.bytes(inst)).expect("a vector has one part");
        let plan =
            self.plan_shuffle(&if a == b { mask.on_one_input() } else { mask }, 16).expect("`tbl` makes any mask");
        let mut results = SmallVec::<[VReg; 8]>::new();
        let input = |selector: &mut Self, results: &[VReg], source| match source {
            Source::Input(input) => selector.get(inst.args[input]),
            Source::Zero => selector.constant_lanes(Lane::I8, |_| 0),
            Source::Step(step) => results[step],
        };
        for step in &plan.steps {
            let operands = [0, step.operands.len() - 1].map(|operand| input(self, &results, step.operands[operand]));
            results.push(self.shuffle_step(step, operands));
        }
        input(self, &results, plan.result)
    }

    fn shuffle_step(&mut self, step: &Step, [a, b]: [VReg; 2]) -> VReg {
        let (bits, map) = (bits_of(step.action), step.map.0);
        let mut bytes = |of: fn(u8) -> u8| self.constant_lanes(Lane::I8, |byte| of(map[byte]).into());
        match step.action.name {
            "tbl" if bits == VTBL => {
                let indices = bytes(|entry| entry);
                self.binary(VTBL, a, indices)
            }
            "tbl" => {
                let (indices, result) = (bytes(|entry| entry), self.new_vreg(VECTOR));
                let [a, b] =
                    [(0, a), (1, b)].map(|(position, table)| Operand::read(table).in_register(in_list(position, 2)));
                let word = Inst::Word { bits, fields: [0, 5, IMPLIED, 16, IMPLIED] };
                self.emit(word, Kind::Plain, &[Operand::write(result), a, b, Operand::read(indices)]);
                result
            }
            "and" => {
                let kept = bytes(|entry| if entry < SHUFFLE_ZERO { 0xff } else { 0 });
                self.binary(VAND, a, kept)
            }
            "bsl" => {
                let from_first = bytes(|entry| if entry < 16 { 0xff } else { 0 });
                self.select_between([from_first, a, b].map(Into::into))
            }
            "ins" => {
                let (size, named) = ((bits >> 16).trailing_zeros(), bits >> 16 & 31);
                let (lane, to) = (Lane::ALL[size as usize], named >> (size + 1));
                let from = step.taken(lane.bytes(), to as usize).unwrap_or(0) % (16 / lane.bytes());
                self.change(bits | from_lane(lane, from as u64), VECTOR, a, &[N.of(b)])
            }
            "sli" | "sri" => self.change(bits, VECTOR, a, &[N.of(b)]),
            _ if step.operands.len() == 1 => self.unary(bits, a),
            _ => self.binary(bits, a, b),
        }
    }
}
