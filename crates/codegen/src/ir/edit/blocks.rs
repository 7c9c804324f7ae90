//! Edits of parameters, arguments, edges and the layout.

use crate::entity::{List, Span, Table};
use crate::ir::analysis::Change;
use crate::ir::function::{BlockData, EdgeData};
use crate::ir::{Block, Edge, Function, Inst, Op, Shape, Type, Value};

/// Where in the layout a block is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Just before this block, which is not the entry.
    Before(Block),
    /// Just after this block.
    After(Block),
}

/// The buffers of [`Function::renumber_blocks`].
#[derive(Default)]
pub(crate) struct Renumbering {
    new_names: Table<Block, Block>,
    blocks: Table<Block, BlockData>,
}

fn jump() -> Inst {
    Inst::new(Op::Jump, Shape::I32, &[], 0)
}

/// Parameters and arguments.
impl Function {
    /// Adds a parameter to `block`. Every edge to the block needs an argument for it.
    #[inline]
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.define_unplaced(Op::Param, ty);
        self.adopt_param(block, param);
        param
    }

    /// Makes a parameter that is not yet any block's the last of this one's.
    #[inline]
    pub fn adopt_param(&mut self, block: Block, param: Value) {
        self.analyses.outdate(Change::Values);
        self.set_param_position(param, block, self.blocks[block].params.span.len());
        self.blocks[block].params.push(&mut self.lists, param);
    }

    /// Makes these the parameters of `block`.
    pub fn set_params(&mut self, block: Block, params: &[Value]) {
        self.blocks[block].params = List::from_slice(&mut self.lists, params);
        self.note_new_params(block);
    }

    /// Removes the parameters of `block` for which `keep` is false, and their arguments from the `incoming` edges.
    pub fn retain_params(&mut self, block: Block, incoming: &[Edge], keep: impl Fn(Value) -> bool) {
        let params = self.blocks[block].params.span;
        if params.of(&self.lists).iter().all(|&param| keep(param)) {
            return;
        }
        for &edge in incoming {
            let args = &mut self.edges[edge].args;
            let mut old_args = args.take_out();
            for index in params.range() {
                match keep(self.lists[index]) {
                    true => args.take_back(&mut self.lists, &mut old_args),
                    false => args.discard(&mut old_args),
                }
            }
        }
        self.blocks[block].params.retain(&mut self.lists, |_, param| keep(param));
        self.note_new_params(block);
    }

    fn note_new_params(&mut self, block: Block) {
        self.analyses.outdate(Change::Values);
        for (position, index) in self.blocks[block].params.span.range().enumerate() {
            self.set_param_position(self.lists[index], block, position);
        }
    }

    /// Adds an argument to `edge`.
    #[inline]
    pub fn add_arg(&mut self, edge: Edge, value: Value) {
        self.analyses.outdate(Change::Values);
        self.edges[edge].args.push(&mut self.lists, value);
    }

    /// Makes these the arguments of `edge`.
    pub fn set_edge_args(&mut self, edge: Edge, args: &[Value]) {
        self.analyses.outdate(Change::Values);
        self.edges[edge].args = List::from_slice(&mut self.lists, args);
    }

    /// Passes each argument of `edge` through `map`.
    #[inline]
    pub fn map_edge_args(&mut self, edge: Edge, mut map: impl FnMut(Value) -> Value) {
        self.analyses.outdate(Change::Values);
        self.lists[self.edges[edge].args.span.range()].iter_mut().for_each(|arg| *arg = map(*arg));
    }
}

/// Edges.
impl Function {
    /// Leads `edge` to another block, with the arguments that it has.
    pub fn redirect(&mut self, edge: Edge, target: Block) {
        self.analyses.outdate(Change::ControlFlow);
        self.edges[edge].to = target;
    }

    /// Lets two edges of one block exchange their targets and arguments.
    pub fn swap_edges(&mut self, a: Edge, b: Edge) {
        self.analyses.outdate(Change::ControlFlow);
        (self.edges[a], self.edges[b]) = (self.edges[b], self.edges[a]);
    }

    /// Ends the source of `edge` in a jump along it, and drops that block's other edges.
    pub fn jump_along(&mut self, edge: Edge) {
        self.analyses.outdate(Change::ControlFlow);
        let block = &mut self.blocks[self.edges[edge].from];
        block.edges = Span::new(edge.index(), edge.index() + 1);
        self.insts[block.terminator] = jump();
    }

    /// Ends `block` in `inst`, with an edge that has no arguments to each target. Gives the first edge.
    pub(in crate::ir) fn terminate(&mut self, block: Block, inst: Inst, targets: &[Block]) -> Edge {
        self.analyses.outdate(Change::ControlFlow);
        let first = self.edges.len();
        for &to in targets {
            self.edges.push(EdgeData { from: block, to, args: List::default() });
        }
        self.blocks[block].terminator = self.define(inst, Type::Void);
        self.blocks[block].edges = Span::new(first, first + targets.len());
        Edge::new(first)
    }

