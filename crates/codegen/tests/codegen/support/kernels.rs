//! Random vector kernels, in the styles that producers emit. Each takes three pointers and a trip count.

use fastrand::Rng;
use laneway_codegen::ir::{
    Access, Block, Builder, Function, IntCond, Lane, Op, Region, SHUFFLE_ZERO, Shape, Type, Value, Width,
};

use super::values::{constant, pick, random_datum, random_mask};

pub const POINTERS: usize = 3;
const PARAMS: [Type; POINTERS + 1] = [Type::I32; POINTERS + 1];
const INT_SHAPES: [Shape; 4] = [Shape::I8X16, Shape::I16X8, Shape::I32X4, Shape::I64X2];
const MAX_CARRIED: usize = 4;

pub struct Kernel {
    pub func: Function,
    /// How far each pointer moves in an iteration.
    pub steps: [i32; POINTERS],
    pub has_floats: bool,
}

/// Writes one copy of an unrolled body. Each copy makes the same random choices.
struct Writer<'a> {
    builder: &'a mut Builder,
    rng: Rng,
    pointers: [Value; POINTERS],
    /// The bytes of each stream that one copy takes.
    widths: [i32; POINTERS],
    copy: i32,
    /// Other vectors that may be used.
    vectors: Vec<Value>,
    scalar: Value,
    has_floats: bool,
    /// Offsets are all static, as packing outside loops needs.
    is_static: bool,
}

