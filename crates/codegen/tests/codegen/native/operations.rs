//! Every operation at every shape, with its operands from every source and its result put to every use.

use fastrand::Rng;
use laneway_codegen::ir::interpret::Datum;
use laneway_codegen::ir::{Access, Builder, Function, Op, Region, Shape, TrapCode, Type, Value, Width};

use super::{Bench, Input};
use crate::support::forms::{Form, append, append_sign_test, forms};
use crate::support::values::{constant, edges, pick, random_datum, uniform};
use crate::support::world::{HEAP_BYTES, POINTER};

const RANDOM_INPUTS: usize = 24;
/// A multiple of every lane's size, but not of a vector's.
const RESULT_ADDRESS: u32 = 1032;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Register,
    Constant(Datum),
    Unaligned,
    /// A load that is too wide faults here.
    HeapEnd,
    /// The same value as this earlier operand.
    Same(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Use {
    Return,
    /// Returns the operands too, so that they must survive.
    KeepOperands,
    Store,
    Branch,
    TrapIf,
    Select(Type),
    /// An operation with one operand.
    Unary(Op),
    Blend,
}

struct Case {
    form: Form,
    sources: Vec<Source>,
    usage: Use,
}

fn heap_address(source: Source, position: usize, shape: Shape) -> Option<usize> {
    match source {
        Source::Unaligned => Some(1 + 32 * position),
        Source::HeapEnd => Some(HEAP_BYTES - shape.bytes()),
        _ => None,
    }
}

impl Case {
    fn in_registers(form: Form, usage: Use) -> Case {
        Case { form, sources: vec![Source::Register; form.operands().len()], usage }
    }

    fn with(mut self, position: usize, source: Source) -> Case {
        self.sources[position] = source;
        self
    }

    /// The values that a select or a blend chooses between.
    fn extra_params(&self) -> Vec<Type> {
        match self.usage {
            Use::Select(ty) => vec![ty; 2],
            Use::Blend => vec![Type::V128; 2],
            _ => Vec::new(),
        }
    }

    /// Each operand has a parameter: its value, or its address. Bools and masks are made from integers.
    fn function(&self, builder: &mut Builder) -> Function {
        let operands = self.form.operands();
        let param = |(&(_, shape), &source)| heap_address(source, 0, shape).map_or(Shape::ty(shape), |_| Type::I32);
        let params: Vec<Type> = operands.iter().zip(&self.sources).map(param).chain(self.extra_params()).collect();
        // The types of the results are known once the function has been built.
        builder.begin(&params, &[]);
        let results: Vec<Type> = self.body(builder).iter().map(|&value| builder.func().ty(value)).collect();
        builder.begin(&params, &results);
        let results = self.body(builder);
        builder.ret(&results);
        builder.func().clone()
    }

    fn body(&self, builder: &mut Builder) -> Vec<Value> {
        let params = builder.func().params(builder.current_block()).to_vec();
        let heap = Access::new(Region::Heap, 0).pack();
        let mut operands: Vec<Value> = Vec::new();
        for (((ty, shape), &source), &param) in self.form.operands().into_iter().zip(&self.sources).zip(&params) {
            let value = match source {
                Source::Register => param,
                Source::Constant(datum) if ty == Type::Bool => builder.bool(datum.bits() >> 31 != 0),
                Source::Constant(datum) => constant(builder, datum),
                Source::Unaligned | Source::HeapEnd => append(builder, Op::Load, shape, &[param], heap),
                Source::Same(position) => operands[position],
            };
            operands.push(if builder.func().ty(value) == ty { value } else { append_sign_test(builder, shape, value) });
        }
        let result = self.form.append(builder, &operands);
        let shape = Shape::of(self.form.result());
        let mut results = match (self.usage, &params[operands.len()..]) {
            (Use::Return, _) => vec![result],
            (Use::KeepOperands, _) => [result].into_iter().chain(operands).collect(),
            (Use::Store, _) => {
                let shape = if self.form.0.op == Op::Extract { Shape::scalar(self.form.0.shape.lane) } else { shape };
                let address = builder.i32(RESULT_ADDRESS as i32);
                append(builder, Op::Store, shape, &[address, result], heap);
                Vec::new()
            }
            (Use::Branch, _) => {
                let [yes, no] = [(); 2].map(|()| builder.create_block());
                builder.branch(result, yes, no);
                let [one, two] = [1, 2].map(|n| builder.i32(n));
                builder.switch_to(yes);
                builder.ret(&[one]);
                builder.switch_to(no);
                vec![two]
            }
            (Use::TrapIf, _) => {
                append(builder, Op::TrapIf, shape, &[result], TrapCode::BadSignature as u64);
                Vec::new()
            }
            (Use::Select(ty), extra) => {
                vec![append(builder, Op::Select, Shape::of(ty), &[result, extra[0], extra[1]], 0)]
            }
            (Use::Blend, extra) => vec![append(builder, Op::Blend, shape, &[result, extra[0], extra[1]], 0)],
            (Use::Unary(op), _) => vec![append(builder, op, shape, &[result], 0)],
        };
        for result in &mut results {
            match builder.func().ty(*result) {
                Type::Bool => *result = append(builder, Op::MaskUExtend, Shape::I32, &[*result], 0),
                ty @ Type::Mask(..) => *result = append(builder, Op::MaskSExtend, Shape::of(ty), &[*result], 0),
                _ => {}
            }
        }
        results
    }

    fn input(&self, rng: &mut Rng, operands: &[Datum]) -> Input {
        let mut heap = vec![0xa5; HEAP_BYTES];
        let mut args = operands.to_vec();
        for (position, (arg, &source)) in args.iter_mut().zip(&self.sources).enumerate() {
            if let Some(address) = heap_address(source, position, Shape::of(arg.ty())) {
                heap[address..][..arg.bytes().len()].copy_from_slice(arg.bytes());
                *arg = Datum::scalar(Type::I32, address as u64);
            }
        }
        args.extend(self.extra_params().into_iter().map(|ty| random_datum(rng, Shape::of(ty))));
        (args, heap)
    }

    /// Some inputs have an operand equal to its neighbour, or next to it.
    fn random_inputs(&self, rng: &mut Rng, count: usize) -> Vec<Input> {
        let shapes: Vec<Shape> = self.form.operands().iter().map(|operand| operand.1).collect();
        let input = |n: usize| {
            let datum = |(&shape, source): (&Shape, &Source)| match *source {
                Source::Constant(datum) => datum,
                _ => random_datum(rng, shape),
            };
            let mut operands: Vec<Datum> = shapes.iter().zip(&self.sources).map(datum).collect();
            if n < 3 && shapes.len() == 2 && shapes[0] == shapes[1] {
                let (shape, from) = (shapes[0], usize::from(matches!(self.sources[1], Source::Constant(_))));
                let near = |i| operands[from].lane(shape.lane, i).wrapping_add(n as u64).wrapping_sub(1);
                operands[1 - from] = Datum::from_lanes(shape.ty(), shape.lane, (0..shape.lanes()).map(near));
            }
            self.input(rng, &operands)
        };
        (0..count).map(input).collect()
    }

    /// Every pair of edge values, in the first two operands.
    fn exhaustive_inputs(&self, rng: &mut Rng) -> Vec<Input> {
        let shapes: Vec<Shape> = self.form.operands().iter().map(|operand| operand.1).collect();
        let (first, second) = (edges(shapes[0].lane), shapes.get(1).map_or(&[0][..], |shape| edges(shape.lane)));
        let step = shapes.iter().map(|shape| shape.lanes()).min().unwrap();
        let input = |start: usize| {
            let operand = |(position, &shape): (usize, &Shape)| {
                let lane = |n: usize| match position {
                    0 => first[n % first.len()],
                    1 => second[n / first.len() % second.len()],
                    _ => pick(rng, edges(shape.lane)),
                };
                Datum::from_lanes(shape.ty(), shape.lane, (start..).map(lane))
            };
            let operands: Vec<Datum> = shapes.iter().enumerate().map(operand).collect();
            self.input(rng, &operands)
        };
        // A conversion may read only some of its operand's lanes.
        (0..first.len() * second.len()).step_by(if shapes.len() == 1 { 1 } else { step }).map(input).collect()
    }
}

/// Checks the cases that `cases` makes of each form, up to the form's first failure.
fn check_all(cases: impl Fn(Form, &mut Rng) -> Vec<Case>, inputs: impl Fn(&Case, &mut Rng) -> Vec<Input>) {
    let (mut bench, mut builder, mut rng) = (Bench::new(), Builder::new(POINTER.ty()), Rng::with_seed(1));
    for form in forms(Width::V128).into_iter().filter(|form| form.0.op != Op::Shuffle) {
        for case in cases(form, &mut rng) {
            let (func, mut inputs) = (case.function(&mut builder), inputs(&case, &mut rng));
            rng.shuffle(&mut inputs);
            inputs.truncate(inputs.len().div_ceil(crate::support::THINNING).max(4));
            if !bench.check(form.0.op.info().name, &[func], &inputs, form.0.shape.lane) {
                break;
            }
        }
    }
    bench.finish();
}

fn random_inputs(case: &Case, rng: &mut Rng) -> Vec<Input> {
    case.random_inputs(rng, RANDOM_INPUTS)
}

#[test]
fn all_pairs_of_edge_values() {
    check_all(|form, _| vec![Case::in_registers(form, Use::Return)], Case::exhaustive_inputs);
}

#[test]
fn operands_that_are_loaded_equal_or_still_live() {
    let cases = |form: Form, _: &mut Rng| {
        let operands = form.operands();
        let mut cases = Vec::new();
        for usage in [Use::Return, Use::KeepOperands] {
            let plain = || Case::in_registers(form, usage);
            cases.push(plain());
            cases.push(Case { sources: vec![Source::Unaligned; operands.len()], ..plain() });
            for position in 0..operands.len() {
                let equals = (0..position).filter(|&other| operands[other].0 == operands[position].0).map(Source::Same);
                let sources = [Source::Unaligned, Source::HeapEnd].into_iter().chain(equals);
                cases.extend(sources.map(|source| plain().with(position, source)));
            }
        }
        cases
    };
    check_all(cases, random_inputs);
}

#[test]
fn constant_operands() {
    let cases = |form: Form, rng: &mut Rng| {
        let operands = form.operands();
        let mut cases = Vec::new();
        for (position, &(_, shape)) in operands.iter().enumerate() {
            // It is the second of two integer operands that targets treat specially, value by value.
            let is_special = position == 1 && operands.len() == 2 && !shape.lane.is_float() && form.0.op != Op::Insert;
            let lanes = if is_special { edges(shape.lane) } else { &[0, 1, u64::MAX] };
            let random = [(); 2].map(|()| random_datum(rng, shape));
            for datum in lanes.iter().map(|&bits| uniform(shape, bits)).chain(random) {
                let usage = pick(rng, &[Use::Return, Use::KeepOperands]);
                cases.push(Case::in_registers(form, usage).with(position, Source::Constant(datum)));
            }
        }
        let sources = operands.iter().map(|&(_, shape)| Source::Constant(random_datum(rng, shape))).collect();
        cases.push(Case { form, sources, usage: Use::Return });
        cases
    };
    check_all(cases, |case, rng| case.random_inputs(rng, RANDOM_INPUTS / 2));
}

#[test]
fn results_that_are_stored_or_tested() {
    let cases = |form: Form, rng: &mut Rng| {
        let uses = match form.result() {
            Type::Bool => {
                let selects = [Type::I32, Type::I64, Type::F32, Type::F64, Type::V128].map(Use::Select);
                [Use::Branch, Use::TrapIf, Use::Unary(Op::MaskNot)].into_iter().chain(selects).collect()
            }
            Type::Mask(..) => {
                let unary = [Op::MaskNot, Op::MaskUExtend, Op::MaskAny, Op::MaskAll, Op::MaskToBits].map(Use::Unary);
                unary.into_iter().chain([Use::Blend]).collect()
            }
            _ => vec![Use::Store],
        };
        let operands = form.operands();
        let (last, shape) = (operands.len() - 1, operands[operands.len() - 1].1);
        let mut cases = Vec::new();
        for usage in uses {
            let constants = [uniform(shape, 0), random_datum(rng, shape)].map(Source::Constant);
            let sources = [Source::Register, Source::HeapEnd].into_iter().chain(constants);
            cases.extend(sources.map(|source| Case::in_registers(form, usage).with(last, source)));
        }
        cases
    };
    check_all(cases, random_inputs);
}
