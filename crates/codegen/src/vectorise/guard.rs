//! The tests before vector code. Each is a branch to a block that goes on to the original.

use super::body::{Body, Count, OverlapTest, Stream};
use super::cost::INSTRUCTION;
use super::pack::join;
use super::scalars::{Scalars, simplified};
use crate::ir::{Block, Builder, IntCond, Op, Shape, Type, Value};

/// An `i64` counter is taken to be at most this far from its end.
const MAX_DISTANCE: u64 = 1 << 31;

pub struct Guard<'a, 'b> {
    pub body: &'a Body<'b>,
    pub out: &'a mut Builder,
    /// Those of the first iteration.
    pub scalars: Scalars,
    /// Where a failed test leads.
    pub refused: Block,
    heap_size: Option<Value>,
    /// For each stream whose bounds have been tested, its first byte and its end, as `i64`s.
    extents: Vec<(usize, [Value; 2])>,
}

/// About what the tests of bounds and overlap take.
pub fn cost(body: &Body, tests: &[OverlapTest]) -> u32 {
    let travel = |stream: &Stream| if stream.stride().is_some() { 8 } else { usize::from(stream.moves()) };
    let streams = body.streams.iter().map(|stream| 2 + travel(stream) + stream.base.terms.len());
    let tests = tests.iter().map(|test| if matches!(test, OverlapTest::Disjoint(_)) { 6 } else { 3 });
    (2 + streams.chain(tests).sum::<usize>() + body.assumptions.len()) as u32 * INSTRUCTION
}

impl<'a, 'b> Guard<'a, 'b> {
    pub fn new(body: &'a Body<'b>, out: &'a mut Builder, scalars: Scalars) -> Self {
        let refused = out.create_block();
        Guard { body, out, scalars, refused, heap_size: None, extents: Vec::new() }
    }

    pub fn scalar(&mut self, value: Value) -> Value {
        self.scalars.get(self.body, self.out, value)
    }

    /// Goes on in a new block if the bool is true.
    pub fn require(&mut self, condition: Value) {
        if self.out.func().constant(condition) != Some(1) {
            let next = self.out.create_block();
            self.out.branch(condition, next, self.refused);
            self.out.switch_to(next);
        }
    }

    fn long(&mut self, value: Value) -> Value {
        self.out.convert(Op::UExtend, Shape::I64, Shape::I32, value)
    }

    fn long_stride(&mut self, stride: Value) -> Value {
        let stride = self.scalar(stride);
        self.out.convert(Op::SExtend, Shape::I64, Shape::I32, stride)
    }

    fn heap_size(&mut self) -> Value {
        *self.heap_size.get_or_insert_with(|| self.out.heap_size())
    }

    /// How many iterations are sure to do all their work before `count` ends the loop, as an unsigned `i32`. It may say
    /// too few, and so it may wrap.
    pub fn iterations(&mut self, count: Count) -> Value {
        let [low, high] = [count.low, count.high].map(|end| self.scalar(end));
        let (out, shape) = (&mut *self.out, Shape::of(self.body.func().ty(count.low)));
        let mut distance = out.binary(Op::Sub, shape, high, low);
        if shape == Shape::I64 {
            let (is_near, most) =
                (out.icmp_imm(IntCond::ULt, shape, distance, MAX_DISTANCE), out.i64(MAX_DISTANCE as i64));
            let limited = out.select(is_near, distance, most);
            distance = out.convert(Op::Wrap, Shape::I32, shape, limited);
        }
        let rounding = match count.cond {
            IntCond::Ne => 0,
            IntCond::ULt | IntCond::SLt => count.step - 1,
            _ => count.step,
        };
        let last = if count.is_last { count.step } else { 0 };
        let room = out.binary_imm(Op::Add, Shape::I32, distance, (rounding + last).into());
        let room = simplified(out, room);
        let iterations = match count.step {
            1 => room,
            step => out.binary_imm(Op::UDiv, Shape::I32, room, step.into()),
        };
        if count.cond == IntCond::Ne {
            return iterations;
        }
        let (goes_on, none) = (out.icmp(count.cond, shape, low, high), out.i32(0));
        out.select(goes_on, iterations, none)
    }