impl Writer<'_> {
    fn address(&mut self, stream: usize, within: i32) -> (Value, Access) {
        let position = self.copy * self.widths[stream] + within;
        let wrapping =
            if self.is_static { 0 } else { pick(&mut self.rng, &[0, position, position, -16]).min(position) };
        let op = if !self.is_static && wrapping >= 0 && self.rng.u8(..8) == 0 { Op::Or } else { Op::Add };
        let address = self.builder.binary_imm(op, Shape::I32, self.pointers[stream], wrapping as u64);
        (address, Access::new(Region::Heap, (position - wrapping) as u32))
    }

    fn load(&mut self, shape: Shape, stream: usize, within: i32) -> Value {
        let (address, access) = self.address(stream, within);
        self.builder.load(shape, address, access)
    }

    fn leaf(&mut self) -> Value {
        let stream = self.rng.usize(..POINTERS);
        let (width, within) = (self.widths[stream], pick(&mut self.rng, &[0, 0, 0, 0, 0, 4, 16]));
        match self.rng.u8(..16) {
            0 | 1 if !self.has_floats => {
                let shape = pick(&mut self.rng, &INT_SHAPES);
                constant(self.builder, random_datum(&mut self.rng, shape))
            }
            2 | 3 if !self.vectors.is_empty() => pick(&mut self.rng, &self.vectors),
            4 if !self.has_floats => self.builder.unary(Op::Splat, pick(&mut self.rng, &INT_SHAPES[..3]), self.scalar),
            5 => {
                let lane = self.load(Shape::I32, stream, within);
                self.builder.unary(Op::Splat, Shape::I32X4, lane)
            }
            6 if !self.has_floats => {
                let mut vector = self.builder.constant(Shape::I8X16, 0);
                for lane in 0..4 {
                    let [low, high] = [0, 2].map(|byte| self.load(Shape::I8, stream, 3 * lane + byte));
                    let high = self.builder.binary_imm(Op::Shl, Shape::I32, high, 8);
                    let both = self.builder.binary(Op::Or, Shape::I32, low, high);
                    vector = self.builder.insert(Shape::I16X8, vector, both, lane as u8);
                }
                vector
            }
            _ if matches!(width, 4 | 8) && !self.has_floats => {
                let shape = if width == 4 { Shape::I32X4 } else { Shape::I64X2 };
                let (zero, lane) = (self.builder.constant(shape, 0), self.load(Shape::scalar(shape.lane), stream, 0));
                let mut vector = self.builder.insert(shape, zero, lane, 0);
                for from in self.rng.usize(..2)..2 {
                    let op = pick(&mut self.rng, &[Op::SExtend, Op::UExtend]);
                    vector = self.builder.convert(op, INT_SHAPES[from + 1], INT_SHAPES[from], vector);
                }
                vector
            }
            _ => self.load(Shape::I32X4, stream, within),
        }
    }

    fn vector(&mut self, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf() };
        let (a, shape) = (self.vector(depth), pick(&mut self.rng, &INT_SHAPES));
        let other_depth = self.rng.u32(..=depth);
        if self.has_floats {
            let b = self.vector(other_depth);
            return self.builder.binary(pick(&mut self.rng, &[Op::FAdd, Op::FMul, Op::FSub]), Shape::F32X4, a, b);
        }
        match self.rng.u8(..12) {
            0 => self.builder.binary_imm(
                pick(&mut self.rng, &[Op::Shl, Op::SShr, Op::UShr]),
                shape,
                a,
                self.rng.u64(..40),
            ),
            1 => {
                let op = pick(&mut self.rng, &[Op::SExtend, Op::UExtend, Op::SExtendHigh, Op::UExtendHigh]);
                let from = self.rng.usize(..3);
                self.builder.convert(op, INT_SHAPES[from + 1], INT_SHAPES[from], a)
            }
            2 | 3 => {
                let b = if self.rng.bool() { a } else { self.vector(other_depth) };
                self.builder.shuffle(a, b, &random_mask(&mut self.rng, 16, &[SHUFFLE_ZERO]))
            }
            4 => {
                let (b, cond) = (
                    self.vector(other_depth),
                    pick(&mut self.rng, &IntCond::ALL[..if shape.lane == Lane::I64 { 6 } else { 10 }]),
                );
                let (mask, sum) = (self.builder.icmp(cond, shape, a, b), self.builder.binary(Op::Add, shape, a, b));
                self.builder.ternary(Op::Blend, shape, mask, sum, b)
            }
            5 => {
                let (lane, b) =
                    (self.builder.extract(shape, a, self.rng.u8(..shape.lanes() as u8)), self.vector(other_depth));
                self.builder.insert(shape, b, lane, self.rng.u8(..shape.lanes() as u8))
            }
            _ => {
                let all = [
                    Op::Add,
                    Op::Sub,
                    Op::Mul,
                    Op::And,
                    Op::Or,
                    Op::Xor,
                    Op::UMin,
                    Op::SAddSat,
                    Op::Dot,
                    Op::UNarrow,
                    Op::Swizzle,
                ];
                let fitting: Vec<Op> = all.into_iter().filter(|op| op.info().shapes.contains(shape)).collect();
                let b = self.vector(other_depth);
                self.builder.binary(pick(&mut self.rng, &fitting), shape, a, b)
            }
        }
    }

    fn store(&mut self, stream: usize, vector: Value) {
        let (address, access) = self.address(stream, 0);
        let (shape, data) = match self.widths[stream] {
            4 => (Shape::I32, self.builder.extract(Shape::I32X4, vector, self.rng.u8(..4))),
            8 => (Shape::I64, self.builder.extract(Shape::I64X2, vector, self.rng.u8(..2))),
            _ => (Shape::I32X4, vector),
        };
        self.builder.store(shape, address, data, access);
    }

    /// True if the loop is to be left.
    fn search(&mut self, vector: Value) -> Value {
        let (shape, cond, bits) = pick(
            &mut self.rng,
            &[(Shape::I8X16, IntCond::SLt, 0), (Shape::I16X8, IntCond::UGt, 0xfe00), (Shape::I8X16, IntCond::Eq, 0x85)],
        );
        let found = self.builder.icmp_imm(cond, shape, vector, bits);
        match self.rng.u8(..3) {
            0 => self.builder.unary(Op::MaskAny, shape, found),
            1 => {
                let clean = self.builder.unary(Op::MaskNot, shape, found);
                let all = self.builder.unary(Op::MaskAll, shape, clean);
                self.builder.unary(Op::MaskNot, Shape::I32, all)
            }
            _ => {
                let bits = self.builder.unary(Op::MaskToBits, shape, found);
                self.builder.icmp_imm(
                    pick(&mut self.rng, &[IntCond::Ne, IntCond::Ne, IntCond::UGt]),
                    Shape::I32,
                    bits,
                    0,
                )
            }
        }
    }
}

fn leave_if(builder: &mut Builder, condition: Value, exit: Block, results: &[Value]) {
    let next = builder.create_block();
    let [away, _] = builder.branch(condition, exit, next);
    results.iter().for_each(|&result| builder.add_arg(away, result));
    builder.switch_to(next);
}

