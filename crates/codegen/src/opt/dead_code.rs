//! Removes the instructions and block parameters that no effect depends on, dead cycles included.

use crate::cfg::Predecessors;
use crate::entity::Table;
use crate::ir::{Block, Function, Op, Value};

#[derive(Default)]
pub(super) struct DeadCode {
    live: Table<Value, bool>,
    pending: Vec<Value>,
}

impl DeadCode {
    pub fn remove(&mut self, func: &mut Function, predecessors: &Predecessors) {
        self.live.reset(func.value_count(), false);
        // A parameter's immediate is free, and here says where it stands.
        for position in 0..func.layout.len() {
            let block = func.layout[position];
            for (number, index) in func.blocks[block].params.span.range().enumerate() {
                func.insts[func.lists[index]].imm = (number as u64) << 32 | block.index() as u64;
            }
        }
        for &block in &func.layout {
            self.mark(func.terminator(block));
            func.body(block).iter().filter(|&&value| func.inst(value).has_effect()).for_each(|&value| self.mark(value));
        }
        while let Some(value) = self.pending.pop() {
            let inst = func.inst(value);
            if inst.op == Op::Param {
                for &edge in predecessors.of(Block::new(inst.imm as u32 as usize)) {
                    self.mark(func.edge_args(edge)[(inst.imm >> 32) as usize]);
                }
            }
            inst.operands().iter().chain(func.list_operands(inst)).for_each(|&operand| self.mark(operand));
        }

        for position in 0..func.layout.len() {
            let block = func.layout[position];
            func.blocks[block].body.retain(&mut func.schedule, |_, value| self.live[value]);
            if position > 0 && func.params(block).iter().any(|&param| !self.live[param]) {
                self.pending.extend_from_slice(func.params(block));
                let keep = |number: usize, _| self.live[self.pending[number]];
                for &edge in predecessors.of(block) {
                    func.edges[edge].args.retain(&mut func.lists, keep);
                }
                func.blocks[block].params.retain(&mut func.lists, keep);
                self.pending.clear();
            }
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live[value], true) {
            self.pending.push(value);
        }
    }
}
