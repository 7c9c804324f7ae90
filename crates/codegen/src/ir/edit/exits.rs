//! Lets a loop's vector version leave by the loop's exit, although what follows uses that loop's values.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cfg::{Cfg, Loop};
use crate::ir::{Block, Dominators, Edge, Function, Value};

/// A use, outside a loop, of a value from inside.
#[derive(Clone, Copy)]
struct Escape {
    from: Loop,
    value: Value,
    user: Value,
    block: Block,
}

pub struct Escapes {
    /// In the order of their loops.
    all: Vec<Escape>,
    dominators: Arc<Dominators>,
}

/// An exit whose target is to get the loop's values as parameters.
pub struct Exit {
    edge: Edge,
    /// The exits that have the same target, itself among them.
    siblings: Vec<Edge>,
    escapes: Vec<Escape>,
    values: Vec<Value>,
}

/// The edges that have been added to blocks which were there before. One of those may be the next loop's header.
#[derive(Default)]
pub struct NewExits(FxHashMap<Block, Vec<Edge>>);

impl NewExits {
    pub fn note(&mut self, func: &Function, edge: Option<Edge>) {
        edge.into_iter().for_each(|edge| self.0.entry(func.edge_target(edge)).or_default().push(edge));
    }

    pub fn leading_to(&self, block: Block) -> &[Edge] {
        self.0.get(&block).map_or(&[], Vec::as_slice)
    }
}

impl Escapes {
    /// Those of the innermost loops.
    pub fn find(func: &mut Function, cfg: &Cfg) -> Escapes {
        let innermost = |block: Block| {
            let id = cfg.blocks.get(block).map_or(Loop::NONE, |node| node.in_loop);
            if id != Loop::NONE && cfg.loops[id].innermost { id } else { Loop::NONE }
        };
        Escapes::between(func, cfg, innermost)
    }

    /// Those of one loop, which may have others inside.
    pub fn of_loop(func: &mut Function, cfg: &Cfg, id: Loop) -> Escapes {
        Escapes::between(func, cfg, |block| if cfg.loops[id].contains(block) { id } else { Loop::NONE })
    }

    fn between(func: &mut Function, cfg: &Cfg, loop_of: impl Fn(Block) -> Loop) -> Escapes {
        let (definitions, mut all) = (func.definitions(), Vec::new());
        for block in cfg.blocks.keys() {
            func.for_each_use(block, |value, user| {
                let from = loop_of(definitions.block(value));
                if from != Loop::NONE && from != loop_of(block) {
                    all.push(Escape { from, value, user, block });
                }
            });
        }
        all.sort_by_key(|escape| escape.from);
        Escapes { all, dominators: func.dominators() }
    }

    /// `None` if a value is used where the ways from this exit and from another have met.
    pub fn through(&self, cfg: &Cfg, id: Loop, edge: Edge) -> Option<Exit> {
        let (data, target) = (cfg.loops[id], cfg.edges[edge].to);
        let exits = data.blocks().flat_map(|block| cfg.outgoing(block)).map(|edge| cfg.edges[edge].to);
        let is_private = |&block: &Block| cfg.incoming(block).iter().all(|&edge| data.contains(cfg.edges[edge].from));
        let private: Vec<Block> = exits.filter(|&block| !data.contains(block)).filter(is_private).collect();
        let first = self.all.partition_point(|escape| escape.from < id);
        let (mut escapes, mut values) = (Vec::new(), Vec::new());
        for &escape in self.all[first..].iter().take_while(|escape| escape.from == id) {
            if *private.iter().find(|&&exit| self.dominators.dominates(exit, escape.block))? == target {
                escapes.push(escape);
                values.push(escape.value);
            }
        }
        values.sort_unstable();
        values.dedup();
        Some(Exit { edge, siblings: cfg.incoming(target).to_vec(), escapes, values })
    }
}

impl Exit {
    /// What another edge to the target will have to give it.
    pub fn args(&self, func: &Function) -> Vec<Value> {
        [func.edge_args(self.edge), &self.values].concat()
    }

    /// Adds the parameters, and gives the target.
    pub fn open(&self, func: &mut Function) -> Block {
        let target = func.edge_target(self.edge);
        let params: Vec<Value> = self.values.iter().map(|&value| func.add_param(target, func.ty(value))).collect();
        let renamed = |value: Value| self.values.binary_search(&value).map_or(value, |position| params[position]);
        for &Escape { user, block, .. } in &self.escapes {
            func.map_operands(user, renamed);
            if user == func.terminator(block) {
                func.edges(block).for_each(|edge| func.map_edge_args(edge, renamed));
            }
        }
        for &edge in &self.siblings {
            self.values.iter().for_each(|&value| func.add_arg(edge, value));
        }
        target
    }
}
