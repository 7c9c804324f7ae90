//! For targets on which a mask's bits are dear: a branch on them asks the mask instead, and the bits are gathered only
//! once some are known to be set.
//!
//! Needs the blocks to have been arranged.

use rustc_hash::FxHashMap;

use crate::cfg::Cfg;
use crate::entity::List;
use crate::ir::{Block, Function, Inst, IntCond, Op, Shape, Type, Value};

/// A branch on whether a `mask_to_bits` of the same block is zero.
#[derive(Clone, Copy)]
struct Test {
    block: Block,
    compare: Value,
    /// Where the branch leads if a bit is set.
    then: Block,
    is_needed_later: bool,
    is_needed_sooner: bool,
}

/// How many blocks of a branch's arm are followed.
const MAX_ARM_BLOCKS: usize = 64;

fn test_in(func: &Function, block: Block) -> Option<(Value, Test)> {
    let compare = Some(func.inst(func.terminator(block))).filter(|exit| exit.op == Op::Branch)?.args[0];
    let inst = Some(func.inst(compare)).filter(|inst| inst.op == Op::ICmp && func.constant(inst.args[1]) == Some(0))?;
    let side = [IntCond::Ne, IntCond::Eq].iter().position(|&cond| cond == inst.int_cond())?;
    let is_here = |value| func.body(block).contains(&value);
    (func.inst(inst.args[0]).op == Op::MaskToBits && is_here(inst.args[0]) && is_here(compare)).then_some(())?;
    let then = func.edge_target(func.edges(block).nth(side)?);
    Some((inst.args[0], Test { block, compare, then, is_needed_later: false, is_needed_sooner: false }))
}

/// Whether every way to `block` leads through the only edge to `then`, as far as a short search shows.
fn is_behind(cfg: &Cfg, then: Block, block: Block) -> bool {
    let (mut seen, mut next) = (vec![block], 0);
    while let Some(&block) = seen.get(next) {
        if block < then || seen.len() > MAX_ARM_BLOCKS {
            return false;
        }
        for arc in cfg.incoming(block).iter().map(|&edge| cfg.edges[edge]).filter(|_| block != then) {
            if !arc.is_back_edge() && !seen.contains(&arc.from) {
                seen.push(arc.from);
            }
        }
        next += 1;
    }
    cfg.incoming(then).len() == 1
}

pub(super) fn defer(func: &mut Function, cfg: &Cfg) {
    let mut tests: FxHashMap<Value, Test> = cfg.blocks.keys().filter_map(|block| test_in(func, block)).collect();
    if tests.is_empty() {
        return;
    }
    for block in cfg.blocks.keys() {
        let args = func.edges(block).flat_map(|edge| func.edge_args(edge)).map(|&arg| (arg, Value::NONE));
        let users = func.body(block).iter().copied().chain([func.terminator(block)]);
        let operands = users.flat_map(|user| {
            let inst = func.inst(user);
            inst.operands().iter().chain(func.list_operands(inst)).map(move |&operand| (operand, user))
        });
        for (value, user) in operands.chain(args) {
            if let Some(test) = tests.get_mut(&value).filter(|test| test.compare != user && !test.is_needed_sooner) {
                test.is_needed_sooner = !is_behind(cfg, test.then, block);
                test.is_needed_later = true;
            }
        }
    }
    let mut tests: Vec<_> = tests.into_iter().filter(|(_, test)| !test.is_needed_sooner).collect();
    tests.sort_unstable_by_key(|&(bits, _)| bits);
    for (bits, Test { block, compare, then, is_needed_later, .. }) in tests {
        let any = Inst { op: Op::MaskAny, ..*func.inst(bits) };
        func.insts[compare] = if func.inst(compare).int_cond() == IntCond::Ne {
            func.blocks[block].body.retain(&mut func.schedule, |_, value| value != bits);
            any
        } else {
            let any = func.define(any, Type::Bool);
            let body = &mut func.schedule[func.blocks[block].body.span.range()];
            body.iter_mut().filter(|value| **value == bits).for_each(|value| *value = any);
            Inst::new(Op::MaskNot, Shape::I32, &[any], 0)
        };
        if is_needed_later {
            let body: Vec<Value> = [bits].iter().chain(func.body(then)).copied().collect();
            func.blocks[then].body = List::from_slice(&mut func.schedule, &body);
        }
    }
}
