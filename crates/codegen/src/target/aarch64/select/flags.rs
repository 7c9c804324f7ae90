//! Comparisons, and the selects and bools that read their flags. The flags are set just before each reader.

use super::Selector;
use super::operands::{M, N, Second};
use crate::ir::{Inst, IntCond, Lane, Op, Shape, Value};
use crate::machine::code::VReg;
use crate::target::aarch64::abi::{FLOAT, GENERAL, ZERO};
use crate::target::aarch64::encode::{lane_at, precision, width};
use crate::target::aarch64::table::*;
use crate::target::arm::{Cond, Input};

/// How many comparisons may be chained with `ccmp`.
const MAX_CHAIN: u32 = 4;
/// For each condition, flags under which it holds.
const FLAGS_FOR: [u32; 14] = [4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4];

/// What tells whether a bool is true. A branch can ask a register without the flags.
#[derive(Clone, Copy)]
pub(super) enum Test {
    Flags(Cond),
    /// Whether some bit is set is `holds`.
    Any {
        subject: Input,
        lane: Lane,
        holds: bool,
    },
    Bit {
        subject: Input,
        bit: u32,
        holds: bool,
    },
}

impl Test {
    pub fn is_set(subject: impl Into<Input>, lane: Lane) -> Test {
        Test::Any { subject: subject.into(), lane, holds: true }
    }

    pub fn inverse_if(mut self, invert: bool) -> Test {
        match &mut self {
            Test::Flags(cond) => *cond = cond.inverse_if(invert),
            Test::Any { holds, .. } | Test::Bit { holds, .. } => *holds ^= invert,
        }
        self
    }
}

fn on(cond: Cond) -> u32 {
    u32::from(cond.0) << 12
}