    /// Computes the stream's pointer, and tests that its accesses are in bounds, with `slack` bytes after them, in the
    /// first iteration and `later` more. Then none of their addresses wraps either.
    pub fn require_in_bounds(&mut self, index: usize, later: Option<Value>, slack: i32) {
        let (stream, size) = (&self.body.streams[index], self.heap_size());
        let pointer = self.scalars.add_pointer(self.body, self.out, index);
        let first = self.long(pointer);
        let later = later.filter(|_| stream.moves()).map(|later| self.long(later));
        let (lowest, highest) = match (later, stream.stride()) {
            (None, _) => (first, first),
            (Some(later), None) => {
                let travel = self.out.binary_imm(Op::Mul, Shape::I64, later, stream.step.unsigned_abs().into());
                let last = self.out.binary(if stream.step < 0 { Op::Sub } else { Op::Add }, Shape::I64, first, travel);
                if stream.step < 0 { (last, first) } else { (first, last) }
            }
            (Some(later), Some(stride)) => {
                let stride = self.long_stride(stride);
                let travel = self.out.binary(Op::Mul, Shape::I64, later, stride);
                let last = self.out.binary(Op::Add, Shape::I64, first, travel);
                (join(self.out, Op::SMin, first, last), join(self.out, Op::SMax, first, last))
            }
        };
        let mut at = |pointer: Value, position: i32| {
            self.out.binary_imm(Op::Add, Shape::I64, pointer, (position - stream.least_addend) as u64)
        };
        let (start, end, reach) =
            (at(lowest, stream.extent.start), at(highest, stream.extent.end), at(highest, stream.extent.end + slack));
        self.extents.push((index, [start, end]));
        let fits = self.out.icmp(IntCond::ULe, Shape::I64, reach, size);
        self.require(fits);
        if stream.step < 0 || stream.stride().is_some() {
            let stays_above_zero = self.out.icmp_imm(IntCond::SGe, Shape::I64, lowest, 0);
            self.require(stays_above_zero);
        }
    }

    pub fn require_assumptions(&mut self) {
        let mut errors: Vec<Value> = self.body.assumptions.iter().map(|&error| self.scalar(error)).collect();
        errors.sort_unstable();
        errors.dedup();
        for ty in [Type::I32, Type::I64] {
            let of_type: Vec<Value> = errors.iter().copied().filter(|&error| self.out.func().ty(error) == ty).collect();
            if let Some(any) = of_type.into_iter().reduce(|a, b| self.out.binary(Op::Or, Shape::of(ty), a, b)) {
                let holds = self.out.icmp_imm(IntCond::Eq, Shape::of(ty), any, 0);
                self.require(holds);
            }
        }
    }

    /// Needs both streams to have been found in bounds.
    pub fn require_apart(&mut self, test: &OverlapTest) {
        let is_apart = match test {
            OverlapTest::Distance(pair, conflicts) => {
                // In 32 bits this turns away more than it must, but only streams that are 4 GiB apart.
                let [first, second] = pair.map(|stream| self.scalars.pointers[&stream]);
                let origin = self.out.binary_imm(Op::Add, Shape::I32, second, conflicts.start as u64);
                let distance = self.out.binary(Op::Sub, Shape::I32, first, origin);
                let distance = simplified(self.out, distance);
                self.out.icmp_imm(IntCond::UGe, Shape::I32, distance, (conflicts.end - conflicts.start) as u64)
            }
            &OverlapTest::Rows(stream) => {
                let stream = &self.body.streams[stream];
                let (stride, longest_overlap) =
                    (self.scalar(stream.stride().expect("it has rows")), stream.extent.len() as u64 - 1);
                let from_least = self.out.binary_imm(Op::Add, Shape::I32, stride, longest_overlap);
                self.out.icmp_imm(IntCond::UGt, Shape::I32, from_least, 2 * longest_overlap)
            }
            OverlapTest::Disjoint(pair) => {
                let extent = |stream| self.extents.iter().find(|extent| extent.0 == stream).expect("it is in bounds").1;
                let [[first_start, first_end], [second_start, second_end]] = pair.map(extent);
                // It is enough that one of the two is not negative.
                let gaps = [(first_start, second_end), (second_start, first_end)];
                let [above, below] = gaps.map(|(start, end)| self.out.binary(Op::Sub, Shape::I64, start, end));
                let signs = self.out.binary(Op::And, Shape::I64, above, below);
                self.out.icmp_imm(IntCond::SGe, Shape::I64, signs, 0)
            }
        };
        self.require(is_apart);
    }
}
