//! Finds natural loops and cold blocks, and the order of blocks that follows from them.

use super::{Cfg, Loop, LoopData, Predecessors};
use crate::entity::Table;
use crate::ir::{Block, Function, Op};

#[derive(Clone, Copy)]
struct Member {
    position: u32,
    /// The header of the innermost loop around the block, not counting the loop that the block heads itself.
    parent: Block,
    /// Leads towards the header of the outermost loop found so far.
    outer: Block,
    /// The blocks and inner headers that have this block as parent form a list, in the producer's order.
    first_child: Block,
    next_sibling: Block,
    is_header: bool,
    cold: bool,
}

/// The nesting of loops, in terms of the blocks' indices before they are arranged.
#[derive(Default)]
pub(super) struct Nest {
    members: Table<Block, Member>,
    stack: Vec<Block>,
}

impl Nest {
    pub fn find(&mut self, func: &Function, predecessors: &Predecessors) {
        let none = Block::NONE;
        let unvisited = Member {
            position: 0,
            parent: none,
            outer: none,
            first_child: none,
            next_sibling: none,
            is_header: false,
            cold: false,
        };
        self.members.reset(func.block_count(), unvisited);
        for (&block, position) in func.layout.iter().zip(0..) {
            self.members[block].position = position;
        }
        // Inner loops come later, so each is already one node when the walk for the loop around it meets it.
        for &header in func.layout[1..].iter().rev() {
            self.members[header].cold = match func.inst(func.terminator(header)).op {
                Op::Trap => true,
                Op::Return | Op::TailCall | Op::TailCallRef => false,
                _ => func.edges(header).all(|edge| self.members[func.edge_target(edge)].cold),
            };
            let sources = |block| predecessors.of(block).iter().map(|&edge| func.edge_source(edge));
            let position = self.members[header].position;
            self.stack.extend(sources(header).filter(|&source| self.members[source].position >= position));
            self.members[header].is_header = !self.stack.is_empty();
            while let Some(block) = self.stack.pop() {
                let block = self.outermost(block);
                if block != header {
                    (self.members[block].parent, self.members[block].outer) = (header, header);
                    self.stack.extend(sources(block));
                }
            }
        }
    }

    fn outermost(&mut self, mut block: Block) -> Block {
        let mut root = block;
        while self.members[root].outer != Block::NONE {
            root = self.members[root].outer;
        }
        while block != root {
            block = std::mem::replace(&mut self.members[block].outer, root);
        }
        root
    }

    pub fn is_cold(&self, block: Block) -> bool {
        self.members[block].cold
    }

    pub fn order(&mut self, func: &Function, order: &mut Vec<Block>) {
        let entry = func.entry();
        for &block in func.layout[1..].iter().rev() {
            if !self.members[block].cold {
                let parent = Some(self.members[block].parent).filter(|&parent| parent != Block::NONE).unwrap_or(entry);
                self.members[block].next_sibling = std::mem::replace(&mut self.members[parent].first_child, block);
            }
        }
        order.clear();
        self.stack.push(entry);
        while let Some(block) = self.stack.pop() {
            order.push(block);
            let Member { next_sibling, first_child, .. } = self.members[block];
            self.stack.extend([next_sibling, first_child].into_iter().filter(|&next| next != Block::NONE));
        }
        order.extend(func.layout.iter().filter(|&&block| self.members[block].cold));
    }
}

impl Cfg {
    /// Carries the nest over to the arranged blocks.
    pub(super) fn record_loops(&mut self) {
        self.loops.clear();
        for (block, &old) in self.blocks.keys().zip(&self.order) {
            let member = self.nest.members[old];
            let parent = match member.parent {
                Block::NONE => Loop::NONE,
                header => self.blocks[self.position[header]].in_loop,
            };
            self.blocks[block].in_loop = match member.is_header {
                true => self.loops.push(LoopData {
                    header: block,
                    last: block,
                    parent,
                    innermost: true,
                    always_calls: true,
                }),
                false => parent,
            };
            if parent != Loop::NONE {
                self.loops[parent].last = block;
            }
        }
        for inner in self.loops.keys().rev() {
            let LoopData { parent, last, .. } = self.loops[inner];
            if parent != Loop::NONE {
                self.loops[parent].last = last.max(self.loops[parent].last);
                self.loops[parent].innermost = false;
            }
        }

        // For each block, the earliest block from which its end is reached with no call on the way.
        let call_free_from = &mut self.position;
        for block in self.blocks.keys() {
            let node = self.blocks[block];
            let arcs = node.incoming.of(&self.predecessors.edges).iter().map(|&edge| self.edges[edge]);
            let earliest = arcs.filter(|arc| !arc.is_back_edge()).fold(block, |b, arc| b.min(call_free_from[arc.from]));
            call_free_from[block] = if node.calls { Block::NONE } else { earliest };
            for edge in node.edges.range().map(crate::ir::Edge::new) {
                let arc = self.edges[edge];
                if arc.is_back_edge() && call_free_from[block] <= arc.to {
                    self.loops[self.blocks[arc.to].in_loop].always_calls = false;
                }
            }
        }
    }
}
