//! Improves 128-bit shuffles in their context. One walk backwards finds the bytes of each vector that matter. One walk
//! forwards then rewrites each instruction so that just those bytes stay the same.
//!
//! Needs a function without dead code, and leaves some.

mod compose;
mod demand;
mod editor;
mod forms;
mod group_loads;
mod group_stores;
mod groups;
mod long_products;
mod view;

use rustc_hash::FxHashMap;

use self::editor::{Editor, Facts, distinct_operands};
use self::long_products::Variant;
use super::substitution::Substitution;
use crate::cfg::{Cfg, Loop};
use crate::entity::{List, Table};
use crate::ir::{Function, Inst, Op, Value, Width};
use crate::shuffle::Planner;
use crate::shuffle::mask::ALL_BYTES;

#[derive(Default)]
pub(super) struct Shuffles {
    facts: Table<Value, Facts>,
    body: Vec<Value>,
    released: Vec<Value>,
    shared: FxHashMap<(Value, Variant), Value>,
}

impl Shuffles {
    /// Gives whether the function may have changed. The replacements in `substitution` are still to be applied.
    pub fn improve(
        &mut self,
        func: &mut Function,
        cfg: &Cfg,
        planner: &mut Planner,
        substitution: &mut Substitution,
    ) -> bool {
        let has_lanes =
            |inst: &Inst| inst.shape.is_vector() && !matches!(inst.op, Op::Load | Op::Store | Op::VectorConst);
        if !func.insts.keys().any(|value| has_lanes(func.inst(value))) {
            return false;
        }
        self.find_facts(func);
        let Shuffles { facts, body, released, shared } = self;
        for block in cfg.blocks.keys() {
            let (old, in_loop) = (func.blocks[block].body.span, cfg.blocks[block].in_loop != Loop::NONE);
            body.clear();
            shared.clear();
            let mut editor = Editor { func, planner, facts, body, released, shared, block, in_loop };
            for position in old.range() {
                let value = editor.func.schedule[position];
                if editor.func.inst(value).shape.width == Some(Width::V128) {
                    editor.func.derive_from(value);
                    editor.update_operands(value);
                    editor.simplify(value);
                }
                editor.body.push(value);
            }
            if body.len() != old.len() {
                func.blocks[block].body = List::from_slice(&mut func.schedule, body);
            }
        }
        substitution.reset(func);
        for value in facts.keys().filter(|&value| facts[value].replacement != Value::NONE) {
            substitution.replace(value, facts[value].replacement);
        }
        true
    }

    /// All of a value that is passed to another block's parameter counts as wanted, so one walk is enough.
    fn find_facts(&mut self, func: &Function) {
        self.facts.reset(func.value_count(), Facts::UNUSED);
        for &block in func.layout().iter().rev() {
            for &arg in func.edges(block).flat_map(|edge| func.edge_args(edge)) {
                self.note_whole_use(arg);
            }
            for &value in func.body(block).iter().chain([&func.terminator(block)]).rev() {
                let inst = func.inst(value);
                if !inst.shape.is_vector() {
                    func.list_operands(inst).iter().for_each(|&operand| self.note_whole_use(operand));
                    continue;
                }
                self.facts[value].block = block;
                let wanted = demand::of_operands(func, inst, self.facts[value].wanted);
                inst.operands().iter().zip(wanted).for_each(|(&operand, wanted)| self.facts[operand].wanted |= wanted);
                distinct_operands(inst).for_each(|operand| self.facts[operand].users += 1);
            }
        }
    }

    fn note_whole_use(&mut self, value: Value) {
        self.facts[value].users += 1;
        self.facts[value].wanted = ALL_BYTES;
    }
}
