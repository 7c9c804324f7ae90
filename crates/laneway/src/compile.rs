//! Compiles a module's functions in parallel and links them.

use crate::{Error, Frame, Result};
use laneway_codegen::{CompiledFunction, Compiler, Image, Target};
use laneway_wasm::layout::Layout;
use laneway_wasm::{Translator, ValidModule};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How far a compilation has come, in bytes of function bodies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

/// Compiles on the current rayon pool. The image, or the error, is the same for any number of threads.
pub(crate) fn compile(
    module: &ValidModule<'_>,
    layout: &Layout,
    target: Target,
    report: &(dyn Fn(Progress) + Sync),
) -> Result<Image> {
    let info = module.info();
    // Largest first, so that no thread is left alone with a large function at the end.
    let mut queue: Vec<usize> = (0..info.bodies.len()).collect();
    queue.sort_by_key(|&body| Reverse(info.bodies[body].len()));
    let total = info.bodies.iter().map(|body| body.len()).sum();
    let (taken, done) = (AtomicUsize::new(0), AtomicUsize::new(0));

    let work = |_| {
        let mut translator = Translator::new(module, layout);
        let mut compiler = Compiler::new(target, cfg!(debug_assertions));
        let mut outcomes = Vec::new();
        while let Some(&body) = queue.get(taken.fetch_add(1, Relaxed)) {
            let outcome = match translator.translate(body) {
                Ok(function) => compiler.compile(function).map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            outcomes.push((body, outcome));
            let size = info.bodies[body].len();
            report(Progress { done: done.fetch_add(size, Relaxed) + size, total });
        }
        outcomes
    };
    let workers = rayon::current_num_threads().min(queue.len());
    let mut outcomes: Vec<_> = (0..workers).into_par_iter().flat_map_iter(work).collect();
    outcomes.sort_unstable_by_key(|&(body, _)| body);

    let functions = outcomes.into_iter().map(|(body, outcome)| {
        outcome.map_err(|cause| Error::Compile(format!("{}: {cause}", Frame::of_body(info, body))))
    });
    let functions = functions.collect::<Result<Vec<CompiledFunction>>>()?;
    laneway_codegen::link(target, &functions).map_err(|cause| Error::Compile(format!("the module: {cause}")))
}

pub(crate) fn remarks(module: &ValidModule<'_>, layout: &Layout, target: Target) -> Result<Vec<String>> {
    let (mut translator, mut compiler) = (Translator::new(module, layout), Compiler::new(target, false));
    let mut lines = Vec::new();
    for body in 0..module.info().bodies.len() {
        let name = Frame::of_body(module.info(), body);
        let failed = |cause: &dyn std::fmt::Display| Error::Compile(format!("{name}: {cause}"));
        let function = translator.translate(body).map_err(|cause| failed(&cause))?;
        let remarks =
            compiler.remarks(function).ok_or_else(|| Error::Usage(format!("code for {target} is not widened")))?;
        lines.extend(remarks.iter().map(|remark| format!("{name}: {remark}")));
    }
    Ok(lines)
}
