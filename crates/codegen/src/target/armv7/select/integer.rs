//! Operations on `i32`.

use super::Selector;
use super::operands::{Flexible, Input};
use crate::ir::{Inst, Lane, Op, Shape, TrapCode, Type, Value};
use crate::machine::code::{Kind, Operand, VReg};
use crate::target::armv7::abi::{DOUBLE, GENERAL, LINK, PC, SCRATCH};
use crate::target::armv7::encode::*;
use crate::target::armv7::features::Feature;
use crate::target::armv7::inst::Cond;
use crate::target::armv7::table::*;

/// The position and the width of the bits that `mask` has set, if they are one run.
fn run_of_ones(mask: u32) -> Option<(u32, u32)> {
    let first = mask.trailing_zeros();
    let width = mask.checked_shr(first)?.trailing_ones();
    (mask.count_ones() == width).then_some((first, width))
}

fn packed(op: Op, lane: Lane) -> u32 {
    let [bytes, halfwords] = match op {
        Op::PackedAdd => [SADD8, SADD16],
        Op::PackedSub => [SSUB8, SSUB16],
        Op::PackedSAddSat => [QADD8, QADD16],
        Op::PackedSSubSat => [QSUB8, QSUB16],
        Op::PackedUAddSat => [UQADD8, UQADD16],
        _ => [UQSUB8, UQSUB16],
    };
    if lane == Lane::I8 { bytes } else { halfwords }
}

