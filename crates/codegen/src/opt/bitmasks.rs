//! Moves a mask's bits behind the branch that skips them when they are zero. NEON tells whether any lane is true in
//! fewer instructions than which ones are, and a search mostly finds none.

use crate::cfg::Predecessors;
use crate::entity::{List, Span, Table};
use crate::ir::{Block, BlockData, Edge, EdgeData, Function, Inst, IntCond, Op, Shape, Type, Value};

/// A block that ends by comparing `bits` with zero.
struct Search {
    compare: Value,
    bits: Value,
    /// Where to go if they are not zero.
    found: Edge,
}

fn search_in(func: &Function, block: Block) -> Option<Search> {
    let compare = Some(func.inst(func.terminator(block))).filter(|inst| inst.op == Op::Branch)?.args[0];
    let test = func.as_op(compare, Op::ICmp, Shape::I32).filter(|test| func.constant(test.args[1]) == Some(0))?;
    let (bits, side) = (test.args[0], [IntCond::Ne, IntCond::Eq].iter().position(|&cond| cond == test.int_cond())?);
    let is_local =
        func.inst(bits).op == Op::MaskToBits && [bits, compare].iter().all(|it| func.body(block).contains(it));
    is_local.then_some(Search { compare, bits, found: func.edges(block).nth(side)? })
}

/// What the block's instructions read, and what its edges pass on.
fn reads(func: &Function, block: Block) -> impl Iterator<Item = Value> {
    let insts = func.body(block).iter().copied().chain([func.terminator(block)]).map(|value| func.inst(value));
    let operands = insts.flat_map(|inst| inst.operands().iter().chain(func.list_operands(inst)));
    operands.chain(func.edges(block).flat_map(|edge| func.edge_args(edge))).copied()
}

/// Gives whether it has added blocks.
pub(super) fn defer(func: &mut Function, predecessors: &mut Predecessors) -> bool {
    if func.layout().iter().all(|&block| search_in(func, block).is_none()) {
        return false;
    }
    predecessors.compute(func);
    let mut uses = Table::<Value, usize>::default();
    uses.reset(func.value_count(), 0);
    func.layout().iter().flat_map(|&block| reads(func, block)).for_each(|value| uses[value] += 1);
    let is_only_needed_when_found = |&Search { compare, bits, found }: &Search| {
        let next = Some(func.edge_target(found)).filter(|&next| predecessors.of(next).len() == 1);
        let behind = func.edge_args(found).iter().copied().chain(next.into_iter().flat_map(|next| reads(func, next)));
        uses[compare] == 1 && uses[bits] > 1 && uses[bits] == 1 + behind.filter(|&value| value == bits).count()
    };
    let searches: Vec<_> =
        func.layout().iter().map(|&block| search_in(func, block).filter(is_only_needed_when_found)).collect();
    let count = func.block_count();
    for (block, search) in std::mem::take(&mut func.layout).into_iter().zip(searches) {
        let added = search.map(|search| split(func, block, search));
        func.layout.extend([block].into_iter().chain(added));
    }
    func.block_count() != count
}

/// Branches on the mask itself, and gives the new block that computes the bits.
fn split(func: &mut Function, block: Block, Search { compare, bits, found }: Search) -> Block {
    let (taken, branch) = (Edge::new(func.blocks[block].edges.start as usize), func.terminator(block));
    let any = func.define(Inst { op: Op::MaskAny, ..*func.inst(bits) }, Type::Bool);
    func.insts[branch].args[0] = any;
    func.blocks[block].body.retain(&mut func.schedule, |_, value| value != bits && value != compare);
    func.blocks[block].body.push(&mut func.schedule, any);

    let added = func.blocks.push(BlockData {
        params: List::default(),
        body: List::default(),
        terminator: Value::NONE,
        edges: Span::new(func.edges.len(), func.edges.len() + 1),
    });
    func.blocks[added].body.push(&mut func.schedule, bits);
    func.blocks[added].terminator = func.define(Inst::new(Op::Jump, Shape::I32, &[], 0), Type::Void);
    func.edges.push(EdgeData { from: added, ..func.edges[found] });
    func.edges[found] = func.edges[taken];
    func.edges[taken] = EdgeData { from: block, to: added, args: List::default() };
    added
}
