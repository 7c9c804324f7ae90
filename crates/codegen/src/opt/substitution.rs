//! Replacements of values that passes collect, and that are then made everywhere at once.

use crate::entity::Table;
use crate::ir::{Function, Value};

#[derive(Default)]
pub(super) struct Substitution {
    replacement: Table<Value, Value>,
    pending: bool,
}

impl Substitution {
    pub fn reset(&mut self, func: &Function) {
        self.replacement.reset(func.value_count(), Value::NONE);
        self.pending = false;
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.replacement[old] = new;
        self.pending = true;
    }

    #[inline]
    pub fn is_replaced(&self, value: Value) -> bool {
        self.replacement[value] != Value::NONE
    }

    #[inline]
    pub fn resolve(&mut self, mut value: Value) -> Value {
        let mut end = value;
        while self.is_replaced(end) {
            end = self.replacement[end];
        }
        while value != end {
            value = std::mem::replace(&mut self.replacement[value], end);
        }
        end
    }

    /// Rewrites every use. The replaced values' own definitions are left for dead code removal.
    pub fn apply(&mut self, func: &mut Function) {
        if !std::mem::take(&mut self.pending) {
            return;
        }
        for value in func.insts.keys() {
            for arg in func.insts[value].args.iter_mut().take_while(|arg| **arg != Value::NONE) {
                *arg = self.resolve(*arg);
            }
            for index in func.list_span(&func.insts[value]).range() {
                func.lists[index] = self.resolve(func.lists[index]);
            }
        }
        for edge in func.edges.keys() {
            for index in func.edges[edge].args.span.range() {
                func.lists[index] = self.resolve(func.lists[index]);
            }
        }
    }
}
