//! Turns a branch into selects where its arms only choose between numbers, with at most a little cheap arithmetic.
//! Such a branch usually depends on data, and a wrong guess costs more than doing both arms.
//!
//! A branch stays where an arm loads, traps or is slow, and where it ends a loop's iteration.

use smallvec::SmallVec;

use crate::Target;
use crate::ir::{Block, Edge, Function, Inst, Op, Predecessors, Shape, Type, Value};

/// The branches that choose between numbers of one kind.
struct Choice {
    types: &'static [Type],
    /// What an arm may do.
    operations: &'static [Op],
    /// The most selects, and instructions that are run although their arm would not have been.
    max_added: usize,
}

const INTEGERS: Choice = {
    use Op::*;
    let operations = &[Add, Sub, Neg, And, Or, Xor, Not, Shl, SShr, UShr, SExtend, UExtend, Wrap];
    Choice { types: &[Type::I32, Type::I64], operations, max_added: 3 }
};

/// A comparison of floats comes late, so a wrong guess costs more. A product is left out, since a subnormal one is slow.
const fn floats(types: &'static [Type]) -> Choice {
    use Op::*;
    Choice { types, operations: &[FAdd, FSub, FNeg, FAbs, FCmp, MaskNot, Select], max_added: 8 }
}

impl Choice {
    /// The block that an edge passes through, if it is one that can run unconditionally, and the edge that leads on.
    fn arm(&self, func: &Function, predecessors: &Predecessors, edge: Edge) -> (Option<Block>, Edge) {
        let block = func.edge_target(edge);
        let is_cheap = |inst: &Inst| self.operations.contains(&inst.op) && !inst.shape.is_vector();
        let is_arm = predecessors.of(block).len() == 1
            && func.body(block).len() < self.max_added
            && func.inst(func.terminator(block)).op == Op::Jump
            && func.params(block).is_empty()
            && func.body(block).iter().all(|&value| is_cheap(func.inst(value)));
        match func.edges(block).next() {
            Some(onward) if is_arm => (Some(block), onward),
            _ => (None, edge),
        }
    }

    /// Lets the block in which two `edges` start choose by `test`, and jump to where they meet if `may_join` allows.
    fn apply(
        &self,
        func: &mut Function,
        predecessors: &Predecessors,
        test: Value,
        edges: [Edge; 2],
        may_join: impl Fn(Block) -> bool,
    ) -> bool {
        let [(true_arm, if_true), (false_arm, if_false)] = edges.map(|edge| self.arm(func, predecessors, edge));
        let (block, join) = (func.edge_source(edges[0]), func.edge_target(if_true));
        if join != func.edge_target(if_false) || !may_join(join) {
            return false;
        }
        let pairs: SmallVec<[_; 8]> =
            func.edge_args(if_true).iter().copied().zip(func.edge_args(if_false).iter().copied()).collect();
        let differing = || pairs.iter().filter(|(a, b)| a != b);
        let arms = || true_arm.into_iter().chain(false_arm);
        if differing().count() + arms().map(|arm| func.body(arm).len()).sum::<usize>() > self.max_added
            || differing().any(|&(a, _)| !self.types.contains(&func.ty(a)))
        {
            return false;
        }

        arms().for_each(|arm| func.move_body(arm, block));
        func.derive_from(func.terminator(block));
        let choose = |(if_true, if_false): (Value, Value)| {
            if if_true == if_false {
                return if_true;
            }
            let chosen = func.create(Inst::new(Op::Select, Shape::of(func.ty(if_true)), &[test, if_true, if_false], 0));
            func.append(block, chosen);
            chosen
        };
        let args: SmallVec<[Value; 8]> = pairs.into_iter().map(choose).collect();
        func.redirect(edges[0], join);
        func.set_edge_args(edges[0], &args);
        func.jump_along(edges[0]);
        true
    }
}

/// Leaves the arms unreachable. Returns whether it changed anything.
pub(crate) fn form(func: &mut Function, target: Target) -> bool {
    let predecessors = func.predecessors();
    let (mut changed, mut is_later) = (false, vec![false; func.block_count()]);
    // Backwards, so that a choice may be an arm of the one before it.
    for position in (0..func.layout().len()).rev() {
        let block = func.layout()[position];
        let (branch, mut edges) = (*func.inst(func.terminator(block)), func.edges(block));
        if let (Op::Branch, Some(first), Some(second)) = (branch.op, edges.next(), edges.next()) {
            let (test, edges) = (branch.args[0], [first, second]);
            let (compare, by_compare) = match *func.inst(test) {
                Inst { op: Op::MaskNot, args: [inner, ..], .. } => (inner, [second, first]),
                _ => (test, edges),
            };
            let of_floats = match *func.inst(compare) {
                // A Cortex-M loses little by a wrong guess.
                _ if target.is_bare() => None,
                Inst { op: Op::FCmp, shape: Shape::F32, .. } => Some(floats(&[Type::F32])),
                Inst { op: Op::FCmp, shape: Shape::F64, .. } => Some(floats(&[Type::F64])),
                _ => None,
            };
            // A join with other ways in is a loop's header, or one step of a longer decision.
            changed |= INTEGERS.apply(func, &predecessors, test, edges, |join| predecessors.of(join).len() == 2)
                || of_floats.is_some_and(|choice| {
                    choice.apply(func, &predecessors, compare, by_compare, |join| is_later[join.index()])
                });
        }
        is_later[block.index()] = true;
    }
    changed
}
