//! How each value of a nest differs between the iterations of its outer loop.

use rustc_hash::FxHashMap;

use crate::cfg::{Cfg, Loop};
use crate::ir::{Function, Inst, Lane, Op, Shape, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// From each lane to the next, an `i32` grows by this, wrapping. Any value may grow by zero.
    Step(i32),
    /// It grows by an amount that is known only at run time.
    Stride,
    Varying,
}

pub const UNIFORM: Spread = Spread::Step(0);

pub fn lane_of(func: &Function, value: Value) -> Lane {
    Shape::of(func.ty(value)).lane
}

impl Spread {
    /// What covers both.
    fn join(self, other: Spread) -> Spread {
        match (self, other) {
            _ if self == other => self,
            (Spread::Varying, _) | (_, Spread::Varying) => Spread::Varying,
            _ => Spread::Stride,
        }
    }
}

/// A value from outside the nest is uniform.
pub struct Spreads(FxHashMap<Value, Spread>);

impl Spreads {
    /// `outer` has those of the parameters of the loop's header. It assumes that all lanes take the same branches.
    pub fn find(func: &Function, cfg: &Cfg, id: Loop, outer: impl Iterator<Item = Spread>) -> Spreads {
        let data = cfg.loops[id];
        let mut known = Spreads(func.params(data.header).iter().copied().zip(outer).collect());
        // A value only ever rises, by at most two levels. The first pass knows nothing yet of the back edges.
        let (mut changed, mut is_first) = (true, true);
        while std::mem::take(&mut changed) {
            for block in data.blocks() {
                let edges = cfg.incoming(block).iter().filter(|&&edge| !is_first || !cfg.edges[edge].is_back_edge());
                for (position, &param) in func.params(block).iter().enumerate().filter(|_| block != data.header) {
                    let arriving = edges.clone().map(|&edge| known.of(func.edge_args(edge)[position]));
                    let spread = arriving.reduce(Spread::join).expect("it is reached");
                    changed |= known.raise(param, spread);
                }
                for &value in func.body(block) {
                    changed |= known.raise(value, known.of_result(func, value));
                }
            }
            is_first = false;
        }
        known
    }

    pub fn of(&self, value: Value) -> Spread {
        self.0.get(&value).copied().unwrap_or(UNIFORM)
    }

    fn raise(&mut self, value: Value, spread: Spread) -> bool {
        let spread = self.0.get(&value).map_or(spread, |old| old.join(spread));
        self.0.insert(value, spread) != Some(spread)
    }

    fn of_result(&self, func: &Function, value: Value) -> Spread {
        use Spread::*;
        let inst @ Inst { op, args: [a, b, _], .. } = func.inst(value);
        let operands = || inst.operands().iter().map(|&operand| self.of(operand));
        if operands().all(|operand| operand == UNIFORM) {
            return UNIFORM;
        } else if func.ty(value) != Type::I32 || operands().any(|operand| operand == Varying) {
            return Varying;
        }
        match (op, self.of(*a), self.of(*b)) {
            (Op::Add, Step(a), Step(b)) => Step(a.wrapping_add(b)),
            (Op::Sub, Step(a), Step(b)) => Step(a.wrapping_sub(b)),
            (Op::Mul, Step(a), _) if let Some(factor) = func.constant(*b) => Step(a.wrapping_mul(factor as i32)),
            (Op::Shl, Step(a), _) if let Some(count) = func.shift_count(inst) => Step(a << count),
            (Op::Add | Op::Sub, ..) | (Op::Mul | Op::Shl, _, UNIFORM) | (Op::Mul, UNIFORM, _) => Stride,
            _ => Varying,
        }
    }
}
