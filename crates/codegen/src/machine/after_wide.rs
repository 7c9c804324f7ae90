//! Finds the instructions that can be reached from a use of a vector above 128 bits with no call in between.

use super::code::{Code, Kind, VReg};
use super::registers::Registers;
use crate::cfg::Cfg;
use crate::ir::Block;

#[derive(Default)]
pub(super) struct AfterWide {
    /// For each instruction. Empty if the function has no wide vector.
    insts: Vec<bool>,
    pending: Vec<(Block, bool)>,
}

impl AfterWide {
    pub fn find(&mut self, code: &Code, cfg: &Cfg, registers: &Registers) {
        self.insts.clear();
        let is_wide = |vreg: VReg| registers.class(code.vregs[vreg].class).bytes > 16;
        if !code.vregs.keys().any(is_wide) {
            return;
        }
        self.insts.resize(code.insts.len(), false);
        // A block is walked once for its own instructions, and once more if wide code leads to it.
        let mut is_reached = vec![false; cfg.blocks.len()];
        self.pending.extend(cfg.blocks.keys().map(|block| (block, false)));
        while let Some((block, mut wide)) = self.pending.pop() {
            for inst in code.blocks[block].insts.range() {
                self.insts[inst] |= wide;
                wide &= code.insts[inst].kind != Kind::Call;
                wide |= code.operands(inst).iter().any(|operand| is_wide(operand.vreg));
            }
            for next in cfg.outgoing(block).filter(|_| wide).map(|edge| cfg.edges[edge].to) {
                if !std::mem::replace(&mut is_reached[next.index()], true) {
                    self.pending.push((next, true));
                }
            }
        }
    }

    pub fn holds_at(&self, inst: usize) -> bool {
        self.insts.get(inst) == Some(&true)
    }
}
