//! The rules that the builder applies to each new instruction.
//!
//! Laws for rule authors:
//! - A rule gives an equal value, or rewrites the instruction in place and gives `None`.
//! - What a rule builds must be simpler than what it matched, so that folding ends within a few steps.
//! - A rule never removes or moves a trap, and looks only at operands: their uses are not known yet.
//! - An identity holds for lanes or floats only once a test has shown it. There is none for float arithmetic.

mod bounds;
mod division;
mod integer;
mod masks;
mod pairs;
mod vector;
mod wide;

use super::{Builder, Effect, Inst, Op, Value};

impl Builder {
    #[inline]
    pub(super) fn fold(&mut self, inst: &mut Inst) -> Option<Value> {
        if inst.op.info().effect == Effect::Commutes && self.def(inst.args[0]).is_constant() {
            inst.args.swap(0, 1);
        }
        match inst.op {
            Op::Load => None,
            Op::Store => self.fold_store(inst),
            Op::ICmp => self.fold_icmp(inst),
            Op::Select | Op::Blend | Op::BitSelect | Op::LaneSelectRelaxed => self.fold_select(inst),
            Op::MaskNot | Op::MaskAny | Op::MaskAll | Op::MaskUExtend | Op::MaskTruncate => self.fold_mask(inst),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.fold_division(inst),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => self.fold_extremum(inst),
            Op::SNarrow | Op::UNarrow => self.fold_narrow(inst),
            Op::SExtend | Op::SExtendHigh if inst.shape.is_vector() => self.fold_sign_extension(inst),
            Op::Shuffle => self.fold_partial_negation(inst).or_else(|| self.fold_lanes(inst)),
            Op::Splat | Op::Extract | Op::Insert | Op::Concat | Op::Swizzle | Op::SwizzleRelaxed => {
                self.fold_lanes(inst)
            }
            Op::SExtend | Op::UExtend | Op::Wrap | Op::Bitcast if !inst.shape.is_vector() => self.fold_cast(inst),
            Op::And | Op::Or | Op::Xor | Op::Not => self.fold_mask_logic(inst).or_else(|| self.fold_integer(inst)),
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::SShr | Op::UShr | Op::Rotl | Op::Rotr => {
                self.fold_integer(inst)
            }
            _ => None,
        }
    }

    #[inline]
    fn def(&self, value: Value) -> Inst {
        *self.func.inst(value)
    }
}
