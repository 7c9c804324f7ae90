//! A loop with one way round, as one run of instructions.

use super::dataflow::{MAX_LENGTH, Param};
use crate::cfg::{Cfg, Loop};
use crate::ir::{Edge, Function, Op, Value};
use crate::remark::Obstacle;

/// A bool on which a loop may end.
#[derive(Clone, Copy)]
pub struct Condition {
    pub value: Value,
    /// The loop goes on while the bool is this.
    pub stays_if: bool,
}

pub struct Path {
    pub params: Vec<Param>,
    pub insts: Vec<Value>,
    pub conditions: Vec<Condition>,
}

impl Path {
    pub fn of_loop(func: &Function, cfg: &Cfg, id: Loop) -> Result<Path, Obstacle> {
        let data = cfg.loops[id];
        if data.blocks().any(|block| cfg.blocks[block].calls) {
            return Err(Obstacle::Call);
        }
        let (mut insts, mut conditions, mut back_edge) = (Vec::new(), Vec::new(), Edge::NONE);
        for block in data.blocks() {
            let mut onward = cfg.outgoing(block).enumerate().filter(|&(_, edge)| data.contains(cfg.edges[edge].to));
            let (Some((position, edge)), None) = (onward.next(), onward.next()) else { return Err(Obstacle::Branches) };
            let terminator = func.inst(func.terminator(block));
            if terminator.op == Op::Switch || block != data.header && !func.params(block).is_empty() {
                return Err(Obstacle::Branches);
            }
            // A branch takes its first edge if its condition is true.
            conditions.extend(terminator.operands().first().map(|&value| Condition { value, stays_if: position == 0 }));
            insts.extend(func.body(block));
            back_edge = edge;
        }
        let params = func.params(data.header);
        if insts.len() + params.len() > MAX_LENGTH {
            return Err(Obstacle::TooLong);
        }
        let params =
            params.iter().zip(func.edge_args(back_edge)).map(|(&value, &next)| Param { value, next }).collect();
        Ok(Path { params, insts, conditions })
    }
}
