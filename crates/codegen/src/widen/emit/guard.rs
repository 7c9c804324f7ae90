//! The test before a wide loop: how many rounds it may run, and whether those stay in bounds and apart.
//!
//! It computes in `i64`, where nothing wraps. Each of its conditions is a *margin*, a number that must not be negative,
//! so that one branch tests them all.

use rustc_hash::FxHashMap;

use crate::ir::{Builder, Count, IntCond, Op, Shape, Type, Value};
use crate::widen::analysis::countdown::Countdown;
use crate::widen::legality::Assumption;
use crate::widen::legality::dependence::OverlapTest;
use crate::widen::plan::draft::Pointer;
use crate::widen::plan::loops::LoopPlan;

/// In a heap of at most this size, an address that is in bounds cannot wrap when a little is added to it.
const MAX_HEAP_WITHOUT_WRAP: i64 = 3 << 30;

/// A wide loop counts its rounds in an `i32`. So one with a 64-bit counter is entered for at most this many.
const MAX_ROUNDS: u64 = i32::MAX as u64;

/// The addresses of a stream, over all the rounds.
#[derive(Clone, Copy)]
struct Extent {
    /// The stream's base in the first iteration.
    base: Value,
    start: Value,
    end: Value,
    /// Its pointer in the first round, as an index.
    first_pointer: Value,
}

pub struct GuardEmitter<'a> {
    pub builder: &'a mut Builder,
    plan: &'a LoopPlan,
    /// What the narrow loop's values are in its first iteration.
    first: FxHashMap<Value, Value>,
    margins: Vec<Value>,
}

impl<'a> GuardEmitter<'a> {
    /// `entry` has each of the narrow loop's parameters with what it starts as.
    pub fn new(builder: &'a mut Builder, plan: &'a LoopPlan, entry: impl Iterator<Item = (Value, Value)>) -> Self {
        GuardEmitter { builder, plan, first: entry.collect(), margins: Vec::new() }
    }

    /// How many rounds are sure to do all their work, as an `i64`. Not positive if none is.
    pub fn rounds(&mut self) -> Value {
        let (counts, ends) = (&self.plan.guard.counts, self.plan.site.ending.is_some());
        let within = |(position, count)| self.rounds_within(count, ends && position == counts.len() - 1);
        let mut all: Vec<Value> = counts.iter().enumerate().map(within).collect();
        if let Some(Countdown { position, step }) = self.plan.site.countdown {
            let left = self.first[&self.builder.func().params(self.plan.site.header)[position]];
            // To round it up saves a division, and leaves more to the narrow loop only when little is left.
            let per_round = (step * u64::from(self.plan.wide.unroll)).next_power_of_two();
            all.push(self.long_imm(Op::SShr, left, per_round.ilog2()));
        }
        let lesser = |a, b| {
            let is_less = self.builder.icmp(IntCond::SLt, Shape::I64, a, b);
            self.builder.select(is_less, a, b)
        };
        all.into_iter().reduce(lesser).expect("the loop is counted")
    }

    /// Gives a bool that says whether the wide loop may run so many rounds, and the first value of each pointer.
    pub fn admits(mut self, rounds: Value) -> (Value, Vec<Value>) {
        let pointers = &self.plan.wide.draft.pointers;
        // A loop with no access may be in a module with no memory.
        let heap_size = if pointers.is_empty() { Value::NONE } else { self.builder.heap_size() };
        let later_rounds = self.long_imm(Op::Add, rounds, -1);
        self.require_assumptions();
        let mut extents = Vec::new();
        for pointer in pointers {
            extents.push(pointer.map(|pointer| self.require_in_bounds(pointer, later_rounds, heap_size)));
            if pointer.is_none() && self.builder.func().context_layout().heap_index() == Type::I32 {
                let limit = self.builder.i64(MAX_HEAP_WITHOUT_WRAP);
                self.require_at_most(heap_size, limit);
            }
        }
        for &test in &self.plan.guard.overlap_tests {
            self.require_apart(test, &extents);
        }

        let mut margins = std::mem::take(&mut self.margins);
        margins.dedup();
        let zero = self.builder.i64(0);
        let signs = margins.into_iter().fold(zero, |signs, margin| self.long(Op::Or, signs, margin));
        let first_pointers = extents.iter().flatten().map(|extent| extent.first_pointer).collect();
        (self.builder.icmp(IntCond::SGe, Shape::I64, signs, zero), first_pointers)
    }

    /// Only for values that depend on no load.
    fn at_first(&mut self, value: Value) -> Value {
        if let Some(&known) = self.first.get(&value) {
            return known;
        } else if !self.plan.guard.narrow_insts.contains(&value) {
            return value;
        }
        let mut inst = *self.builder.func().inst(value);
        for position in 0..inst.operands().len() {
            inst.args[position] = self.at_first(inst.args[position]);
        }
        let copy = self.builder.push(inst);
        self.first.insert(value, copy);
        copy
    }

    fn long(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.builder.binary(op, Shape::I64, a, b)
    }

    fn long_imm(&mut self, op: Op, a: Value, constant: impl Into<i64>) -> Value {
        self.builder.binary_imm(op, Shape::I64, a, constant.into() as u64)
    }

    fn shape_of(&self, value: Value) -> Shape {
        Shape::of(self.builder.func().ty(value))
    }

    fn extended(&mut self, op: Op, value: Value) -> Value {
        if self.shape_of(value) == Shape::I64 { value } else { self.builder.convert(op, Shape::I64, Shape::I32, value) }
    }

