//! The control-flow graph in its final order, with its loops and an estimate of how often each part runs.

mod frequency;
mod loops;

pub(crate) use self::frequency::ITERATIONS;
use crate::entity::{Span, Table};
use crate::ir::function::BlockData;
use crate::ir::{Block, Edge, Function, Op, Value};

entity! {
    /// A natural loop. An outer loop has a lower index than those inside it.
    pub(crate) struct Loop;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    edges: Span,
    incoming: Span,
    /// The innermost loop around the block, or [`Loop::NONE`].
    pub in_loop: Loop,
    /// Runs for each call of the function.
    pub frequency: f32,
    /// Every path from here ends in a trap.
    pub cold: bool,
    pub calls: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arc {
    pub from: Block,
    pub to: Block,
    pub frequency: f32,
}

impl Arc {
    pub fn is_back_edge(self) -> bool {
        self.to <= self.from
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LoopData {
    pub header: Block,
    /// The loop is the blocks from its header up to and including this one.
    pub last: Block,
    pub parent: Loop,
    pub innermost: bool,
    /// No iteration gets round without a call.
    pub always_calls: bool,
}

impl LoopData {
    pub fn contains(&self, block: Block) -> bool {
        (self.header..=self.last).contains(&block)
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (self.header.index()..=self.last.index()).map(Block::new)
    }
}

/// For each block, the edges that lead to it, in the order of their sources.
#[derive(Default)]
pub(crate) struct Predecessors {
    spans: Table<Block, Span>,
    edges: Vec<Edge>,
}

impl Predecessors {
    pub fn compute(&mut self, func: &Function) {
        self.spans.reset(func.block_count(), Span::default());
        let edges = || func.layout.iter().flat_map(|&block| func.edges(block));
        edges().for_each(|edge| self.spans[func.edge_target(edge)].end += 1);
        let mut total = 0;
        for &block in &func.layout {
            let count = self.spans[block].end;
            self.spans[block] = Span { start: total, end: total };
            total += count;
        }
        self.edges.clear();
        self.edges.resize(total as usize, Edge::NONE);
        for edge in edges() {
            let span = &mut self.spans[func.edge_target(edge)];
            self.edges[span.end as usize] = edge;
            span.end += 1;
        }
    }

    #[inline]
    pub fn of(&self, block: Block) -> &[Edge] {
        self.spans[block].of(&self.edges)
    }
}

#[derive(Default)]
pub(crate) struct Cfg {
    pub blocks: Table<Block, Node>,
    pub edges: Table<Edge, Arc>,
    pub loops: Table<Loop, LoopData>,
    predecessors: Predecessors,
    nest: loops::Nest,
    order: Vec<Block>,
    position: Table<Block, Block>,
    spare_blocks: Table<Block, BlockData>,
}

impl Cfg {
    /// Needs every block of `func` to be reachable. Ensures that a block's index is its position, that each loop is
    /// contiguous and that cold blocks come last. The producer's order is otherwise kept.
    pub fn arrange(&mut self, func: &mut Function) {
        self.predecessors.compute(func);
        self.nest.find(func, &self.predecessors);
        self.nest.order(func, &mut self.order);

        self.position.reset(func.block_count(), Block::NONE);
        self.spare_blocks.clear();
        self.blocks.clear();
        for &block in &self.order {
            self.position[block] = self.spare_blocks.push(func.blocks[block]);
            self.blocks.push(Node {
                edges: func.blocks[block].edges,
                incoming: Span::default(),
                in_loop: Loop::NONE,
                frequency: 0.0,
                cold: self.nest.is_cold(block),
                calls: func
                    .body(block)
                    .iter()
                    .any(|&v| matches!(func.inst(v).op, Op::Call | Op::CallRef | Op::CallNative)),
            });
        }
        std::mem::swap(&mut func.blocks, &mut self.spare_blocks);
        func.layout.clear();
        func.layout.extend(func.blocks.keys());

        self.edges.reset(func.edges.len(), Arc { from: Block::NONE, to: Block::NONE, frequency: 0.0 });
        for from in func.blocks.keys() {
            for edge in func.edges(from) {
                let to = self.position[func.edge_target(edge)];
                (func.edges[edge].from, func.edges[edge].to) = (from, to);
                self.edges[edge] = Arc { from, to, frequency: 0.0 };
            }
        }
        self.predecessors.compute(func);
        for block in self.blocks.keys() {
            self.blocks[block].incoming = self.predecessors.spans[block];
        }
        self.record_loops();
        self.estimate_frequencies();
    }

    #[inline]
    pub fn outgoing(&self, block: Block) -> impl DoubleEndedIterator<Item = Edge> + ExactSizeIterator + Clone + use<> {
        self.blocks[block].edges.range().map(Edge::new)
    }

    /// Forward edges come first.
    #[inline]
    pub fn incoming(&self, block: Block) -> &[Edge] {
        self.blocks[block].incoming.of(&self.predecessors.edges)
    }

    /// The loop that `block` is the header of.
    #[inline]
    pub fn loop_headed_by(&self, block: Block) -> Option<Loop> {
        let inner = self.blocks[block].in_loop;
        (inner != Loop::NONE && self.loops[inner].header == block).then_some(inner)
    }

    /// The last instruction that goes round a loop again.
    pub fn latch(&self, func: &Function, id: Loop) -> Value {
        let back_edge = self.incoming(self.loops[id].header).last().expect("a loop has a back edge");
        func.terminator(self.edges[*back_edge].from)
    }

    /// The blocks of a loop, with each loop inside it standing as just its header.
    pub fn own_blocks(&self, id: Loop) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(self.loops[id].header), move |&block| {
            let inside = self.blocks[block].in_loop;
            let last = if inside == id { block } else { self.loops[inside].last };
            (last < self.loops[id].last).then(|| Block::new(last.index() + 1))
        })
    }

    /// Whether the edge leads out of the innermost loop around its source.
    #[inline]
    pub fn leaves_loop(&self, arc: Arc) -> bool {
        let inner = self.blocks[arc.from].in_loop;
        inner != Loop::NONE && !self.loops[inner].contains(arc.to)
    }
}
