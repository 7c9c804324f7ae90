//! The two ways to find a switch's case: a jump table, and for a few cases a chain of comparisons.

use crate::ir::Edge;
use crate::machine::emit::Emitter;
use crate::target::x64::X64;
use crate::target::x64::encode::{Mem, Rm};
use crate::target::x64::inst::Cond;
use crate::target::x64::table::Opcode::*;

impl Emitter<'_, X64> {
    pub(super) fn emit_switch(&mut self, in_range: bool, table: u8, distance: u8, index: u8) {
        let (symbol, cases, default) = self.jump_table();
        if !in_range {
            self.put_imm(CmpImm, 4, Rm::Reg(index), cases as i32);
            self.buffer.branch(Some(Cond::ABOVE_OR_EQUAL.0), default);
        }
        self.put(Lea, 8, table, Rm::Symbol(symbol));
        let entry = Mem { base: Some(table), index: Some(index), scale: 2, displacement: 0 };
        self.put(Movsx32, 8, distance, Rm::Mem(entry));
        self.put(Add, 8, distance, Rm::Reg(table));
        self.put(JmpTo, 8, 0, Rm::Reg(distance));
    }

    pub(super) fn emit_search(&mut self, index: u8) {
        let func = self.func;
        let switch = func.inst(func.terminator(self.block));
        let first_edge = func.edges(self.block).next().map_or(0, Edge::index);
        let edge = |case: u32| Edge::new(first_edge + case as usize);
        for (run, case) in func.case_runs(switch) {
            // Lower indices have left already. One comparison serves a run and a single case after it.
            let (bound, cond) =
                if run.len() == 1 && run.start > 0 { (run.start, Cond::EQUAL) } else { (run.end, Cond::BELOW) };
            self.put_imm(CmpImm, 4, Rm::Reg(index), bound as i32);
            let label = self.edge_label(edge(case));
            self.buffer.branch(Some(cond.0), label);
        }
        let default = self.edge_label(edge(*func.cases(switch).last().expect("a switch has a default")));
        self.buffer.branch(None, default);
    }
}