    /// With `is_last`, the iteration that `count` ends is among them.
    fn rounds_within(&mut self, count: &Count, is_last: bool) -> Value {
        let (low, high) = (self.at_first(count.low), self.at_first(count.high));
        let per_round = count.step as u32 * u32::from(self.plan.wide.unroll);
        // Each whole step in this is an iteration that goes round again.
        let room = if self.shape_of(low) == Shape::I64 {
            let (distance, most) =
                (self.long(Op::Sub, high, low), self.builder.constant(Shape::I64, MAX_ROUNDS * u64::from(per_round)));
            let is_near = self.builder.icmp(IntCond::ULt, Shape::I64, distance, most);
            let (room, none) = (self.builder.select(is_near, distance, most), self.builder.i64(0));
            let goes_on = self.builder.icmp(count.cond, Shape::I64, low, high);
            if count.cond == IntCond::Ne { room } else { self.builder.select(goes_on, room, none) }
        } else if count.cond == IntCond::Ne {
            let distance = self.builder.binary(Op::Sub, Shape::I32, high, low);
            self.extended(Op::UExtend, distance)
        } else {
            let extension = if count.cond.is_unsigned() { Op::UExtend } else { Op::SExtend };
            let [low, high] = [low, high].map(|end| self.extended(extension, end));
            let distance = self.long(Op::Sub, high, low);
            let is_strict = matches!(count.cond, IntCond::ULt | IntCond::SLt);
            self.long_imm(Op::Add, distance, count.step - i32::from(is_strict))
        };
        let room = self.long_imm(Op::Add, room, if is_last { count.step } else { 0 });
        if per_round.is_power_of_two() {
            self.long_imm(Op::SShr, room, per_round.ilog2())
        } else {
            self.long_imm(Op::SDiv, room, per_round)
        }
    }

    fn require_at_most(&mut self, value: Value, limit: Value) {
        let margin = self.long(Op::Sub, limit, value);
        self.margins.push(margin);
    }

    /// An integer that is zero just if the assumption holds. It mostly folds.
    fn error_in(&mut self, assumption: &Assumption) -> Value {
        match *assumption {
            Assumption::DisjointBits { index, offset } => {
                let index = self.at_first(index);
                self.builder.binary(Op::And, self.shape_of(index), index, offset)
            }
            Assumption::FirstStep { param, step } => {
                let (first, second) = (self.at_first(param.value), self.at_first(param.next));
                let expected = self.builder.binary_imm(Op::Add, self.shape_of(first), first, step as u64);
                self.builder.binary(Op::Xor, self.shape_of(first), second, expected)
            }
        }
    }

    fn require_assumptions(&mut self) {
        let mut any = self.builder.i32(0);
        for assumption in &self.plan.guard.assumptions {
            let mut error = self.error_in(assumption);
            if self.shape_of(error) == Shape::I64 {
                let is_wrong = self.builder.icmp_imm(IntCond::Ne, Shape::I64, error, 0);
                error = self.builder.unary(Op::MaskUExtend, Shape::I32, is_wrong);
            }
            any = self.builder.binary(Op::Or, Shape::I32, any, error);
        }
        let (zero, any) = (self.builder.i64(0), self.extended(Op::UExtend, any));
        self.require_at_most(any, zero);
    }

    fn require_in_bounds(&mut self, pointer: Pointer, later_rounds: Value, heap_size: Value) -> Extent {
        let (unroll, descends) = (self.plan.wide.unroll, pointer.step < 0);
        let base = self.at_first(pointer.base);
        let is_long = self.shape_of(base) == Shape::I64;
        let base = self.extended(Op::UExtend, base);
        if is_long {
            // Or the sums below might wrap.
            self.margins.push(base);
            self.require_at_most(base, heap_size);
        }
        let first = self.long_imm(Op::Add, base, Pointer::bias(pointer.step, unroll));
        let travel = self.long_imm(Op::Mul, later_rounds, pointer.step * i32::from(unroll));
        let last = self.long(Op::Add, first, travel);
        let lowest = if descends { last } else { first };
        // In this order, a constant count of rounds folds.
        let ascent = if descends { self.builder.i64(0) } else { travel };
        let reach = self.long_imm(Op::Add, ascent, pointer.end);
        let end = self.long(Op::Add, first, reach);
        self.require_at_most(end, heap_size);
        self.margins.extend(descends.then_some(lowest));
        let start = self.long_imm(Op::Add, lowest, pointer.start);
        let first_pointer = if is_long { first } else { self.builder.convert(Op::Wrap, Shape::I32, Shape::I64, first) };
        Extent { base, start, end, first_pointer }
    }

    fn require_apart(&mut self, test: OverlapTest, extents: &[Option<Extent>]) {
        let extent = |stream: usize| extents[stream].expect("in a loop that stores, every stream has a step");
        let (below, above) = match test {
            OverlapTest::Distance { streams, conflicts } => {
                let [first, second] = streams.map(extent);
                let distance = self.long(Op::Sub, second.base, first.base);
                let low = self.builder.i64(conflicts.low.into());
                (self.long(Op::Sub, low, distance), self.long_imm(Op::Add, distance, -conflicts.high))
            }
            OverlapTest::Disjoint { streams } => {
                let [first, second] = streams.map(extent);
                (self.long(Op::Sub, first.start, second.end), self.long(Op::Sub, second.start, first.end))
            }
        };
        // It is enough that one of the two is not negative.
        let margin = self.long(Op::And, below, above);
        self.margins.push(margin);
    }
}
