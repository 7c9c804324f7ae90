//! Moves computations that give the same value in every iteration to just before their loop.
//!
//! Each moved value needs a register throughout the loop, and one that is spilled instead costs a load. So only what
//! costs more than a load moves, only from the loop's common path, and only a few values for each loop.
//!
//! Needs the blocks to have been arranged.

use crate::cfg::{Cfg, Loop};
use crate::entity::Table;
use crate::ir::{Block, Effect, Function, Imm, Inst, Op, Value};

const MAX_MOVED_PER_LOOP: usize = 8;
/// The share of iterations that a block must run in.
const COMMON: f32 = 0.5;

#[derive(Default)]
pub(super) struct Invariants {
    /// The entry block for constants.
    defined_in: Table<Value, Block>,
    moved: Vec<Value>,
}

fn is_worth_a_register(inst: &Inst) -> bool {
    let is_pure = matches!(inst.op.info().effect, Effect::Pure | Effect::Commutes);
    // A comparison is better fused with what it decides.
    let is_test = matches!(inst.op, Op::ICmp | Op::FCmp | Op::MaskAny | Op::MaskAll);
    let is_slow = inst.shape.is_vector()
        || inst.shape.lane.is_float()
        || matches!(inst.op, Op::Mul | Op::SMulHigh | Op::UMulHigh);
    is_pure && is_slow && !is_test
}

impl Invariants {
    pub fn hoist(&mut self, func: &mut Function, cfg: &Cfg) {
        if cfg.loops.keys().all(|id| cfg.loops[id].always_calls) {
            return;
        }
        self.defined_in.reset(func.value_count(), func.entry());
        for block in cfg.blocks.keys() {
            for &value in func.params(block).iter().chain(func.body(block)) {
                self.defined_in[value] = block;
                if cfg.blocks[block].calls && func.inst(value).op.info().imm == Imm::Call {
                    func.call_results(func.inst(value)).iter().for_each(|&result| self.defined_in[result] = block);
                }
            }
        }
        // Inner loops first, so that a value can move out step by step.
        cfg.loops.keys().rev().for_each(|id| self.hoist_from(func, cfg, id));
    }

    fn hoist_from(&mut self, func: &mut Function, cfg: &Cfg, id: Loop) {
        let data = cfg.loops[id];
        let mut entries =
            cfg.incoming(data.header).iter().map(|&edge| cfg.edges[edge]).filter(|arc| !arc.is_back_edge());
        let (Some(entry), None) = (entries.next(), entries.next()) else { return };
        if data.always_calls || cfg.blocks[entry.from].in_loop != data.parent {
            return;
        }
        let Function { insts, blocks, schedule, .. } = func;
        for block in cfg.own_blocks(id) {
            if cfg.blocks[block].in_loop != id
                || cfg.blocks[block].frequency < COMMON * cfg.blocks[data.header].frequency
            {
                continue;
            }
            blocks[block].body.retain(schedule, |_, value| {
                let moves = self.moved.len() < MAX_MOVED_PER_LOOP
                    && insts[value].operands().iter().all(|&operand| !data.contains(self.defined_in[operand]))
                    && is_worth_a_register(&insts[value]);
                if moves {
                    self.defined_in[value] = entry.from;
                    self.moved.push(value);
                }
                !moves
            });
        }
        self.moved.drain(..).for_each(|value| blocks[entry.from].body.push(schedule, value));
    }
}