impl Selector<'_> {
    pub(super) fn test(&mut self, value: Value) -> Test {
        let test = self.local(value).and_then(|inst| self.test_of(&inst));
        test.unwrap_or(Test::is_set(value, Lane::I32))
    }

    fn in_flags(&mut self, test: Test) -> Cond {
        let holds = match test {
            Test::Flags(cond) => return cond,
            Test::Any { subject, lane, holds } => {
                self.compare(SUBS | width(lane), subject, Second::small(0));
                holds
            }
            Test::Bit { subject, bit, holds } => {
                let lane = if bit < 32 { Lane::I32 } else { Lane::I64 };
                self.compare(ANDS | width(lane), subject, Second::pattern(1 << bit, lane).expect("one bit"));
                holds
            }
        };
        Cond::EQUAL.inverse_if(holds)
    }

    /// Sets the flags, and gives the condition that holds if the bool is true.
    pub(super) fn flags(&mut self, value: Value) -> Cond {
        let test = self.test(value);
        self.in_flags(test)
    }

    fn test_of(&mut self, inst: &Inst) -> Option<Test> {
        let [a, b, _] = inst.args;
        Some(match inst.op {
            Op::ICmp if let Some(test) = self.compare_with_zero(inst) => test,
            Op::ICmp => Test::Flags(self.compare_integers(inst)),
            Op::FCmp => {
                self.compare_floats(inst.shape.lane, a, b);
                Test::Flags(Cond::of_floats(inst.float_cond()))
            }
            Op::MaskAny | Op::MaskAll => self.test_mask(inst.op == Op::MaskAll, a),
            Op::MaskNot if self.def(a).op != Op::MaskNot => self.test(a).inverse_if(true),
            _ => return None,
        })
    }

    pub(super) fn compare_floats(&mut self, lane: Lane, a: Value, b: impl Into<Input>) {
        match b.into() {
            Input::Value(b) if self.func.constant(b) == Some(0) => {
                self.set_flags(FCMP_ZERO | precision(lane), true, None, &[N.of(a)])
            }
            b => self.set_flags(FCMP | precision(lane), true, None, &[N.of(a), M.of(b)]),
        }
    }

    /// A comparison that asks only whether its first operand is zero, or negative.
    fn compare_with_zero(&mut self, compare: &Inst) -> Option<Test> {
        let ([a, b, _], lane) = (compare.args, compare.shape.lane);
        let extension = self.sole(a, Op::SExtend).filter(|extension| self.def(extension.args[0]).op != Op::Load);
        let (signed, bit) = extension.map_or((a, lane.bits() - 1), |it| (it.args[0], it.source().lane.bits() - 1));
        let sign = |holds| Some(Test::Bit { subject: signed.into(), bit, holds });
        let is_inverted = match (compare.int_cond(), lane.signed(self.func.constant(b)?)) {
            (IntCond::SLt, 0) | (IntCond::SLe, -1) => return sign(true),
            (IntCond::SGe, 0) | (IntCond::SGt, -1) => return sign(false),
            (IntCond::Ne | IntCond::UGt, 0) => false,
            (IntCond::Eq | IntCond::ULe, 0) => true,
            _ => return None,
        };
        Some(self.test_any(a, lane).inverse_if(is_inverted))
    }

    fn test_any(&mut self, value: Value, lane: Lane) -> Test {
        if self.is_chain(value, MAX_CHAIN) {
            return Test::Flags(self.chain(value));
        } else if let Some(bits) = self.sole(value, Op::MaskToBits) {
            return self.test_mask(false, bits.args[0]);
        }
        let Some(Inst { args: [a, b, _], .. }) = self.sole(value, Op::And) else { return Test::is_set(value, lane) };
        if let Some(mask) = self.func.constant(b).filter(|mask| mask.is_power_of_two()) {
            return Test::Bit { subject: a.into(), bit: mask.ilog2(), holds: true };
        }
        let (first, second) = self.either_order(AND, a, b);
        self.compare(ANDS | width(lane), first, second);
        Test::Flags(Cond::NOT_EQUAL)
    }

    fn compare_integers(&mut self, compare: &Inst) -> Cond {
        let ([a, b, _], lane, cond) = (compare.args, compare.shape.lane, compare.int_cond());
        let (second, swapped) = (self.second(SUB, b), self.second(SUB, a));
        // The flags of `cmn` differ only for zero, which is an immediate as it is, and for the least value.
        if let Some(negated) = self.negated_number(b).filter(|_| !second.is_folded()) {
            self.compare(ADDS | width(lane), a, negated);
        } else if swapped.is_folded() && !second.is_folded() {
            self.compare(SUBS | width(lane), b, swapped);
            return Cond::of(cond.swapped());
        } else {
            self.compare(SUBS | width(lane), a, second);
        }
        Cond::of(cond)
    }

    /// The comparison whose outcome `value` is, as 0 or 1, if nothing else needs either.
    fn sole_comparison(&self, value: Value) -> Option<Inst> {
        let test = self.sole(value, Op::MaskUExtend)?.args[0];
        self.sole(test, Op::ICmp).or(self.sole(test, Op::FCmp))
    }

    /// `value` as an `and` or an `or` of something and a comparison.
    fn last_link(&self, value: Value) -> Option<(Op, Value, Inst)> {
        let Inst { op, args: [a, b, _], .. } = self.sole(value, Op::And).or(self.sole(value, Op::Or))?;
        [(a, b), (b, a)].into_iter().find_map(|(rest, last)| Some((op, rest, self.sole_comparison(last)?)))
    }

    fn is_chain(&self, value: Value, length: u32) -> bool {
        self.last_link(value).is_some_and(|(_, rest, _)| {
            self.sole(rest, Op::MaskUExtend).is_some() || length > 2 && self.is_chain(rest, length - 1)
        })
    }

    /// Each comparison runs only if those before it leave the outcome open, and otherwise sets flags that repeat it.
    fn chain(&mut self, value: Value) -> Cond {
        let Some((op, rest, compare)) = self.last_link(value) else { return self.flags(self.def(value).args[0]) };
        let ([a, b, _], lane) = (compare.args, compare.shape.lane);
        let runs = self.chain(rest).inverse_if(op == Op::Or);
        let cond =
            if compare.op == Op::FCmp { Cond::of_floats(compare.float_cond()) } else { Cond::of(compare.int_cond()) };
        let form = on(runs) | FLAGS_FOR[usize::from(cond.inverse_if(op == Op::And).0)];
        match self.func.constant(b).map(|bits| lane.signed(bits)) {
            _ if compare.op == Op::FCmp => {
                self.set_flags(FCCMP | precision(lane) | form, false, None, &[N.of(a), M.of(b)])
            }
            Some(small @ -31..32) => {
                let bits =
                    if small < 0 { CCMN } else { CCMP } | COMPARES_IMMEDIATE | (small.unsigned_abs() as u32) << 16;
                self.set_flags(bits | width(lane) | form, false, None, &[N.of(a)]);
            }
            _ => self.set_flags(CCMP | width(lane) | form, false, None, &[N.of(a), M.of(b)]),
        }
        cond
    }

    /// `csinc` gives 1 if the condition holds, and `csinv` all ones. Otherwise both give zero.
    pub(super) fn spread_condition(&mut self, bits: u32, cond: Cond) -> VReg {
        self.make(bits | on(cond.inverse()) | ZERO << 16 | ZERO << 5, GENERAL, &[])
    }

    /// `value`, plus one if the bool is true.
    pub(super) fn count_if(&mut self, lane: Lane, value: Value, test: Value) -> VReg {
        let cond = self.flags(test);
        self.make(CSINC | width(lane) | on(cond.inverse()), GENERAL, &[N.of(value), M.of(value)])
    }

    /// A bool as 0 or 1.
    pub(super) fn select_bool(&mut self, inst: &Inst) -> VReg {
        if let Some(test) = self.test_of(inst) {
            let cond = self.in_flags(test);
            return self.spread_condition(CSINC, cond);
        }
        let [a, b, _] = inst.args;
        match inst.op {
            Op::MaskNot => self.compute(EOR, a, Second::pattern(1, Lane::I32).expect("one bit")),
            Op::MaskAnd => self.compute(AND, a, Second::plain(b)),
            Op::MaskOr => self.compute(ORR, a, Second::plain(b)),
            _ => self.compute(EOR, a, Second::plain(b)),
        }
    }

    pub(super) fn choose_float(&mut self, cond: Cond, if_true: Value, if_false: Value) -> VReg {
        self.make(FCSEL | DOUBLE | on(cond), FLOAT, &[N.of(if_true), M.of(if_false)])
    }

    /// The select that computes `value` as its second choice, and from what if not from zero.
    fn computing_select(&self, value: Value, shape: Shape) -> Option<(u32, Option<Value>)> {
        let inst = self.def(value);
        let constant = |value| self.func.constant(value).map(|bits| shape.lane.signed(bits));
        Some(match (inst.op, constant(value)) {
            (_, Some(1)) => (CSINC, None),
            (_, Some(-1)) => (CSINV, None),
            (op, _) if self.sole(value, op).is_none() => return None,
            (Op::Add, _) if constant(inst.args[1]) == Some(1) => (CSINC, Some(inst.args[0])),
            (Op::Not, _) => (CSINV, Some(inst.args[0])),
            (Op::Neg, _) => (CSNEG, Some(inst.args[0])),
            _ => return None,
        })
    }

    pub(super) fn select_select(&mut self, inst: &Inst) -> VReg {
        let ([test, if_true, if_false], shape) = (inst.args, inst.shape);
        let cond = self.flags(test);
        if shape.is_vector() {
            let ones = self.spread_condition(CSINV, cond);
            let mask = self.unary(DUP_GENERAL | lane_at(Lane::I32, 0), ones);
            return self.bit_select(mask, if_true, if_false);
        } else if shape.lane.is_float() {
            return self.choose_float(cond, if_true, if_false);
        }
        let ways = [(cond, if_true, if_false), (cond.inverse(), if_false, if_true)];
        let computing =
            ways.into_iter().find_map(|(cond, kept, other)| Some((cond, kept, self.computing_select(other, shape)?)));
        match computing.unwrap_or((cond, if_true, (CSEL, Some(if_false)))) {
            (cond, kept, (bits, Some(other))) => {
                self.make(bits | width(shape.lane) | on(cond), GENERAL, &[N.of(kept), M.of(other)])
            }
            (cond, kept, (bits, None)) => {
                self.make(bits | width(shape.lane) | on(cond) | ZERO << 16, GENERAL, &[N.of(kept)])
            }
        }
    }
}
