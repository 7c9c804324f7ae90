//! Lets a pass rewrite a finished function in place, with the builder's folds for what it adds.

use super::{Block, Builder, Function, Value};
use crate::entity::Span;

impl Builder {
    /// Takes `func` in, or gives it back.
    pub(crate) fn exchange(&mut self, func: &mut Function) {
        std::mem::swap(&mut self.func, func);
        self.interned_bytes.clear();
        // What an earlier function left there must not decide which values are shared.
        self.recent.fill(Value::NONE);
    }

    /// Empties the body of `block` and goes on building there. Gives the old body's place in the schedule.
    pub(crate) fn reopen(&mut self, block: Block) -> Span {
        self.resume(block);
        std::mem::take(&mut self.func.blocks[block].body).span
    }

    /// Goes on building at the end of the body of `block`.
    pub(crate) fn resume(&mut self, block: Block) {
        self.current = block;
        self.fence = Value::new(self.func.value_count());
    }

    /// Puts an instruction of the old body into the new one.
    pub(crate) fn keep(&mut self, value: Value) {
        self.func.blocks[self.current].body.push(&mut self.func.schedule, value);
        if self.func.inst(value).op.info().imm == super::Imm::Call {
            self.fence = Value::new(self.func.value_count());
        }
    }
}
