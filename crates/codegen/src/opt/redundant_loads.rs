//! Replaces a load by the value that an earlier load or store has shown to be there, and drops a store to a global
//! that changes nothing. The producer could not do this across its own calls to inlined code, nor for the stack
//! pointer's global.
//!
//! What is known carries on into a block whose only way in is from the block before it.

use smallvec::SmallVec;

use super::substitution::Substitution;
use crate::cfg::Predecessors;
use crate::ir::{Access, Effect, Function, Inst, Op, Region, Value};

/// Remembering more would keep values in registers for longer than a load is worth.
const REMEMBERED: usize = 8;

#[derive(Clone, Copy)]
struct Known {
    address: Value,
    access: Access,
    bytes: u32,
    content: Value,
}

impl Known {
    fn of(access: &Inst, address: Value, content: Value) -> Known {
        Known { address, access: access.access(), bytes: access.shape.bytes() as u32, content }
    }

    fn is_same_place(&self, other: &Known) -> bool {
        (self.address, self.access, self.bytes) == (other.address, other.access, other.bytes)
    }

    fn may_overlap(&self, other: &Known) -> bool {
        let (mine, theirs) = (self.access, other.access);
        if mine.region != theirs.region {
            return mine.region.can_trap() && theirs.region.can_trap();
        }
        let starts_within =
            |a: &Known, b: &Known| a.access.offset.checked_sub(b.access.offset).is_some_and(|gap| gap < b.bytes);
        self.address != other.address || starts_within(self, other) || starts_within(other, self)
    }
}

pub(super) fn remove(func: &mut Function, predecessors: &Predecessors, substitution: &mut Substitution) {
    let mut known = SmallVec::<[Known; REMEMBERED]>::new();
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        if !matches!(predecessors.of(block), &[only] if func.edge_source(only) == func.layout[position - 1]) {
            known.clear();
        }
        let Function { insts, types, blocks, schedule, .. } = func;
        blocks[block].body.retain(schedule, |_, value| {
            let inst = &insts[value];
            let (content, is_store) = match inst.op {
                Op::Load => (value, false),
                Op::Store => (substitution.resolve(inst.args[1]), true),
                // These only trap.
                Op::TrapIf | Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FloatToS | Op::FloatToU => return true,
                op => {
                    if op.info().effect == Effect::Ordered {
                        known.clear();
                    }
                    return true;
                }
            };
            let here = Known::of(inst, substitution.resolve(inst.args[0]), content);
            let earlier = known.iter().find(|earlier| earlier.is_same_place(&here)).map(|earlier| earlier.content);
            match earlier {
                Some(earlier) if !is_store && types[earlier] == types[value] => {
                    substitution.replace(value, earlier);
                    return false;
                }
                Some(earlier) if earlier == content && here.access.region == Region::Global => return false,
                _ if is_store => known.retain(|earlier| !earlier.may_overlap(&here)),
                _ => {}
            }
            // A narrow store drops bits that the stored value still has.
            if !is_store || here.bytes >= 4 {
                if known.len() == REMEMBERED {
                    known.remove(0);
                }
                known.push(here);
            }
            true
        });
    }
}