impl Selector<'_> {
    /// The operands of a commutative instruction, so that as much as can be is folded.
    pub(super) fn either_order(&self, a: Value, b: Value) -> (Value, Flexible) {
        let merit =
            |value| (self.flexible(value).is_folded(), self.has_one_use(value) || self.def(value).is_constant());
        if merit(a).0 && merit(a) > merit(b) { (b, self.flexible(a)) } else { (a, self.flexible(b)) }
    }

    /// The one data-processing instruction that does an addition, a subtraction or logic.
    pub(super) fn as_data_processing(&self, inst: &Inst) -> Option<(u32, Value, Flexible)> {
        let [a, b, _] = inst.args;
        let commutative = |bits| {
            let (first, second) = self.either_order(a, b);
            (bits, first, second)
        };
        let instead = |bits, change: fn(u32) -> u32| {
            let constant = self.word_constant(b).filter(|&constant| rotated(constant).is_none())?;
            Some((bits, a, Flexible::immediate(change(constant))?))
        };
        Some(match inst.op {
            Op::Add | Op::Advance => instead(SUB, u32::wrapping_neg).unwrap_or_else(|| commutative(ADD)),
            Op::And => instead(BIC, |mask| !mask).unwrap_or_else(|| commutative(AND)),
            Op::Or => commutative(ORR),
            Op::Xor => commutative(EOR),
            Op::AndNot => (BIC, a, self.flexible(b)),
            Op::Sub if self.flexible(a).is_folded() && !self.flexible(b).is_folded() => (RSB, b, self.flexible(a)),
            Op::Sub => (SUB, a, self.flexible(b)),
            Op::Neg => (RSB, a, Flexible::byte(0)),
            Op::Mul => match self.word_constant(b)? {
                factor if factor.wrapping_sub(1).is_power_of_two() => {
                    (ADD, a, Flexible::shifted(a, LSL, (factor - 1).ilog2()))
                }
                factor if factor.wrapping_add(1).is_power_of_two() => {
                    (RSB, a, Flexible::shifted(a, LSL, (factor + 1).ilog2()))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Thumb's sum with twelve bits, where no flexible operand would do.
    fn as_wide_sum(&self, inst: &Inst) -> Option<u32> {
        let is_sum = matches!(inst.op, Op::Add | Op::Advance) && self.target.is_bare();
        let constant = is_sum.then(|| self.word_constant(inst.args[1])).flatten()? as i32;
        let (bits, amount) = (if constant < 0 { SUBW } else { ADDW }, constant.unsigned_abs());
        (amount < 1 << 12 && rotated(amount).is_none()).then_some(bits | amount)
    }

    /// With Helium, the counter is in the link register, where the instruction that ends a loop looks for it.
    pub(super) fn select_count_down(&mut self, inst: &Inst) -> VReg {
        if !self.has(Feature::Helium) {
            return self.compute(SUB, inst.args[0], Flexible::byte(1));
        }
        let (result, counter) = (self.new_vreg(GENERAL), self.get(inst.args[0]));
        let operands = [Operand::write(result), Operand::read(counter)].map(|operand| operand.in_register(LINK));
        self.emit(super::super::inst::Inst::CountDown, Kind::Plain, &operands);
        result
    }

    pub(super) fn select_integer(&mut self, inst: &Inst) -> VReg {
        let [a, b, _] = inst.args;
        if let Some(result) = self.fused(inst) {
            return result;
        }
        if let Some(bits) = self.as_wide_sum(inst) {
            return self.make(bits, GENERAL, RD, &[RN.of(a)]);
        }
        if let Some((bits, first, second)) = self.as_data_processing(inst) {
            // In place, so that the last access through the pointer can do it.
            if inst.op == Op::Advance {
                return self.compute_over(bits, first, Some(first.into()), second);
            }
            return self.compute(bits, first, second);
        }
        match inst.op {
            Op::Mul => self.make(MUL, GENERAL, RN, &[RM.of(a), RS.of(b)]),
            Op::PackedDot => self.make(SMUAD, GENERAL, RN, &[RM.of(a), RS.of(b)]),
            Op::PackedDistance => self.make(USAD8, GENERAL, RN, &[RM.of(a), RS.of(b)]),
            Op::PackedSMin | Op::PackedSMax => {
                // No move or spill between the two changes the flags that `sel` reads.
                let [a, b] = [a, b].map(|word| self.get(word));
                self.words(packed(Op::PackedSub, inst.shape.lane) | SCRATCH << 12, 0, [], &[RN.of(a), RM.of(b)]);
                let [if_greater, if_less] = if inst.op == Op::PackedSMax { [a, b] } else { [b, a] };
                self.make(SEL, GENERAL, RD, &[RN.of(if_greater), RM.of(if_less)])
            }
            op if op.unpacked().is_some() => self.make(packed(op, inst.shape.lane), GENERAL, RD, &[RN.of(a), RM.of(b)]),
            Op::SMulHigh => self.make(SMMUL, GENERAL, RN, &[RM.of(a), RS.of(b)]),
            Op::UMulHigh => self.make(UMULL | SCRATCH << 12, GENERAL, RN, &[RM.of(a), RS.of(b)]),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.divide(inst.op, a, b),
            Op::Not => self.copy(MVN, self.flexible(a)),
            Op::Shl | Op::SShr | Op::UShr | Op::Rotl | Op::Rotr => self.shift(inst),
            Op::Clz => self.make(CLZ, GENERAL, RD, &[RM.of(a)]),
            Op::Ctz => {
                let reversed = self.make(RBIT, GENERAL, RD, &[RM.of(a)]);
                self.make(CLZ, GENERAL, RD, &[RM.of(reversed)])
            }
            Op::Popcnt if let Some(bits) = self.sole(a, Op::MaskToBits) => self.count_true_lanes(&bits),
            Op::Popcnt => {
                let word = self.make(TO_LANE, DOUBLE, VN, &[RD.of(a)]);
                let steps = [VCNT, VPADDL | PAIRS_UNSIGNED, VPADDL | PAIRS_UNSIGNED | size(Lane::I16) << 18];
                let count = steps.into_iter().fold(word, |sums, bits| self.make(bits, DOUBLE, VD, &[VM.of(sums)]));
                self.make(FROM_LANE, GENERAL, RD, &[VN.of(count)])
            }
            Op::MaskUExtend => self.get(a),
            Op::SExtend | Op::UExtend => self.extend(inst),
            op => unreachable!("{op:?} is not an operation on i32"),
        }
    }

    fn extend(&mut self, inst: &Inst) -> VReg {
        let (value, lane) = (inst.args[0], inst.source().lane);
        if inst.op == Op::SExtend {
            if let Some(load) = self.fold_load(value, lane.bytes()) {
                let place = self.place(&load);
                return self.load_with(
                    (if lane == Lane::I8 { LDRSB } else { LDRSH }, RD),
                    Type::I32,
                    lane.bytes(),
                    place,
                );
            }
            if let Some(extract) = self.sole(value, Op::Extract).filter(|extract| extract.shape.lane == lane) {
                return self.extract_int(&extract, true);
            }
        }
        let (bits, source) = self.as_extension(inst).expect("an extension is one");
        self.make(bits | PC << 16, GENERAL, RD, &[RM.of(source)])
    }

    /// The extend-and-add whose extended operand is `inst`, which may take any byte or halfword of a word.
    fn as_extension(&self, inst: &Inst) -> Option<(u32, Value)> {
        let (signed, lane) = match inst.op {
            Op::SExtend | Op::UExtend => (inst.op == Op::SExtend, inst.source().lane),
            Op::And if self.word_constant(inst.args[1]) == Some(0xff) => (false, Lane::I8),
            Op::And if self.word_constant(inst.args[1]) == Some(0xffff) => (false, Lane::I16),
            _ => return None,
        };
        let bits = [[UXTAB, UXTAH], [SXTAB, SXTAH]][usize::from(signed)][lane as usize];
        Some(match self.right_shift_of(inst.args[0]) {
            Some((word, count)) if count % 8 == 0 && count + lane.bits() <= 32 => (bits | (count / 8) << 10, word),
            _ => (bits, inst.args[0]),
        })
    }

    fn right_shift_of(&self, value: Value) -> Option<(Value, u32)> {
        let shift = self.local(value).filter(|inst| matches!(inst.op, Op::UShr | Op::SShr))?;
        Some((shift.args[0], self.word_constant(shift.args[1])? % 32))
    }

    fn masked(&self, value: Value) -> Option<(Value, u32)> {
        let and = self.sole(value, Op::And)?;
        Some((and.args[0], self.word_constant(and.args[1])?))
    }

    /// One instruction for this operation and an operand's, other than a shifted operand.
    fn fused(&mut self, inst: &Inst) -> Option<VReg> {
        let (op, [a, b, _]) = (inst.op, inst.args);
        match op {
            Op::Or if let Some(swap) = self.func.byte_swap(inst, |step| self.local(step).is_some()) => {
                let swapped = self.make(REV, GENERAL, RD, &[RM.of(swap.source)]);
                Some(if swap.shift == 0 {
                    swapped
                } else {
                    self.copy(MOV, Flexible::shifted(swapped, LSR, swap.shift))
                })
            }
            Op::Add | Op::Or | Op::Xor => self.absorb(op, a, b).or_else(|| self.absorb(op, b, a)),
            Op::Sub => self.absorb(op, a, b),
            Op::And => self.extract_field(a, b).or_else(|| self.absorb(op, a, b)).or_else(|| self.absorb(op, b, a)),
            Op::UShr | Op::SShr => {
                let left = self.sole(a, Op::Shl)?;
                let (up, down) = (self.word_constant(left.args[1])? % 32, self.word_constant(b)? % 32);
                let bits = if op == Op::UShr { UBFX } else { SBFX } | (31 - down) << 16 | down.checked_sub(up)? << 7;
                Some(self.make(bits, GENERAL, RD, &[RM.of(left.args[0])]))
            }
            _ => None,
        }
    }

    fn extract_field(&mut self, value: Value, mask: Value) -> Option<VReg> {
        let mask = self.word_constant(mask)?;
        let (_, width) = run_of_ones(mask).filter(|run| run.0 == 0)?;
        let (word, first) = match self.right_shift_of(value) {
            Some((word, count)) if count + width <= 32 => (word, count),
            _ if rotated(mask).or(rotated(!mask)).is_some() => return None,
            _ if width == 16 => return Some(self.make(UXTAH | PC << 16, GENERAL, RD, &[RM.of(value)])),
            _ => (value, 0),
        };
        Some(self.make(UBFX | (width - 1) << 16 | first << 7, GENERAL, RD, &[RM.of(word)]))
    }

    /// `kept op term`, where the instruction computes `term` too.
    fn absorb(&mut self, op: Op, kept: Value, term: Value) -> Option<VReg> {
        if op == Op::Or
            && let Some(inserted) = self.insert_field(kept, term)
        {
            return Some(inserted);
        }
        let inner = self.local(term).filter(|_| self.has_one_use(term))?;
        let is_register = !self.flexible(kept).is_folded();
        match (op, inner.op) {
            (Op::Add | Op::Sub, Op::Mul) if is_register && self.as_data_processing(&inner).is_none() => {
                let sources = [RM.of(inner.args[0]), RS.of(inner.args[1]), RD.of(kept)];
                Some(self.make(if op == Op::Add { MLA } else { MLS }, GENERAL, RN, &sources))
            }
            (Op::Add, Op::PackedDot | Op::PackedDistance) => Some(self.make(
                if inner.op == Op::PackedDot { SMLAD } else { USADA8 },
                GENERAL,
                RN,
                &[RM.of(inner.args[0]), RS.of(inner.args[1]), RD.of(kept)],
            )),
            (Op::And, Op::MaskUExtend) if self.func.possible_bits(kept, Shape::I32) > 1 => None,
            (_, Op::MaskUExtend) if is_register => Some(self.combine_with_test(op, kept, inner.args[0])),
            (Op::Add, _) if is_register => {
                let (bits, source) = self.as_extension(&inner)?;
                Some(self.make(bits, GENERAL, RD, &[RN.of(kept), RM.of(source)]))
            }
            _ => None,
        }
    }

    /// `(word & !field) | (bits << first & field)`, or with the mask before the shift.
    fn insert_field(&mut self, cleared: Value, placed: Value) -> Option<VReg> {
        let (word, kept) = self.masked(cleared)?;
        let (first, width) = run_of_ones(!kept)?;
        let unmasked = |value, mask| self.masked(value).filter(|masked| masked.1 == mask).map(|masked| masked.0);
        let unshifted = |value| match self.sole(value, Op::Shl) {
            _ if first == 0 => Some(value),
            shift => shift.filter(|shift| self.word_constant(shift.args[1]) == Some(first)).map(|shift| shift.args[0]),
        };
        let source =
            unmasked(placed, !kept).and_then(unshifted).or_else(|| unmasked(unshifted(placed)?, !kept >> first))?;
        Some(self.change(BFI | (first + width - 1) << 16 | first << 7, GENERAL, RD.of(word), &[RM.of(source)]))
    }

    /// `count` modulo `bits`. The CPU takes it modulo 256.
    pub(super) fn reduced_count(&mut self, count: Value, bits: u32) -> Input {
        if self.func.possible_bits(count, Shape::I32) & 0xff < bits.into() {
            return count.into();
        }
        self.compute(AND, count, Flexible::byte(bits as u8 - 1)).into()
    }

    fn shift(&mut self, inst: &Inst) -> VReg {
        if let Some(shifted) = self.constant_shift(inst) {
            return self.copy(MOV, shifted);
        }
        let [value, count, _] = inst.args;
        let (kind, count) = match inst.op {
            Op::Rotr => (ROR, count.into()),
            Op::Rotl => (ROR, self.compute(RSB, count, Flexible::byte(0)).into()),
            Op::Shl => (LSL, self.reduced_count(count, 32)),
            Op::UShr => (LSR, self.reduced_count(count, 32)),
            _ => (ASR, self.reduced_count(count, 32)),
        };
        self.make(MOV | kind | BY_REGISTER, GENERAL, RD, &[RM.of(value), RS.of(count)])
    }

    /// The instructions do not trap. They give the least value for that divided by -1.
    fn divide(&mut self, op: Op, dividend: Value, divisor: Value) -> VReg {
        self.test_zero(divisor);
        self.trap_if(Cond::EQUAL, TrapCode::DivisionByZero);
        if op == Op::SDiv {
            self.test(CMN, divisor, Flexible::byte(1));
            self.test(Cond::EQUAL.on(CMP), dividend, Flexible::immediate(1 << 31).expect("one bit"));
            self.trap_if(Cond::EQUAL, TrapCode::IntegerOverflow);
        }
        let bits = if matches!(op, Op::SDiv | Op::SRem) { SDIV } else { UDIV };
        let quotient = self.make(bits, GENERAL, RN, &[RM.of(dividend), RS.of(divisor)]);
        if matches!(op, Op::SDiv | Op::UDiv) {
            return quotient;
        }
        self.make(MLS, GENERAL, RN, &[RM.of(quotient), RS.of(divisor), RD.of(dividend)])
    }
}
