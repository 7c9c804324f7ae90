//! Joins a block to the one before it, where a jump is the only way from the one and the only way to the other.
//! Selection matches patterns within a block, so longer blocks give better code.

use crate::cfg::Predecessors;
use crate::ir::{Edge, Function, Op, Value};

pub(super) fn merge(func: &mut Function, predecessors: &Predecessors) {
    let mut kept = 1;
    for position in 1..func.layout.len() {
        let (before, block) = (func.layout[kept - 1], func.layout[position]);
        let only_way = [Edge::new(func.blocks[before].edges.start as usize)];
        if func.inst(func.terminator(before)).op != Op::Jump
            || predecessors.of(block) != only_way
            || !func.params(block).is_empty()
        {
            func.layout[kept] = block;
            kept += 1;
            continue;
        }
        let absorbed = func.blocks[block];
        for index in absorbed.body.span.range() {
            let value: Value = func.schedule[index];
            func.blocks[before].body.push(&mut func.schedule, value);
        }
        (func.blocks[before].terminator, func.blocks[before].edges) = (absorbed.terminator, absorbed.edges);
        for edge in func.edges(before) {
            func.edges[edge].from = before;
        }
    }
    func.layout.truncate(kept);
}
