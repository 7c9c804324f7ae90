//! Computes a body's values as scalars, in another function.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::body::{Body, Place};
use crate::ir::{Access, Builder, Inst, Linear, Op, Region, Shape, Value};

/// The scalars of one iteration that have been computed so far. A copy serves the blocks that the place dominates.
#[derive(Clone, Default)]
pub struct Scalars {
    pub values: FxHashMap<Value, Value>,
    /// The pointer of each stream.
    pub pointers: FxHashMap<usize, Value>,
}

impl Scalars {
    /// The parameters that `root` depends on must have values, and the streams that it loads from pointers.
    pub fn get(&mut self, body: &Body, out: &mut Builder, root: Value) -> Value {
        self.get_or_find(body, out, root, |_, _| None)
    }

    /// As [`Self::get`], but asks `find` before it computes a value.
    pub fn get_or_find(
        &mut self,
        body: &Body,
        out: &mut Builder,
        root: Value,
        find: impl Fn(&mut Builder, Value) -> Option<Value>,
    ) -> Value {
        let mut pending = SmallVec::<[Value; 16]>::from_slice(&[root]);
        while let Some(&value) = pending.last() {
            let inst = body.func().inst(value);
            let missing = inst.operands().iter().find(|operand| !self.values.contains_key(operand));
            let made = match (self.values.get(&value).copied().or_else(|| find(out, value)), missing) {
                (Some(known), _) => known,
                _ if inst.op == Op::Load => {
                    assert!(!body.is_look_up(value), "a look-up is made only in vectors");
                    let (pointer, access) = self.address(body, body.fact(value).place);
                    out.load(inst.shape, pointer, access)
                }
                (_, Some(&operand)) => {
                    pending.push(operand);
                    continue;
                }
                _ => {
                    assert!(inst.op != Op::Param, "a parameter has been given no value");
                    let operands: SmallVec<[Value; 3]> = inst.operands().iter().map(|arg| self.values[arg]).collect();
                    out.push(Inst::new(inst.op, inst.shape, &operands, inst.imm))
                }
            };
            self.values.insert(value, made);
            pending.pop();
        }
        self.values[&root]
    }

    pub fn address(&self, body: &Body, place: Place) -> (Value, Access) {
        let offset = place.position - body.streams[place.stream].least_addend;
        (self.pointers[&place.stream], Access::new(Region::Heap, offset as u32))
    }

    /// Computes the pointer of a stream.
    pub fn add_pointer(&mut self, body: &Body, out: &mut Builder, stream: usize) -> Value {
        let (base, least_addend) = (&body.streams[stream].base, body.streams[stream].least_addend);
        let terms: Vec<_> = base.terms.iter().map(|&(term, factor)| (self.get(body, out, term), factor)).collect();
        let pointer = sum_of(out, &terms, base.constant.wrapping_add(least_addend));
        self.pointers.insert(stream, pointer);
        pointer
    }
}

/// An `i32` that is a constant plus multiples of values.
pub fn sum_of(out: &mut Builder, terms: &[(Value, i32)], constant: i32) -> Value {
    let mut sum = out.i32(0);
    for negative in [false, true] {
        for &(term, factor) in terms.iter().filter(|&&(_, factor)| factor != 0 && (factor < 0) == negative) {
            let multiple = match factor.unsigned_abs() {
                1 => term,
                times => out.binary_imm(Op::Mul, Shape::I32, term, times.into()),
            };
            sum = out.binary(if negative { Op::Sub } else { Op::Add }, Shape::I32, sum, multiple);
        }
    }
    out.binary_imm(Op::Add, Shape::I32, sum, constant as u64)
}

/// An `i32` without the terms that cancel out.
pub fn simplified(out: &mut Builder, value: Value) -> Value {
    let sum = Linear::of(out.func(), value);
    let cancels = sum.terms.len() <= 1 || sum.terms.iter().any(|&(_, factor)| factor == 0);
    if cancels { sum_of(out, &sum.terms, sum.constant) } else { value }
}

/// An `i32` after `times` strides.
pub fn strode(out: &mut Builder, start: Value, times: Value, stride: Value) -> Value {
    let travel = out.binary(Op::Mul, Shape::I32, times, stride);
    out.binary(Op::Add, Shape::I32, start, travel)
}
