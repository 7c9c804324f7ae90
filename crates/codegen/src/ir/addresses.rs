//! Where accesses go, relative to each other.

use super::{Function, Inst, Op, Value};

/// How many additions an address is followed through.
const MAX_ADDENDS: usize = 8;

/// An access to the bytes from `(root + addend) mod 2^32 + offset` on. A constant index has no root.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub root: Value,
    pub addend: i32,
    pub offset: u32,
}

impl Place {
    /// Where the bytes start, from the root.
    pub fn position(self) -> i64 {
        i64::from(self.addend) + i64::from(self.offset)
    }
}

impl Function {
    /// An `i32` as a root and a constant that is added to it.
    pub(crate) fn root_and_addend(&self, mut value: Value) -> (Value, i32) {
        let mut addend = 0i32;
        for _ in 0..MAX_ADDENDS {
            let inst = self.inst(value);
            match inst.op {
                Op::Const => return (Value::NONE, addend.wrapping_add(inst.imm as i32)),
                Op::Add if let Some(bits) = self.constant(inst.args[1]) => {
                    (value, addend) = (inst.args[0], addend.wrapping_add(bits as i32));
                }
                _ => break,
            }
        }
        (value, addend)
    }

    pub(crate) fn heap_place(&self, access: &Inst) -> Place {
        let (root, addend) = self.root_and_addend(access.args[0]);
        Place { root, addend, offset: access.access().offset }
    }

    /// For a `load_field` or a `store_field`, how many stand in its group.
    #[inline]
    pub(crate) fn field_count(&self, inst: &Inst) -> Option<usize> {
        let count = matches!(inst.op, Op::LoadField | Op::StoreField).then(|| inst.operands().last()).flatten()?;
        Some(self.inst(*count).imm as usize)
    }
}
