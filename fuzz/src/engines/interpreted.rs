//! Runs a plain module's IR in the interpreter, which tells a fault of the front end from one of a back end.

use anyhow::{Result, bail};
use laneway::TrapCode;
use laneway_codegen::ir::interpret::{Datum, Interpreter, Stop};
use laneway_codegen::ir::{self, Function, Type};
use laneway_codegen::{Compiler, Target};
use laneway_fuzz_runner::outcome::{Call, Outcome, Trap, ValType};
use laneway_wasm::layout::Layout;
use laneway_wasm::{PAGE_SIZE, SegmentMode, Translator};

use crate::Case;

const TYPES: [(ValType, Type); 2] = [(ValType::I32, Type::I32), (ValType::I64, Type::I64)];

pub fn translate(case: &Case) -> Result<Vec<Function>> {
    let module = laneway_wasm::validate(&case.wasm)?;
    let layout = Layout::new(module.info(), Type::I64);
    let mut translator = Translator::new(&module, &layout);
    Ok((0..module.info().bodies.len()).map(|body| translator.translate(body).clone()).collect())
}

/// Makes the calls that the oracle has made, and finds their results for itself.
pub fn run(case: &Case, target: Option<Target>, calls: Vec<Call>) -> Result<Outcome> {
    let (module, mut functions) = (laneway_wasm::validate(&case.wasm)?, translate(case)?);
    if let Some(mut compiler) = target.map(|target| Compiler::new(target, false)) {
        functions.iter_mut().for_each(|function| _ = compiler.remarks(function));
    }
    let mut heap = vec![0; PAGE_SIZE as usize];
    for segment in &module.info().data {
        let SegmentMode::Active { offset, .. } = &segment.mode else { continue };
        let start = offset.evaluate(&mut ()).expect("it is a constant") as usize;
        heap[start..][..segment.bytes.len()].copy_from_slice(&case.wasm[segment.bytes.clone()]);
    }
    // All that code reads of the context is where the heap's size is, which here is just after that.
    let size_address = functions[0].context_layout().heap().expect("there is a memory").size_address as usize;
    let mut context = vec![0; size_address];
    context.extend([size_address as u64 + 8, heap.len() as u64].map(u64::to_le_bytes).as_flattened());

    let mut outcome = Outcome::default();
    for Call { name, args, .. } in calls {
        let export =
            module.info().exports.iter().find(|export| *export.name == name).expect("the oracle has called it");
        let ty = |own: ValType| TYPES.iter().find(|pair| pair.0 == own).expect("it takes integers").1;
        let data: Vec<Datum> = args.iter().map(|&(own, bits)| Datum::scalar(ty(own), bits as u64)).collect();
        let mut interpreter = Interpreter::new(&functions);
        (interpreter.heap, interpreter.flat, interpreter.fuel) = (&mut heap, &mut context, u64::MAX);
        let value = |datum: Datum| {
            (TYPES.iter().find(|pair| pair.1 == datum.ty()).expect("it gives integers").0, datum.bits().into())
        };
        let results = match interpreter.run(export.index as usize, &data) {
            Ok(results) => Ok(results.into_iter().map(value).collect()),
            Err(Stop::Trap(ir::TrapCode::Unreachable)) => Err(TrapCode::Unreachable),
            Err(Stop::Trap(ir::TrapCode::MemoryOutOfBounds)) => Err(TrapCode::MemoryOutOfBounds),
            Err(Stop::Trap(ir::TrapCode::DivisionByZero)) => Err(TrapCode::IntegerDivisionByZero),
            Err(Stop::Trap(ir::TrapCode::IntegerOverflow)) => Err(TrapCode::IntegerOverflow),
            Err(Stop::Trap(ir::TrapCode::InvalidConversion)) => Err(TrapCode::BadConversionToInteger),
            Err(stop) => bail!("{stop}"),
        };
        outcome.calls.push(Call { name, args, results: results.map_err(Trap::from) });
    }
    outcome.memories.push(("memory".into(), heap));
    Ok(outcome)
}
