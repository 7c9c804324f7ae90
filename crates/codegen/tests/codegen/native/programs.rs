//! Random programs, as they were generated and as the builder folds them.

use fastrand::Rng;
use laneway_codegen::ir::Lane;

use super::Bench;
use crate::support::generate::{Size, program};
use crate::support::idioms::{Example, examples};
use crate::support::values::random_arguments;
use crate::support::world::{Allowed, random_heap};
use crate::support::{param_types, seeds};

fn check(size: Size, count: u64) {
    let mut bench = Bench::new();
    for seed in seeds(count) {
        let mut functions = program(seed, size);
        if seed % 3 != 0 {
            functions = functions.iter().map(|func| func.refolded().unwrap()).collect();
        }
        let (mut rng, params) = (Rng::with_seed(seed), param_types(&functions[0]));
        let inputs = [(); 4].map(|()| (random_arguments(&mut rng, &params), random_heap(&mut rng)));
        bench.check(&format!("seed {seed}"), &functions, &inputs, Lane::I32);
    }
    bench.finish();
}

#[test]
fn expressions() {
    check(Size::EXPRESSION, 6000);
}

#[test]
fn small_programs() {
    check(Size::SMALL, 2000);
}

#[test]
fn large_programs_under_register_pressure() {
    check(Size::LARGE, 250);
}

#[test]
fn idioms_and_their_near_misses() {
    let mut bench = Bench::new();
    for Example { func, lane } in examples(100 / crate::support::THINNING as u64) {
        let (mut rng, params) = (Rng::with_seed(1), param_types(&func));
        let mut inputs = Vec::from([(); 32].map(|()| (random_arguments(&mut rng, &params), random_heap(&mut rng))));
        let functions = [func.refolded().unwrap()];
        if lane.is_float() && func.to_string().contains("shuffle") {
            // A shuffle may take apart a NaN, whose bits are open.
            inputs.retain(|(args, heap)| {
                Allowed::of(&functions, args, heap).is_some_and(|ways| ways.strict == ways.relaxed)
            });
        }
        bench.check("an idiom", &functions, &inputs, lane);
    }
    bench.finish();
}
