//! Shifts, bit fields, extensions and counts of bits.

use super::Selector;
use super::operands::{M, N, Second};
use crate::ir::{Inst, Lane, Op, Value};
use crate::machine::code::VReg;
use crate::target::aarch64::abi::{FLOAT, GENERAL};
use crate::target::aarch64::encode::{bit_field, width};
use crate::target::aarch64::table::*;
use crate::target::arm::run_of_ones;

impl Selector<'_> {
    fn masked(&self, value: Value) -> Option<(Value, u64)> {
        let and = self.sole(value, Op::And)?;
        Some((and.args[0], self.func.constant(and.args[1])?))
    }

    /// The operand and the count of a shift by a constant other than zero.
    fn shifted(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let shift = self.local(value).filter(|inst| inst.op == op)?;
        Some((shift.args[0], self.func.shift_count(&shift).filter(|&count| count != 0)?))
    }

    fn field(&mut self, bits: u32, lane: Lane, value: Value, rotation: u32, last: u32) -> VReg {
        self.make(bits | bit_field(lane, rotation, last), GENERAL, &[N.of(value)])
    }

    /// One instruction for a shift and a mask, or for two shifts.
    pub(super) fn select_bit_field(&mut self, inst: &Inst) -> Option<VReg> {
        let ([a, b, _], lane) = (inst.args, inst.shape.lane);
        let bits = lane.bits();
        match inst.op {
            Op::And => {
                let (first, count) = run_of_ones(self.func.constant(b)?)?;
                if let Some((value, up)) = self.shifted(a, Op::Shl).filter(|&(_, up)| up == first) {
                    return Some(self.field(UBFM, lane, value, bits - up, count - 1));
                }
                let (value, down) = self.shifted(a, Op::UShr).or(self.shifted(a, Op::SShr))?;
                (first == 0 && down + count <= bits).then(|| self.field(UBFM, lane, value, down, down + count - 1))
            }
            Op::Shl => {
                let ((value, mask), up) = (self.masked(a)?, self.func.shift_count(inst)?);
                let (_, count) = run_of_ones(mask).filter(|&(first, count)| first == 0 && count + up <= bits)?;
                Some(self.field(UBFM, lane, value, bits - up, count - 1))
            }
            Op::UShr | Op::SShr => {
                let down = self.func.shift_count(inst)?;
                if let Some((value, mask)) = self.masked(a).filter(|_| inst.op == Op::UShr) {
                    let (_, count) = run_of_ones(mask >> down).filter(|run| run.0 == 0)?;
                    return Some(self.field(UBFM, lane, value, down, down + count - 1));
                }
                if let Some(product) = self.sole(a, Op::UMulHigh).filter(|_| (inst.op, lane) == (Op::UShr, Lane::I32)) {
                    return Some(self.high_product(&product, down));
                }
                let (value, up) = self.shifted(a, Op::Shl)?;
                Some(self.field(
                    if inst.op == Op::UShr { UBFM } else { SBFM },
                    lane,
                    value,
                    bits + down - up,
                    bits - 1 - up,
                ))
            }
            Op::Or => {
                self.swap_bytes(inst).or_else(|| self.join_fields(lane, a, b)).or_else(|| self.join_fields(lane, b, a))
            }
            _ => None,
        }
    }

    fn swap_bytes(&mut self, or: &Inst) -> Option<VReg> {
        let swap = self.func.byte_swap(or, |value| self.local(value).is_some() && self.has_one_use(value))?;
        let lane = or.shape.lane;
        let swapped = self.make(if lane == Lane::I64 { REV_X } else { REV_W }, GENERAL, &[N.of(swap.source)]);
        Some(match swap.shift {
            0 => swapped,
            shift => self.make(UBFM | bit_field(lane, shift, lane.bits() - 1), GENERAL, &[N.of(swapped)]),
        })
    }

    /// The end of one value and the start of another, or `(word & !field) | (bits << first & field)`.
    fn join_fields(&mut self, lane: Lane, rest: Value, placed: Value) -> Option<VReg> {
        if let Some(((high, up), (low, down))) = self.shifted(placed, Op::Shl).zip(self.shifted(rest, Op::UShr)) {
            let bits = EXTR | bit_field(lane, 0, down);
            return (up + down == lane.bits()).then(|| self.make(bits, GENERAL, &[N.of(high), M.of(low)]));
        }
        let (word, kept) = self.masked(rest)?;
        let field = !kept & lane.ones();
        let (first, count) = run_of_ones(field)?;
        let unmasked = |value, mask| self.masked(value).filter(|masked| masked.1 == mask).map(|masked| masked.0);
        let unshifted = |value| match first {
            0 => Some(value),
            _ => self.shifted(value, Op::Shl).filter(|shift| shift.1 == first).map(|shift| shift.0),
        };
        let source =
            unmasked(placed, field).and_then(unshifted).or_else(|| unmasked(unshifted(placed)?, field >> first))?;
        Some(self.change(BFM | bit_field(lane, lane.bits() - first, count - 1), GENERAL, word, &[N.of(source)]))
    }

    pub(super) fn shift_or_count(&mut self, inst: &Inst) -> VReg {
        let (op, [a, b, _], lane) = (inst.op, inst.args, inst.shape.lane);
        let (x, bits) = (width(lane), lane.bits());
        match op {
            Op::Clz => return self.make(CLZ | x, GENERAL, &[N.of(a)]),
            Op::Ctz => {
                let reversed = self.make(RBIT | x, GENERAL, &[N.of(a)]);
                return self.make(CLZ | x, GENERAL, &[N.of(reversed)]);
            }
            Op::Popcnt if let Some(bits) = self.sole(a, Op::MaskToBits) => return self.count_true_lanes(&bits),
            Op::Popcnt => {
                let moved = self.move_to_float(lane, a);
                let sum =
                    [VCNT, VADDV].into_iter().fold(moved, |bytes, bits| self.make(bits & !Q, FLOAT, &[N.of(bytes)]));
                return self.make(FMOV_TO_GENERAL, GENERAL, &[N.of(sum)]);
            }
            _ => {}
        }
        match (op, self.func.shift_count(inst)) {
            (Op::Shl, Some(count)) => self.field(UBFM, lane, a, bits - count, bits - 1 - count),
            (Op::UShr, Some(count)) => self.field(UBFM, lane, a, count, bits - 1),
            (Op::SShr, Some(count)) => self.field(SBFM, lane, a, count, bits - 1),
            (_, Some(count)) => {
                let right = if op == Op::Rotl { (bits - count) % bits } else { count };
                self.make(EXTR | bit_field(lane, 0, right), GENERAL, &[N.of(a), M.of(a)])
            }
            (Op::Rotl, None) => {
                let right = self.compute_from(SUB | x, Second::plain(b));
                self.make(RORV | x, GENERAL, &[N.of(a), M.of(right)])
            }
            (_, None) => {
                let form = [(Op::Shl, LSLV), (Op::UShr, LSRV), (Op::SShr, ASRV)].into_iter().find(|row| row.0 == op);
                self.make(form.map_or(RORV, |row| row.1) | x, GENERAL, &[N.of(a), M.of(b)])
            }
        }
    }

    pub(super) fn select_extension(&mut self, inst: &Inst) -> VReg {
        let (value, to, from) = (inst.args[0], inst.shape.lane, inst.source().lane);
        match inst.op {
            Op::Wrap if self.evident_bound(value) >> 32 == 0 => self.get(value),
            Op::Wrap => self.compute_from(ORR, Second::plain(value)),
            Op::UExtend if from == Lane::I32 => self.get(value),
            Op::UExtend => self.field(UBFM, Lane::I32, value, 0, from.bits() - 1),
            _ if let Some(load) = self.fold_load(value, from.bytes()) => self.load_signed(&load, to),
            _ if let Some(extract) = self.sole(value, Op::Extract).filter(|extract| extract.shape.lane == from) => {
                self.extract_signed(&extract, to)
            }
            _ => self.field(SBFM, to, value, 0, from.bits() - 1),
        }
    }
}
