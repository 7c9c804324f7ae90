//! Runs a dense module's IR in the interpreter, which tells a fault of the front end from one of a back end.

use anyhow::{Result, bail};
use laneway::TrapCode;
use laneway_codegen::ir::interpret::{Datum, Interpreter, Stop};
use laneway_codegen::ir::{self, Function, Type};
use laneway_fuzz_runner::outcome::{CALLS, Call, Outcome, Trap, ValType, arguments};
use laneway_wasm::layout::Layout;
use laneway_wasm::{PAGE_SIZE, Translator};

use crate::{Case, dense};

pub fn translate(case: &Case) -> Result<Vec<Function>> {
    let module = laneway_wasm::validate(&case.wasm)?;
    let layout = Layout::new(module.info(), Type::I64);
    let mut translator = Translator::new(&module, &layout);
    Ok((0..module.info().bodies.len()).map(|body| translator.translate(body).clone()).collect())
}

pub fn run(case: &Case) -> Result<Outcome> {
    let functions = translate(case)?;
    let mut heap = vec![0; PAGE_SIZE as usize];
    dense::DATA_ADDRESSES.into_iter().for_each(|at| heap[at..][..dense::DATA_BYTES].copy_from_slice(&dense::DATA));
    let (mut outcome, mut rng) = (Outcome::default(), fastrand::Rng::with_seed(case.seed));
    for _ in 0..CALLS {
        let args = arguments(&mut rng, [ValType::I32, ValType::I32, ValType::I64].into_iter());
        let data: Vec<Datum> = args
            .iter()
            .zip([Type::I32, Type::I32, Type::I64])
            .map(|(arg, ty)| Datum::scalar(ty, arg.1 as u64))
            .collect();
        let mut interpreter = Interpreter::new(&functions);
        (interpreter.heap, interpreter.fuel) = (&mut heap, u64::MAX);
        let results = match interpreter.run(0, &data) {
            Ok(results) => Ok(vec![(ValType::I32, results[0].bits().into())]),
            Err(Stop::Trap(ir::TrapCode::MemoryOutOfBounds)) => Err(TrapCode::MemoryOutOfBounds),
            Err(Stop::Trap(ir::TrapCode::DivisionByZero)) => Err(TrapCode::IntegerDivisionByZero),
            Err(Stop::Trap(ir::TrapCode::IntegerOverflow)) => Err(TrapCode::IntegerOverflow),
            Err(stop) => bail!("{stop}"),
        };
        outcome.calls.push(Call { name: "main".into(), args, results: results.map_err(Trap::from) });
    }
    outcome.memories.push(("memory".into(), heap));
    Ok(outcome)
}