impl Kernel {
    pub fn random(rng: &mut Rng) -> Kernel {
        let (mut builder, has_floats, copies) =
            (Builder::new(Type::I64), rng.u8(..5) == 0, pick(rng, &[1, 1, 1, 2, 2, 4]));
        let sign = pick(rng, &[1, 1, 1, -1]);
        let widths = [(); POINTERS]
            .map(|()| if has_floats { 16 } else { pick(rng, &[16, 16, 16, 16, 16, 16, 8, 4, 12, 32, 0]) });
        let steps = widths.map(|width| width * copies * if rng.u8(..12) == 0 { -sign } else { sign });
        let results: Vec<Type> = [Type::I32; 2].into_iter().chain([Type::V128; MAX_CARRIED]).collect();
        let entry = builder.begin(&PARAMS, &results);
        let args = builder.func().params(entry).to_vec();
        let (header, exit, trips) = (builder.create_block(), builder.create_block(), args[POINTERS]);
        let returned: Vec<Value> = results.iter().map(|&ty| builder.add_param(exit, ty)).collect();

        let seed = builder.unary(Op::Splat, Shape::I32X4, trips);
        let seed = if has_floats { builder.convert(Op::SToFloat, Shape::F32X4, Shape::I32X4, seed) } else { seed };
        // The counter goes from its start towards its limit, which may be near where it would wrap.
        let (start, by) = (pick(rng, &[0, 0, 100, i32::MAX - 200, -3]), pick(rng, &[1, 4, 3, -1, -6]));
        let (start, travel) = (builder.i32(start), builder.binary_imm(Op::Mul, Shape::I32, trips, by as u64));
        let limit = builder.binary(Op::Add, Shape::I32, start, travel);
        // It follows the first pointer, and may or may not start a step behind it.
        let behind = builder.binary_imm(Op::Sub, Shape::I32, args[0], pick(rng, &[steps[0], steps[0], 0]) as u64);
        let initial: Vec<Value> =
            args[..POINTERS].iter().copied().chain([start, trips]).chain([seed; MAX_CARRIED]).chain([behind]).collect();
        let params: Vec<Value> =
            initial.iter().map(|&value| builder.add_param(header, builder.func().ty(value))).collect();
        builder.jump(header, &initial);
        builder.switch_to(header);
        let (counter, mut tally, mut carried) =
            (params[POINTERS], params[POINTERS + 1], params[POINTERS + 2..][..MAX_CARRIED].to_vec());
        let cond = pick(rng, &[IntCond::Ne, IntCond::Ne, IntCond::ULt, IntCond::SLt, IntCond::ULe, IntCond::SLe]);
        let stops = if by > 0 { cond } else { cond.swapped() }.inverse();
        let state =
            |tally, carried: &[Value]| [counter, tally].into_iter().chain(carried.iter().copied()).collect::<Vec<_>>();
        let (done, tests_first) = (builder.icmp(stops, Shape::I32, counter, limit), rng.bool());
        if tests_first {
            leave_if(&mut builder, done, exit, &state(tally, &carried));
        }

        let pointer = |n: usize| match rng.u8(..12) {
            0..4 if by == 1 => {
                let index = builder.binary(Op::Sub, Shape::I32, counter, start);
                let offset = builder.binary_imm(Op::Mul, Shape::I32, index, steps[n] as u64);
                builder.binary(Op::Add, Shape::I32, args[n], offset)
            }
            4 => builder.binary_imm(Op::And, Shape::I32, params[n], !3),
            5 | 6 if n == 0 => params[params.len() - 1],
            _ => params[n],
        };
        let (pointers, statements) = (std::array::from_fn(pointer), rng.usize(1..4));
        let mut order: Vec<i32> = (0..copies).collect();
        rng.shuffle(&mut order);
        for statement in 0..statements {
            let (fork, kind) = (rng.fork(), rng.u8(..12));
            for &copy in &order {
                let vectors = if kind == 11 { vec![seed, params[POINTERS + 2 + statement]] } else { vec![seed] };
                let mut writer = Writer {
                    builder: &mut builder,
                    rng: fork.clone(),
                    pointers,
                    widths,
                    copy,
                    vectors,
                    scalar: counter,
                    has_floats,
                    is_static: false,
                };
                let depth = if kind == 6 { writer.rng.u32(..5) / 4 } else { writer.rng.u32(..4) };
                let (vector, shape, stream) =
                    (writer.vector(depth), pick(&mut writer.rng, &INT_SHAPES[..3]), writer.rng.usize(..POINTERS));
                let op = pick(&mut writer.rng, &[Op::Add, Op::Add, Op::Sub, Op::Xor, Op::Or, Op::SMax, Op::UMin]);
                let (op, shape) = if has_floats { (Op::FAdd, Shape::F32X4) } else { (op, shape) };
                match kind {
                    5 | 7 => {
                        let own = if kind == 5 { statement } else { copy as usize };
                        carried[own] = builder.binary(op, shape, carried[own], vector);
                    }
                    6 if !has_floats => {
                        let found = writer.search(vector);
                        leave_if(&mut builder, found, exit, &state(tally, &carried));
                    }
                    8 if !has_floats => {
                        if copy == order[0] {
                            carried[3] = builder.binary(Op::Add, shape, carried[3], carried[statement]);
                        }
                        carried[statement] = builder.binary(Op::Add, shape, carried[statement], vector);
                    }
                    9 if !has_floats => {
                        let mask = builder.icmp_imm(IntCond::SGt, shape, vector, 40);
                        let bits = builder.unary(Op::MaskToBits, shape, mask);
                        let count = builder.unary(Op::Popcnt, Shape::I32, bits);
                        tally = builder.binary(Op::Add, Shape::I32, tally, count);
                    }
                    10 => {
                        let both = writer.builder.binary(
                            op,
                            shape,
                            vector,
                            std::mem::replace(&mut carried[statement], vector),
                        );
                        writer.store(stream, both);
                    }
                    _ => writer.store(stream, vector),
                }
            }
        }

        let moved = |(n, step): (usize, i32)| builder.binary_imm(Op::Add, Shape::I32, params[n], step as u64);
        let mut next: Vec<Value> = steps.into_iter().chain([by]).enumerate().map(moved).collect();
        if !tests_first {
            let done = builder.icmp(stops, Shape::I32, pick(rng, &[counter, next[POINTERS]]), limit);
            leave_if(&mut builder, done, exit, &state(tally, &carried));
        }
        next.extend([tally].into_iter().chain(carried).chain([params[0]]));
        builder.jump(header, &next);
        builder.switch_to(exit);
        builder.ret(&returned);
        Kernel { func: builder.func().clone(), steps, has_floats }
    }
}

