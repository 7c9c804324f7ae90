//! The carry flag. Wasm finds a carry by comparing, and adds it as a number.

use super::{Selector, size_of};
use crate::ir::{Inst, IntCond, Op, Shape, Value};
use crate::machine::code::VReg;
use crate::target::x64::inst::Cond;
use crate::target::x64::table::Opcode::*;

/// An integer comparison as `lesser < greater`, unsigned, or as the opposite.
#[derive(Clone, Copy)]
struct Carry {
    test: Value,
    lesser: Value,
    /// `None` stands for 1.
    greater: Option<Value>,
    inverted: bool,
}

impl Selector<'_> {
    fn as_carry(&self, test: Value) -> Option<Carry> {
        let compare = self.local(test).filter(|compare| compare.op == Op::ICmp)?;
        let ([a, b, _], cond) = (compare.args, compare.int_cond());
        let (lesser, greater) = match cond {
            IntCond::ULt | IntCond::UGe => (a, Some(b)),
            IntCond::UGt | IntCond::ULe => (b, Some(a)),
            IntCond::Eq | IntCond::Ne if self.func.constant(b) == Some(0) => (a, None),
            _ => return None,
        };
        Some(Carry { test, lesser, greater, inverted: matches!(cond, IntCond::UGe | IntCond::ULe | IntCond::Ne) })
    }

    /// The comparison whose outcome `value` is, as 0 or 1, if nothing else needs that number.
    #[inline]
    fn carry_in(&self, value: Value) -> Option<Carry> {
        let bit = match self.func.inst(value).op {
            Op::MaskUExtend => value,
            Op::UExtend => self.sole(value, Op::UExtend)?.args[0],
            _ => return None,
        };
        self.as_carry(self.sole(bit, Op::MaskUExtend)?.args[0])
    }

    /// A sum is less than a term, or a difference greater than its first operand, just if it carried. Computes it
    /// here, if that is the test and it can wait.
    pub(super) fn compute_for_carry(&mut self, test: Value) -> Option<Cond> {
        let Carry { lesser, greater, inverted, .. } = self.as_carry(test)?;
        let (greater, func) = (greater?, self.func);
        let (value, lines) = match (func.inst(lesser), func.inst(greater)) {
            (add, _) if add.op == Op::Add && add.operands().contains(&greater) => (lesser, [Add, AddImm]),
            (_, sub) if sub.op == Op::Sub && sub.args[0] == lesser => (greater, [Sub, SubImm]),
            _ => return None,
        };
        let Inst { shape, args: [a, b, _], .. } = self.local(value).filter(|_| self.can_sink(value, test))?;
        let result = self.logic(lines, size_of(shape), a, b);
        self.sink(value, result);
        Some(Cond::BELOW.inverse_if(inverted))
    }

    fn set_carry(&mut self, Carry { test, lesser, greater, .. }: Carry) {
        if self.compute_for_carry(test).is_some() {
            return;
        }
        let size = size_of(self.def(test).shape);
        let Some(greater) = greater else { return self.line(CmpImm, size, 1, &[], lesser.into()) };
        let difference = self.nearby(|inst| inst.op == Op::Sub && inst.operands() == [lesser, greater]);
        if let Some(difference) = difference.filter(|&d| self.is_demanded(d) && self.can_sink(d, Value::NONE)) {
            let result = self.binary(Sub, size, lesser, greater);
            self.sink(difference, result);
        } else if let Some(imm) = self.immediate(greater, size) {
            self.line(CmpImm, size, imm, &[], lesser.into());
        } else {
            self.with_register(Cmp, size, lesser, greater, 0);
        }
    }

    /// An `add` or a `sub` that has a carry among its terms, as `adc` or `sbb`.
    pub(super) fn with_carry(&mut self, inst: &Inst) -> Option<VReg> {
        let ([a, b, _], op, shape) = (inst.args, inst.op, inst.shape);
        let orders = |a, b| [(a, b), (b, a)].into_iter().take(if op == Op::Add { 2 } else { 1 });
        let (carry, first, second) = orders(a, b).find_map(|(rest, last)| {
            let inner = self.sole(rest, op).map(|inner| (inner.args[0], inner.args[1]));
            let plain = |&(_, y): &(Value, Value)| self.carry_in(y).is_none();
            match (self.carry_in(last), inner) {
                (Some(carry), Some((x, y))) if !carry.inverted && orders(x, y).all(|terms| plain(&terms)) => {
                    Some((carry, x, Some(y)))
                }
                (Some(carry), _) => Some((carry, rest, None)),
                (None, _) => orders(inner?.0, inner?.1)
                    .find_map(|(x, y)| Some((self.carry_in(y).filter(|carry| !carry.inverted)?, x, Some(last)))),
            }
        })?;
        Some(self.emit_with_carry(op, shape, carry, first, second))
    }

    fn emit_with_carry(&mut self, op: Op, shape: Shape, carry: Carry, first: Value, second: Option<Value>) -> VReg {
        // Adding the opposite of the carry is subtracting the carry and -1.
        let [with_register, with_immediate] =
            if (op == Op::Add) != carry.inverted { [Adc, AdcImm] } else { [Sbb, SbbImm] };
        let size = size_of(shape);
        self.set_carry(carry);
        // Working out a load's address could destroy the flags, so neither term is folded.
        let first = self.get(first);
        match second.map(|second| (second, self.immediate(second, size))) {
            None => self.modify(with_immediate, size, first, -i32::from(carry.inverted)),
            Some((_, Some(imm))) => self.modify(with_immediate, size, first, imm),
            Some((second, None)) => {
                let second = self.get(second);
                self.binary(with_register, size, first, second)
            }
        }
    }
}
