//! What each instruction gives and where it reaches, for [`crate::machine::sandbox`].

use super::abi::{BIAS, HEAP};
use super::encode::{RD, RM, RN};
use super::inst::{Address, Inst};
use super::table::*;
use crate::abi::HEAP_REACH;
use crate::machine::code::Operand;
use crate::machine::sandbox::{Effect, Fact, Facts};

/// Any pointer that comes from one in the context.
const FROM_CONTEXT: Fact = Fact::Past(0);

fn step(pointer: Fact, distance: u32) -> Fact {
    let is_small = distance.min(distance.wrapping_neg()) <= HEAP_REACH;
    if pointer == FROM_CONTEXT || pointer == Fact::Guarded && is_small { pointer } else { Fact::ANY }
}

pub(super) fn effect(inst: &Inst, operands: &[Operand], facts: &Facts) -> Effect {
    let from_last = |count: usize| facts[operands[operands.len() - 1 - count].vreg];
    let (result, reaches) = match *inst {
        Inst::Access { address: Address::Context(_), .. } => (FROM_CONTEXT, None),
        Inst::Access { address, is_linear: true, .. } => {
            let reached = match address {
                Address::Offset(offset) => step(from_last(0), offset as u32),
                Address::Heap if from_last(0) == Fact::Clamped => Fact::Guarded,
                Address::Indexed(_) => step(from_last(1), u32::MAX / 2),
                _ => Fact::ANY,
            };
            (Fact::ANY, Some(reached))
        }
        Inst::Fields(_) => (facts[operands[1].vreg], Some(facts[operands[1].vreg])),
        Inst::Word { bits, fields, .. } if fields[0] == RD => {
            let in_field = |field| Some(facts[operands[fields.iter().position(|&other| other == field)?].vreg]);
            let tied = operands.get(1).map(|operand| facts[operand.vreg]);
            let is_from_context = operands[1..].iter().any(|operand| facts[operand.vreg] == FROM_CONTEXT);
            let result = match (in_field(RN).or(tied), in_field(RM)) {
                (_, None) if bits == UQADD16 | BIAS => Fact::Clamped,
                (Some(Fact::Clamped), None) if bits == ADD | HEAP => Fact::Guarded,
                _ if is_from_context => FROM_CONTEXT,
                (Some(pointer), None) if [ADD, SUB].contains(&((bits & !0xfff) ^ IMMEDIATE)) => {
                    step(pointer, (bits & 0xff).rotate_right(2 * (bits >> 8 & 15)))
                }
                // Only a constant has such a bound here.
                (Some(pointer), Some(Fact::AtMost(distance @ ..0xffff_ffff))) if bits == ADD => {
                    step(pointer, distance as u32)
                }
                _ => Fact::ANY,
            };
            (result, None)
        }
        _ => (Fact::ANY, None),
    };
    Effect { result, reaches }
}
