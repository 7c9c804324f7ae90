//! What a target tells the shared rules of its instructions on whole vectors, and the rules for logic and shuffles.

use smallvec::SmallVec;

use super::Mask;
use crate::ir::{Inst, IntCond, Lane, Op, Type, Value};
use crate::machine::Machine;
use crate::machine::code::{Kind, Operand, VReg};
use crate::machine::select::Selector;
use crate::shuffle::{Plan, Source, Step};
use crate::target::arm::Input;

/// Instructions without their lane's size. Comparisons are "equal", "greater" and "greater or equal", and with zero
/// also "less" and "less or equal".
pub(crate) struct Bits {
    pub and: u32,
    pub and_not: u32,
    pub or: u32,
    pub or_not: u32,
    pub xor: u32,
    pub not: u32,
    /// Whether two lanes have a set bit in common.
    pub test: u32,
    pub compare: [u32; 3],
    pub unsigned: u32,
    pub compare_with_zero: [u32; 5],
    pub compare_floats: [u32; 3],
    pub compare_floats_with_zero: [u32; 5],
}

pub(crate) trait Neon: Machine {
    const BITS: Bits;
    /// Defines the second use's bits where the first has ones, else the third's.
    const BIT_SELECT: Self::Inst;

    /// Emits an instruction with one source or two. Logic has the size of bytes.
    fn on_vectors(selector: &mut Selector<Self>, bits: u32, lane: Lane, a: Input, b: Option<Input>) -> VReg;

    /// Compares 64-bit integers, if the instructions do not.
    fn compare_wide_lanes(_: &mut Selector<Self>, _: IntCond, _: Value, _: Value) -> Option<Mask> {
        None
    }
}

impl<M: Neon> Selector<'_, M> {
    pub fn register(&mut self, input: impl Into<Input>) -> VReg {
        match input.into() {
            Input::Value(value) => self.get(value),
            Input::Reg(vreg) => vreg,
        }
    }

    pub(super) fn on_bits(&mut self, bits: u32, a: impl Into<Input>, b: impl Into<Input>) -> VReg {
        M::on_vectors(self, bits, Lane::I8, a.into(), Some(b.into()))
    }

    pub(super) fn complement(&mut self, vector: impl Into<Input>) -> VReg {
        M::on_vectors(self, M::BITS.not, Lane::I8, vector.into(), None)
    }

    /// Selects `inst` if it is logic on vectors.
    pub fn vector_logic(&mut self, inst: &Inst) -> Option<VReg> {
        let [a, b, c] = inst.args;
        Some(match inst.op {
            Op::And => self.on_bits(M::BITS.and, a, b),
            Op::Or if let Some(not) = self.sole(b, Op::Not) => self.on_bits(M::BITS.or_not, a, not.args[0]),
            Op::Or if let Some(not) = self.sole(a, Op::Not) => self.on_bits(M::BITS.or_not, b, not.args[0]),
            Op::Or => self.on_bits(M::BITS.or, a, b),
            Op::Xor => self.on_bits(M::BITS.xor, a, b),
            Op::AndNot => self.on_bits(M::BITS.and_not, a, b),
            Op::Not => self.complement(a),
            Op::BitSelect => self.bit_select(a, b, c),
            _ => return None,
        })
    }

    pub fn bit_select(&mut self, mask: impl Into<Input>, if_one: Value, if_zero: Value) -> VReg {
        if self.is_zero(if_zero) {
            return self.on_bits(M::BITS.and, if_one, mask);
        } else if self.is_zero(if_one) {
            return self.on_bits(M::BITS.and_not, if_zero, mask);
        }
        self.select_bits([mask.into(), if_one.into(), if_zero.into()])
    }

    /// The second input's bits where the first has ones, else the third's.
    pub fn select_bits(&mut self, inputs: [Input; 3]) -> VReg {
        let result = self.new_vreg(M::class_of(Type::V128));
        let [mask, if_one, if_zero] = inputs.map(|input| Operand::read(self.register(input)));
        self.emit(M::BIT_SELECT, Kind::Plain, &[Operand::write(result), mask, if_one, if_zero]);
        result
    }

    /// Lets `rule` emit each step of the plan for `shuffle`, given its first and its last operand.
    pub fn follow_plan(
        &mut self,
        shuffle: &Inst,
        plan: &Plan,
        rule: impl Fn(&mut Self, &Step, [Input; 2]) -> VReg,
    ) -> VReg {
        let input = |this: &mut Self, results: &[VReg], source| match source {
            Source::Input(input) => Input::Value(shuffle.args[input]),
            Source::Zero => this.lane_constant(Lane::I8, |_| 0).into(),
            Source::Step(step) => results[step].into(),
        };
        let mut results = SmallVec::<[VReg; 8]>::new();
        for step in &plan.steps {
            let operands = [0, step.operands.len() - 1].map(|operand| input(self, &results, step.operands[operand]));
            results.push(rule(self, step, operands));
        }
        let result = input(self, &results, plan.result);
        self.register(result)
    }
}
