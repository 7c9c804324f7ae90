//! Random chains of the operations that move, clear and ignore lanes, which the optimiser rewrites as a whole.

use fastrand::Rng;
use laneway_codegen::ir::{
    Access, Builder, Function, IntCond, Lane, Op, Region, SHUFFLE_ZERO, Shape, Type, Value, Width,
};

use super::Bench;
use crate::support::seeds;
use crate::support::values::{byte_mask, pick, random_arguments, random_mask};
use crate::support::world::random_heap;

const PARAMS: [Type; 4] = [Type::V128, Type::V128, Type::V128, Type::I32];

fn lanes_of(bytes: u8) -> Shape {
    Shape::vector(Lane::ALL[bytes.ilog2() as usize], Width::V128)
}

struct Chain {
    builder: Builder,
    rng: Rng,
    vectors: Vec<Value>,
}

impl Chain {
    /// Mostly one of the newest, and mostly for the last time.
    fn vector(&mut self) -> Value {
        match self.rng.u8(..8) {
            0 => self.rng.choice(self.vectors.iter().copied()).unwrap(),
            1 => self.builder.vector_constant(&[(); 16].map(|()| pick(&mut self.rng, &[0, 0, 0xff, 0x35]))),
            _ if self.vectors.len() > 3 => self.vectors.pop().unwrap(),
            _ => pick(&mut self.rng, &self.vectors),
        }
    }

    fn shuffle(&mut self, [a, b]: [Value; 2], bytes: u8, lane: impl Fn(u8) -> u8) -> Value {
        self.builder.shuffle(a, b, &byte_mask((0..16 / bytes).map(lane), bytes))
    }

    fn step(&mut self) -> Value {
        let (bytes, wide) = (pick(&mut self.rng, &[1, 2, 4, 8]), pick(&mut self.rng, &[2, 4, 8]));
        let (shape, lane, a) = (lanes_of(bytes), self.rng.u8(..16 / bytes), self.vector());
        let count = pick(&mut self.rng, &[8, 8, 16, 16, 24, 32, 48, 3, 13]);
        let ratio = pick(&mut self.rng, &[2, 2, 4]).min(wide);
        let (narrow, first) = (wide / ratio, self.rng.u8(..ratio) * (16 / wide));
        match self.rng.u8(..17) {
            0..3 => {
                let (b, mask) = (self.vector(), random_mask(&mut self.rng, 16, &[SHUFFLE_ZERO]));
                self.builder.shuffle(a, b, &mask)
            }
            3 | 4 => {
                let from = if bytes < 8 && self.rng.bool() { Shape::I32X4 } else { shape };
                let element = self.builder.extract(from, a, self.rng.u8(..from.lanes() as u8));
                let b = self.vector();
                if lane == 1 {
                    self.builder.unary(Op::Splat, shape, element)
                } else {
                    self.builder.insert(shape, b, element, lane)
                }
            }
            5 => {
                let address = self.builder.i32(self.rng.i32(0..64));
                let element = self.builder.load(Shape::scalar(shape.lane), address, Access::new(Region::Heap, 0));
                let holder = match self.rng.bool() {
                    true => self.builder.unary(Op::Splat, shape, element),
                    false => self.builder.insert(shape, a, element, 0),
                };
                let to = pick(&mut self.rng, &[Some(lane), None]);
                self.shuffle([a, holder], bytes, |i| if to.is_none_or(|to| to == i) { 16 / bytes } else { i })
            }
            6 => self.builder.binary_imm(pick(&mut self.rng, &[Op::Shl, Op::UShr, Op::SShr]), shape, a, count),
            7 => self.builder.binary_imm(Op::And, shape, a, pick(&mut self.rng, &[0xff, 0xffff, 0xff00, 0xfff, !0xff])),
            8 => {
                let op = pick(&mut self.rng, &[Op::SExtend, Op::UExtend, Op::SExtendHigh, Op::UExtendHigh]);
                self.builder.convert(op, lanes_of(wide), lanes_of(wide / 2), a)
            }
            9 => {
                let (op, b) = (pick(&mut self.rng, &[Op::Add, Op::Sub, Op::Mul, Op::Or, Op::Xor]), self.vector());
                self.builder.binary(op, lanes_of(wide), a, b)
            }
            10 => {
                let spread = self.shuffle([a; 2], narrow, |i| if i % ratio == 0 { first + i / ratio } else { 0 });
                let bits = 8 * u64::from(wide - narrow);
                let raised = self.builder.binary_imm(Op::Shl, lanes_of(wide), spread, bits);
                self.builder.binary_imm(pick(&mut self.rng, &[Op::SShr, Op::UShr]), lanes_of(wide), raised, bits)
            }
            11 | 12 => {
                let (style, shape) = (self.rng.u8(..4), lanes_of(wide));
                let inputs = [a, self.vector()].map(|input| match style {
                    0 => input,
                    1 => self.builder.binary_imm(Op::And, shape, input, (1 << (8 * narrow)) - 1),
                    2 => self.builder.binary_imm(Op::UShr, shape, input, 8 * u64::from(wide - narrow) + count % 2),
                    _ => {
                        let mask = self.builder.icmp_imm(IntCond::SLt, shape, input, 0);
                        self.builder.unary(Op::MaskSExtend, shape, mask)
                    }
                });
                match pick(&mut self.rng, &[Op::Shuffle, Op::Shuffle, Op::UNarrow, Op::SNarrow]) {
                    op if op != Op::Shuffle && wide < 8 => {
                        self.builder.binary(op, lanes_of(wide / 2), inputs[0], inputs[1])
                    }
                    _ => self.shuffle(inputs, narrow, |i| i * ratio % (32 / narrow)),
                }
            }
            13 => {
                let up = self.builder.binary_imm(Op::Shl, lanes_of(wide), a, count);
                let b = if self.rng.bool() { a } else { self.vector() };
                let down = self.builder.binary_imm(Op::UShr, lanes_of(wide), b, 64 - count);
                self.builder.binary(Op::Or, shape, up, down)
            }
            14 => {
                let (inputs, style) = ([a, self.vector()], self.rng.u8(..3));
                let [left, right] = [0, 1].map(|half| {
                    self.shuffle(inputs, bytes, |i| match style {
                        0 => 2 * i + half,
                        1 => i / 2 + half * (8 / bytes) + i % 2 * (16 / bytes),
                        _ => i / 2 * 2 + half + i % 2 * (16 / bytes),
                    })
                });
                self.builder.binary(pick(&mut self.rng, &[Op::Add, Op::Sub]), shape, left, right)
            }
            15 => {
                let op = pick(&mut self.rng, &[Op::Add, Op::Add, Op::UMin, Op::SMax, Op::Xor]);
                let bytes = bytes.min(4);
                // Now and then the ladder lacks its last rung.
                let rungs = [8, 4, 2, 1].into_iter().filter(|&step| step >= bytes + u8::from(lane == 1));
                let total = rungs.fold(a, |sum, step| {
                    let moved = self.shuffle([sum; 2], bytes, |i| if i * bytes < step { i + step / bytes } else { 0 });
                    self.builder.binary(op, lanes_of(bytes), sum, moved)
                });
                let element = self.builder.extract(lanes_of(bytes), total, 0);
                self.builder.unary(Op::Splat, Shape::I32X4, element)
            }
            _ => {
                let (b, c) = (self.vector(), self.vector());
                let mask = self.builder.icmp(IntCond::SGt, shape, a, b);
                self.builder.ternary(Op::Blend, shape, mask, b, c)
            }
        }
    }
}

