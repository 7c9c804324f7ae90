//! Turns branches on constants into jumps, and leads edges past blocks that only jump on.
//!
//! Ensures that every block is reachable.

use crate::entity::{List, Span, Table};
use crate::ir::{Block, Edge, Function, Inst, Op, Shape};

/// Leading an edge past a block copies that block's arguments.
const MAX_COPIED_ARGS: usize = 8;

#[derive(Default)]
pub(super) struct Branches {
    reachable: Table<Block, bool>,
    visited: Table<Block, bool>,
    heads_loop: Table<Block, bool>,
}

impl Branches {
    pub fn simplify(&mut self, func: &mut Function) {
        // Backwards, so that a chain of empty blocks has been shortened before an edge into it is met.
        self.visited.reset(func.block_count(), false);
        self.heads_loop.reset(func.block_count(), false);
        for position in (0..func.layout.len()).rev() {
            let block = func.layout[position];
            for edge in func.edges(block) {
                if self.visited[func.edge_target(edge)] {
                    self.skip_empty_target(func, edge);
                } else {
                    self.heads_loop[func.edge_target(edge)] = true;
                }
            }
            if let Some(edge) = only_edge_taken(func, block) {
                let terminator = func.terminator(block);
                func.insts[terminator] = Inst::new(Op::Jump, Shape::I32, &[], 0);
                func.blocks[block].edges = Span::new(edge.index(), edge.index() + 1);
            }
            self.visited[block] = true;
        }

        self.reachable.reset(func.block_count(), false);
        self.reachable[func.entry()] = true;
        for &block in &func.layout {
            if self.reachable[block] {
                func.edges(block).for_each(|edge| self.reachable[func.edge_target(edge)] = true);
            }
        }
        func.layout.retain(|&block| self.reachable[block]);
    }

    fn skip_empty_target(&self, func: &mut Function, edge: Edge) {
        let target = func.edge_target(edge);
        let is_empty = func.params(target).is_empty()
            && func.body(target).is_empty()
            && func.inst(func.terminator(target)).op == Op::Jump;
        // A loop must still be entered through its header.
        if !is_empty || self.heads_loop[target] {
            return;
        }
        let onward = func.edges[Edge::new(func.blocks[target].edges.start as usize)];
        if onward.args.span.len() <= MAX_COPIED_ARGS {
            let mut args = List::default();
            for index in onward.args.span.range() {
                let arg = func.lists[index];
                args.push(&mut func.lists, arg);
            }
            (func.edges[edge].to, func.edges[edge].args) = (onward.to, args);
        }
    }
}

fn only_edge_taken(func: &Function, block: Block) -> Option<Edge> {
    let terminator = func.inst(func.terminator(block));
    let mut edges = func.edges(block);
    if !matches!(terminator.op, Op::Branch | Op::Switch) {
        return None;
    }
    let Some(selector) = func.constant(terminator.args[0]) else {
        let first = edges.next()?;
        let is_like_first =
            |edge| func.edge_target(edge) == func.edge_target(first) && func.edge_args(edge) == func.edge_args(first);
        return edges.all(is_like_first).then_some(first);
    };
    if terminator.op == Op::Branch {
        return edges.nth(usize::from(selector == 0));
    }
    let cases = func.cases(terminator);
    edges.nth(cases[(selector as usize).min(cases.len() - 1)] as usize)
}