/// Like trees under adjacent stores, with no loop.
pub fn straight_kernel(rng: &mut Rng) -> Function {
    let mut builder = Builder::new(Type::I64);
    let entry = builder.begin(&PARAMS, &[Type::Vector(Width::V128)]);
    let args = builder.func().params(entry).to_vec();
    let (fork, mut order) = (rng.fork(), (0..rng.i32(2..7)).collect::<Vec<_>>());
    match rng.u8(..3) {
        0 => rng.shuffle(&mut order),
        1 => order.reverse(),
        _ => {}
    }
    let pointers = if rng.bool() { [args[0]; POINTERS] } else { [args[0], args[1], args[2]] };
    let mut writer = Writer {
        builder: &mut builder,
        rng: rng.fork(),
        pointers,
        widths: [16; POINTERS],
        copy: 0,
        vectors: Vec::new(),
        scalar: args[1],
        has_floats: false,
        is_static: true,
    };
    let (stores_last, mut trees) = (rng.u8(..3) != 0, Vec::new());
    for &copy in &order {
        (writer.rng, writer.copy) = (fork.clone(), copy);
        trees.push(writer.vector(4));
        if !stores_last {
            writer.store(0, trees[trees.len() - 1]);
        }
    }
    for (&copy, &tree) in order.iter().zip(&trees).filter(|_| stores_last) {
        writer.copy = copy;
        writer.store(0, tree);
    }
    let result = if rng.u8(..4) == 0 { pick(rng, &trees) } else { builder.constant(Shape::I8X16, 0) };
    builder.ret(&[result]);
    builder.func().clone()
}
