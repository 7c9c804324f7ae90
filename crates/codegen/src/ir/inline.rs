//! Partial inlining: copies the paths through a function that only compute, and leaves the others to a call.
//!
//! Such a path writes nothing and cannot trap. So the call can start afresh wherever one ends, and no backtrace or handler
//! ever needs a frame that is not there.

use super::{Block, Builder, Effect, Function, Imm, Inst, Op, Region, Shape, Type, Value};

/// A function with such paths.
pub struct Inlinable {
    func: Function,
    /// Those to copy. Each comes after those that lead to it.
    blocks: Vec<Block>,
    instructions: usize,
}

impl Inlinable {
    /// `func` must be laid out as structured code is: only the edges that close a loop lead backwards. No access to the
    /// first `sure_bytes` of the heap can fail. `None` if the paths have less than `min_share` hundredths of its
    /// instructions.
    pub fn new(func: &Function, sure_bytes: u64, min_share: usize) -> Option<Inlinable> {
        let mut positions = vec![0; func.block_count()];
        func.layout().iter().enumerate().for_each(|(position, block)| positions[block.index()] = position);
        let targets = |block: Block| func.edges(block).map(|edge| func.edge_target(edge));
        let mut is_copied = vec![false; func.block_count()];
        for &block in func.layout() {
            is_copied[block.index()] = func.instructions(block).all(|value| only_computes(func, value, sure_bytes));
            let headers = targets(block).filter(|target| positions[target.index()] <= positions[block.index()]);
            headers.for_each(|header| is_copied[header.index()] = false);
        }
        // Only what lies on a way from the entry to a return is of use.
        for &block in func.layout().iter().rev() {
            is_copied[block.index()] &= func.edges(block).len() == 0 || targets(block).any(|to| is_copied[to.index()]);
        }
        let (mut is_reached, mut blocks) = (vec![false; func.block_count()], Vec::new());
        is_reached[func.entry().index()] = true;
        for &block in func.layout().iter().filter(|block| is_copied[block.index()]) {
            if is_reached[block.index()] {
                targets(block).for_each(|target| is_reached[target.index()] = true);
                blocks.push(block);
            }
        }
        let size = |blocks: &[Block]| blocks.iter().map(|&block| func.body(block).len() + 1).sum::<usize>();
        let instructions = size(&blocks);
        (instructions > 0 && 100 * instructions >= min_share * size(func.layout())).then(|| Inlinable {
            func: func.clone(),
            blocks,
            instructions,
        })
    }

    /// How many a copy has.
    pub fn instructions(&self) -> usize {
        self.instructions
    }
}

fn only_computes(func: &Function, value: Value, sure_bytes: u64) -> bool {
    let inst = func.inst(value);
    match inst.op {
        Op::Jump | Op::Branch | Op::Return | Op::Rarely => true,
        Op::Load => match inst.access().region {
            Region::Constant | Region::Global => true,
            Region::Heap if func.ty(inst.args[0]) == Type::I32 => {
                let last = func.range(inst.args[0], Shape::I32, false).high as u64;
                last + u64::from(inst.access().offset) + inst.shape.bytes() as u64 <= sure_bytes
            }
            _ => false,
        },
        op => matches!(op.info().effect, Effect::Pure | Effect::Commutes),
    }
}

impl Builder {
    /// Ends the current block with a copy of `callee`, which gives its results to `after`. If there are paths that it
    /// leaves out, gives the block that they lead to, where the caller must make the call.
    pub fn inline(&mut self, callee: &Inlinable, args: &[Value], after: Block) -> Option<Block> {
        let func = &callee.func;
        let (mut values, mut blocks) = (vec![Value::NONE; func.value_count()], vec![Block::NONE; func.block_count()]);
        func.params(func.entry()).iter().zip(args).for_each(|(param, &arg)| values[param.index()] = arg);
        for &block in &callee.blocks[1..] {
            blocks[block.index()] = self.create_block();
            for &param in func.params(block) {
                values[param.index()] = self.add_param(blocks[block.index()], func.ty(param));
            }
        }
        let mut call = None;
        for &block in &callee.blocks {
            if block != func.entry() {
                self.switch_to(blocks[block.index()]);
            }
            for &value in func.body(block) {
                values[value.index()] = self.copy(func, value, &values);
            }
            let mut target = |edge| match blocks[func.edge_target(edge).index()] {
                Block::NONE => *call.get_or_insert_with(|| self.create_block()),
                copy => copy,
            };
            let (targets, end) =
                (func.edges(block).map(&mut target).collect::<Vec<_>>(), func.inst(func.terminator(block)));
            let operands = self.copies(func, func.operands(end), &values);
            let edges = match targets[..] {
                [] => {
                    self.jump(after, &operands);
                    continue;
                }
                [only] => vec![self.jump(only, &[])],
                _ => self.branch(operands[0], targets[0], targets[1]).into(),
            };
            for ((old, new), target) in func.edges(block).zip(edges).zip(targets) {
                if Some(target) != call {
                    let args = self.copies(func, func.edge_args(old).iter().copied(), &values);
                    self.func.set_edge_args(new, &args);
                }
            }
        }
        call
    }

    fn copies(&mut self, from: &Function, originals: impl Iterator<Item = Value>, values: &[Value]) -> Vec<Value> {
        let known = |value: Value| Some(values[value.index()]).filter(|&copy| copy != Value::NONE);
        originals.map(|value| known(value).unwrap_or_else(|| self.copy(from, value, values))).collect()
    }

    /// `values` has the copies of all its operands but the constants.
    fn copy(&mut self, from: &Function, value: Value, values: &[Value]) -> Value {
        let inst = from.inst(value);
        let operands = self.copies(from, inst.operands().iter().copied(), values);
        match inst.op {
            Op::Context => self.context(),
            Op::VectorConst => self.vector_constant(from.bytes(inst)),
            Op::Shuffle => self.shuffle(operands[0], operands[1], from.bytes(inst)),
            op => {
                debug_assert!(op != Op::Param && op.info().imm != Imm::Bytes);
                self.push(Inst::new(op, inst.shape, &operands, inst.imm))
            }
        }
    }
}
