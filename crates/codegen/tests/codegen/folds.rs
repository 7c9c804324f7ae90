//! The builder's folds against the interpreter: a function must do the same whether it is folded or not.

use fastrand::Rng;
use laneway_codegen::ir::interpret::{Choice, Datum, Interpreter};
use laneway_codegen::ir::{Builder, Function, Lane, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Type, Width, verify};

use crate::support::forms::{append, append_shuffle, forms};
use crate::support::generate::{Size, program};
use crate::support::idioms::{Example, examples};
use crate::support::values::{constant, edges, random_arguments, random_datum, random_mask, uniform};
use crate::support::world::{Allowed, interpret, random_heap};
use crate::support::{listing, param_types, parse, seeds};

/// Gives how many runs ended in a return.
fn assert_equivalent(functions: &[Function], lane: Lane, rng: &mut Rng, runs: usize) -> usize {
    let folded: Vec<Function> = functions.iter().map(|func| func.refolded().unwrap()).collect();
    folded.iter().for_each(|func| assert_eq!(verify(func), Ok(()), "{}", listing(functions)));
    let (params, heap) = (param_types(&functions[0]), random_heap(rng));
    let mut returns = 0;
    for _ in 0..runs {
        let args = random_arguments(rng, &params);
        let (Some(allowed), Some(found)) =
            (Allowed::of(functions, &args, &heap), interpret(&folded, &args, &heap, Choice::Relaxed))
        else {
            continue;
        };
        if let Err(why) = allowed.check(&found, lane) {
            panic!("on {args:?}\n{why}\n{}\nfolded to\n{}", listing(functions), listing(&folded));
        }
        returns += usize::from(found.results.is_ok());
    }
    returns
}

/// The operations that the function's stores and results depend on.
fn live_operations(func: &Function) -> String {
    let entry = func.entry();
    let mut live = func.list_operands(func.inst(func.terminator(entry))).to_vec();
    let mut names = Vec::new();
    for value in func.body(entry).iter().rev() {
        let inst = func.inst(*value);
        if inst.has_effect() || live.contains(value) {
            live.extend(inst.operands());
            names.insert(0, inst.op.info().name);
        }
    }
    names.join(" ")
}

#[test]
fn each_rule_applies_and_keeps_the_meaning() {
    let mut rng = Rng::with_seed(1);
    let header = "function(x: i32, y: i32, l: i64, f: f32, u: v128, v: v128, w: v128)";
    let masks = "m = icmp.i16x8 sgt u, v\n n = icmp.i16x8 eq u, w\n t = fcmp.f32 eq f, f\n s = icmp.i32 ult x, y";
    for row in include_str!("fold-rules.txt").lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let (body, expected) = row.split_once(" ->").unwrap();
        let (ty, body) = body.split_once(": ").unwrap();
        let func = parse(&format!("{header} -> {ty} {{\n{masks}\n{}\nreturn r\n}}", body.replace('|', "\n")));
        assert_eq!(live_operations(&func.refolded().unwrap()), expected.trim(), "{row}");
        assert_equivalent(&[func], Lane::I32, &mut rng, 100);
    }
}

#[test]
fn every_form_with_constant_or_equal_operands() {
    let (mut builder, mut rng) = (Builder::new(Type::I64), Rng::with_seed(1));
    for form in forms(Width::V128).into_iter().chain(forms(Width::V256).into_iter().filter(|f| f.0.shape.is_vector())) {
        let operands = form.operands();
        if operands.iter().any(|&(ty, shape)| ty != shape.ty()) {
            continue;
        }
        let rounds = if form.0.op == Op::Shuffle { 3000 } else { 40 };
        for _ in 0..rounds {
            let entry = builder.begin(&operands.iter().map(|operand| operand.0).collect::<Vec<_>>(), &[form.result()]);
            let mut values = builder.func().params(entry).to_vec();
            for (position, &(ty, shape)) in operands.iter().enumerate() {
                values[position] = match rng.u8(..6) {
                    0 => constant(&mut builder, uniform(shape, rng.i64(-1..3) as u64)),
                    1 | 2 => constant(&mut builder, random_datum(&mut rng, shape)),
                    3 if ty == operands[0].0 => values[0],
                    _ => values[position],
                };
            }
            let result = if form.0.op == Op::Shuffle {
                let mask = random_mask(&mut rng, form.0.shape.bytes(), &[SHUFFLE_ZERO, SHUFFLE_ANY]);
                append_shuffle(&mut builder, &values, &mask)
            } else {
                form.append(&mut builder, &values)
            };
            builder.ret(&[result]);
            assert_equivalent(std::slice::from_ref(builder.func()), form.0.shape.lane, &mut rng, 3);
        }
    }
}