fn chain(seed: u64) -> Function {
    let mut builder = Builder::new(crate::support::world::POINTER.ty());
    let entry = builder.begin(&PARAMS, &[Type::V128]);
    let params = builder.func().params(entry).to_vec();
    let mut chain = Chain { builder, rng: Rng::with_seed(seed), vectors: params[..3].to_vec() };
    // Plans differ in a loop.
    let (header, exit) = (chain.builder.create_block(), chain.builder.create_block());
    chain.builder.jump(header, &params[..1]);
    chain.builder.switch_to(header);
    chain.vectors[0] = chain.builder.add_param(header, Type::V128);
    for _ in 0..chain.rng.u8(1..7) {
        let value = chain.step();
        chain.vectors.push(value);
    }
    let Chain { mut builder, mut rng, vectors } = chain;
    let mut result = vectors[vectors.len() - 1];
    if rng.bool() {
        let shape = lanes_of(pick(&mut rng, &[1, 2, 4, 8, 8]));
        let (element, address) = (builder.extract(shape, result, rng.u8(..2)), builder.i32(80));
        builder.store(Shape::scalar(shape.lane), address, element, Access::new(Region::Heap, 0));
        result = vectors[vectors.len() - 2];
    }
    if rng.bool() {
        let never = builder.binary_imm(Op::Mul, Shape::I32, params[3], 6);
        let again = builder.icmp_imm(IntCond::Eq, Shape::I32, never, 3);
        let [back, _] = builder.branch(again, header, exit);
        builder.add_arg(back, result);
    } else {
        builder.jump(exit, &[]);
    }
    builder.switch_to(exit);
    builder.ret(&[result]);
    builder.finish().clone()
}

#[test]
fn random_chains() {
    let mut bench = Bench::new();
    for seed in seeds(6000) {
        let mut rng = Rng::with_seed(seed);
        let mut inputs = [(); 3].map(|()| (random_arguments(&mut rng, &PARAMS), random_heap(&mut rng)));
        for arg in &mut inputs[0].0[..3] {
            *arg = laneway_codegen::ir::interpret::Datum::from_bytes(Type::V128, &rng.u128(..).to_le_bytes());
        }
        bench.check(&format!("seed {seed}"), &[chain(seed)], &inputs, Lane::I32);
    }
    bench.finish();
}
