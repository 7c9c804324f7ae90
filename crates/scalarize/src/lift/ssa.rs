//! SSA form for the vector locals, built on demand.
//!
//! A read walks back from block to block. It steps over a whole construct that does not write the local, and otherwise
//! stops at a join with a new parameter, whose arguments are read at the end.

use laneway_codegen::ir::{Block, Builder, Edge, Function, Shape, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::report::Limit;

#[derive(Default)]
pub(super) struct Ssa {
    blocks: Vec<Join>,
    entered: u32,
    /// What a local holds at the end of a block, or so far in the current one.
    values: FxHashMap<(Block, u32), Value>,
    /// For each local, the positions of the blocks that write it.
    writes: Vec<Vec<u32>>,
    /// The block and the local of each parameter.
    params: Vec<(Block, u32)>,
    path: Vec<Block>,
    pub steps: usize,
}

struct Join {
    /// Every way here leads through the end of this block.
    origin: Block,
    position: u32,
    /// The position of the last block on such a way. `None` while it is a loop's header and the loop is open.
    reach: Option<u32>,
    /// How many vectors an edge takes off the stack.
    operands: usize,
    edges: SmallVec<[Edge; 2]>,
}

impl Ssa {
    pub fn begin(&mut self, entry: Block, locals: u32) {
        self.blocks.clear();
        self.params.clear();
        // Clearing costs as much as the capacity, so small functions must not inherit a huge one's.
        let used = self.values.len();
        self.values.clear();
        self.values.shrink_to(used);
        self.writes.resize_with(locals as usize, Vec::new);
        self.writes.iter_mut().for_each(Vec::clear);
        (self.entered, self.steps) = (0, 0);
        self.add_block(Block::NONE, 0);
        self.enter(entry);
    }

    /// Follows the builder in making a block.
    pub fn add_block(&mut self, origin: Block, operands: usize) {
        self.blocks.push(Join { origin, position: 0, reach: None, operands, edges: SmallVec::new() });
    }

    /// Gives the number of vectors that the edge takes off the stack.
    pub fn add_edge(&mut self, func: &Function, edge: Edge) -> usize {
        let join = &mut self.blocks[func.edge_target(edge).index()];
        join.edges.push(edge);
        self.steps += join.operands;
        join.operands
    }

    pub fn is_reached(&self, block: Block) -> bool {
        !self.blocks[block.index()].edges.is_empty()
    }

    pub fn enter(&mut self, block: Block) {
        let join = &mut self.blocks[block.index()];
        (join.position, join.reach) = (self.entered, Some(self.entered.saturating_sub(1)));
        self.entered += 1;
    }

    pub fn open_loop(&mut self, header: Block) {
        self.blocks[header.index()].reach = None;
    }

    pub fn close_loop(&mut self, header: Block) {
        self.blocks[header.index()].reach = Some(self.entered - 1);
    }

    pub fn write(&mut self, block: Block, local: u32, value: Value) {
        self.values.insert((block, local), value);
        self.writes[local as usize].push(self.entered - 1);
    }

    pub fn read(&mut self, builder: &mut Builder, local: u32) -> Value {
        self.read_in(builder, builder.current_block(), local)
    }

    fn read_in(&mut self, builder: &mut Builder, mut block: Block, local: u32) -> Value {
        let value = loop {
            self.steps += 1;
            if let Some(&value) = self.values.get(&(block, local)) {
                break value;
            }
            self.path.push(block);
            let join = &self.blocks[block.index()];
            block = match (&join.edges[..], join.reach) {
                ([], _) => break builder.constant(Shape::I8X16, 0),
                (&[edge], Some(_)) => builder.func().edge_source(edge),
                (_, Some(reach)) if !self.is_written(local, join.origin, reach) => join.origin,
                _ => {
                    self.params.push((block, local));
                    break builder.add_param(block, Type::V128);
                }
            };
        };
        self.values.extend(self.path.drain(..).map(|block| ((block, local), value)));
        value
    }

    /// Whether a block after `origin`, up to the position `last`, writes the local.
    fn is_written(&self, local: u32, origin: Block, last: u32) -> bool {
        let (writes, before) = (&self.writes[local as usize], self.blocks[origin.index()].position);
        writes.get(writes.partition_point(|&position| position <= before)).is_some_and(|&position| position <= last)
    }

    /// Gives the parameters their arguments.
    pub fn finish(&mut self, builder: &mut Builder) -> Result<(), Limit> {
        let mut done = 0;
        while let Some(&(block, local)) = self.params.get(done) {
            for position in 0..self.blocks[block.index()].edges.len() {
                let edge = self.blocks[block.index()].edges[position];
                let value = self.read_in(builder, builder.func().edge_source(edge), local);
                builder.add_arg(edge, value);
            }
            Limit::STEPS.check(self.steps)?;
            done += 1;
        }
        Ok(())
    }
}