#[test]
fn division_by_constants() {
    let (mut builder, mut rng) = (Builder::new(Type::I64), Rng::with_seed(1));
    for shape in [Shape::I32, Shape::I64] {
        let (lane, ones) = (shape.lane, shape.lane.ones());
        let near_powers = (0..lane.bits()).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        let random: Vec<u64> = (0..200).map(|_| (rng.u64(..) & ones) >> rng.u32(..lane.bits())).collect();
        let divisors = (0..130).chain([641, 1000, 6_700_417, 1_000_000_007]).chain(near_powers).chain(random);
        for divisor in divisors.flat_map(|divisor: u64| [divisor, divisor.wrapping_neg() & ones]) {
            // The fold uses what it knows of the dividend's range.
            for (op, shift) in [Op::SDiv, Op::UDiv, Op::SRem, Op::URem].map(|op| (op, 0)).into_iter().chain([
                (Op::UDiv, 1),
                (Op::UDiv, rng.u32(..lane.bits())),
                (Op::URem, rng.u32(..lane.bits())),
            ]) {
                let entry = builder.begin(&[shape.ty()], &[shape.ty()]);
                let [count, by] = [shift.into(), divisor].map(|bits| builder.constant(shape, bits));
                let param = builder.func().params(entry)[0];
                let dividend = append(&mut builder, Op::UShr, shape, &[param, count], 0);
                let result = append(&mut builder, op, shape, &[dividend, by], 0);
                builder.ret(&[result]);
                let functions = [builder.func().clone(), builder.func().refolded().unwrap()];
                if (1..=ones / 2).contains(&divisor) {
                    assert!(!live_operations(&functions[1]).contains(op.info().name), "{}", functions[1]);
                }

                // A reciprocal fails first just beside the multiples of the divisor that are farthest from zero.
                let size = lane.signed(divisor).unsigned_abs().max(1);
                let multiples = [ones >> shift, ones / 2 + 1, size].map(|limit| limit - limit % size);
                let beside = multiples.into_iter().flat_map(|n| [n.wrapping_sub(1), n, n.wrapping_add(1)]);
                let hard = beside.flat_map(|n| [n << shift, n.wrapping_neg()]);
                for bits in hard.chain(edges(lane).iter().copied()) {
                    let args = [Datum::scalar(shape.ty(), bits)];
                    let [plain, folded] = [0, 1].map(|index| Interpreter::new(&functions).run(index, &args));
                    assert_eq!(plain, folded, "on {args:?}\n{}", listing(&functions));
                }
            }
        }
    }
}

#[test]
fn idioms_and_their_near_misses() {
    for Example { func, lane } in examples(150) {
        assert_equivalent(&[func], lane, &mut Rng::with_seed(1), 24);
    }
}

#[test]
fn random_expressions() {
    for seed in seeds(20_000) {
        assert_equivalent(&program(seed, Size::EXPRESSION), Lane::I32, &mut Rng::with_seed(seed), 3);
    }
}

#[test]
fn random_programs() {
    let seeds = seeds(300);
    let run = |seed| assert_equivalent(&program(seed, Size::LARGE), Lane::I32, &mut Rng::with_seed(seed), 1);
    let returns: usize = seeds.clone().map(run).sum();
    assert!(2 * returns >= seeds.count(), "only {returns} programs returned: traps hide too much");
}