    pub(super) fn end_in_jump(&mut self, block: Block, target: Block) -> Edge {
        self.terminate(block, jump(), &[target])
    }

    /// Gives the terminator and the edges of `from` to `to`.
    pub(super) fn move_terminator(&mut self, from: Block, to: Block) {
        self.analyses.outdate(Change::ControlFlow);
        let BlockData { terminator, edges, .. } = self.blocks[from];
        (self.blocks[to].terminator, self.blocks[to].edges) = (terminator, edges);
        self.edges(to).for_each(|edge| self.edges[edge].from = to);
    }
}

/// Blocks and their order.
impl Function {
    /// A block with no terminator, which is not in the layout.
    pub(in crate::ir) fn create_block(&mut self) -> Block {
        self.analyses.outdate(Change::ControlFlow);
        let empty = List::default();
        self.blocks.push(BlockData { params: empty, body: empty, terminator: Value::NONE, edges: Span::default() })
    }

    pub(in crate::ir) fn lay_out_last(&mut self, block: Block) {
        self.analyses.outdate(Change::ControlFlow);
        self.layout.push(block);
    }

    /// Takes the blocks out of the layout for which `keep` is false. No edge of the others may lead to them.
    pub fn retain_blocks(&mut self, mut keep: impl FnMut(Block) -> bool) {
        let count = self.layout.len();
        self.layout.retain(|&block| keep(block));
        if self.layout.len() != count {
            self.analyses.outdate(Change::ControlFlow);
        }
    }

    /// Takes all but the first `count` blocks out of the layout. No edge of those may lead to the others.
    pub(crate) fn truncate_layout(&mut self, count: usize) {
        self.analyses.outdate(Change::ControlFlow);
        self.layout.truncate(count);
    }

    /// Walks the layout, and joins each block to the one before it if `joins` says so of the two. The earlier then ends
    /// as the later did, so it must be the only way there. The later must have no parameters.
    pub fn merge_blocks(&mut self, mut joins: impl FnMut(&Function, Block, Block) -> bool) {
        let mut kept = 1;
        for position in 1..self.layout.len() {
            let (before, block) = (self.layout[kept - 1], self.layout[position]);
            if joins(self, before, block) {
                self.move_body(block, before);
                self.move_terminator(block, before);
            } else {
                self.layout[kept] = block;
                kept += 1;
            }
        }
        self.layout.truncate(kept);
    }

    /// Moves blocks of the layout, other than the entry, one after another. All the moves take one walk together.
    pub fn place_blocks(&mut self, moves: &[(Block, Placement)]) {
        if moves.is_empty() {
            return;
        }
        self.analyses.outdate(Change::ControlFlow);
        // The layout as a ring that is linked both ways.
        let (mut next, mut previous) = (Table::default(), Table::default());
        next.reset(self.block_count(), Block::NONE);
        previous.reset(self.block_count(), Block::NONE);
        for (&block, &following) in self.layout.iter().zip(self.layout.iter().cycle().skip(1)) {
            (next[block], previous[following]) = (following, block);
        }
        for &(block, placement) in moves {
            let (left, right) = (previous[block], next[block]);
            (next[left], previous[right]) = (right, left);
            let (left, right) = match placement {
                Placement::Before(anchor) => (previous[anchor], anchor),
                Placement::After(anchor) => (anchor, next[anchor]),
            };
            (next[left], previous[block], next[block], previous[right]) = (block, left, right, block);
        }
        for position in 1..self.layout.len() {
            self.layout[position] = next[self.layout[position - 1]];
        }
    }

    /// Lays out all the blocks in `order`, and makes each one's position its index.
    pub(crate) fn renumber_blocks(&mut self, order: &[Block], buffers: &mut Renumbering) {
        if self.layout == order && order.iter().copied().eq(self.blocks.keys()) {
            return;
        }
        self.analyses.outdate(Change::ControlFlow);
        let Renumbering { new_names, blocks } = buffers;
        new_names.reset(self.block_count(), Block::NONE);
        blocks.clear();
        order.iter().for_each(|&block| new_names[block] = blocks.push(self.blocks[block]));
        std::mem::swap(&mut self.blocks, blocks);
        self.layout.clear();
        self.layout.extend(self.blocks.keys());
        for block in self.blocks.keys() {
            self.note_new_params(block);
            for edge in self.edges(block) {
                let edge = &mut self.edges[edge];
                (edge.from, edge.to) = (block, new_names[edge.to]);
            }
        }
    }
}
