//! Runs the [pipeline](crate::pipeline) on one function after another.

use crate::explain::{self, Explanation};
use crate::ir::{Function, verify, verify_optimised};
use crate::pipeline::{OPTIMISATIONS, PASSES, Pass, Workspace};
use crate::{CompiledFunction, Error, Remark, Sites, Target};

/// Compiles one function after another in the same buffers. Use one for each thread.
pub struct Compiler {
    workspace: Workspace,
}

impl Compiler {
    /// With `checks`, the IR is verified at first and after each pass that changes it, the allocation is proved, and so
    /// is that the code touches only what its context gives it. A function that follows plain pointers needs
    /// [`verify`] and no checks.
    pub fn new(target: Target, checks: bool) -> Compiler {
        Compiler { workspace: Workspace::new(target, checks) }
    }

    /// The names of the passes, in the order in which they run.
    pub fn passes() -> impl Iterator<Item = &'static str> {
        PASSES.iter().map(|pass| pass.name)
    }

    /// Optimises `func` in place and compiles it. The result depends only on the function and the target.
    ///
    /// Without checks, `func` must be one that [`verify`] accepts.
    pub fn compile(&mut self, func: &mut Function) -> Result<CompiledFunction, Error> {
        self.compile_observed(func, &mut |_, _| {})
    }

    /// As [`Self::compile`], and shows `observe` the name of each pass and the function as that pass leaves it.
    pub fn compile_observed(
        &mut self,
        func: &mut Function,
        observe: &mut dyn FnMut(&'static str, &Function),
    ) -> Result<CompiledFunction, Error> {
        let Workspace { target, checks, .. } = self.workspace;
        if checks {
            verify(func)?;
            func.note_verified();
        }
        if func.pointer_type() != target.pointer_type() {
            return Err(Error::InvalidIr(format!("{target} has no {} pointers", func.pointer_type())));
        }
        if func.context_layout().pointer_type() != func.pointer_type() {
            return Err(Error::InvalidIr("the function and its context have different pointers".into()));
        }
        for pass in PASSES {
            pass.run(&mut self.workspace, func)?;
            observe(pass.name, func);
            if checks && pass.works_on_ir() {
                verify_after(pass, func)?;
            }
        }
        Ok(self.workspace.compiled.take().expect("the last pass emits code"))
    }

    /// Compiles `func`, and tells what became of each part of it. Only a function that has been given
    /// [origins](crate::ir::Builder::set_origin) has its code told apart into pieces.
    pub fn explain(&mut self, func: &mut Function) -> Result<Explanation, Error> {
        let compiled = self.compile(func)?;
        let (cfg, Workspace { remarks, back_end, .. }) = (func.cfg(), &mut self.workspace);
        Ok(explain::gather(func, &cfg, compiled, back_end.traces(), &remarks.all))
    }

    /// Compiles `func`, which has origins, and tells where its code came from. Origins do not change the code.
    pub fn sites(&mut self, func: &mut Function) -> Result<Sites, Error> {
        self.compile(func)?;
        Ok(Sites::gather(func, self.workspace.back_end.traces()))
    }

    /// Optimises `func` in place, and says what became of each innermost loop. `None` if the target neither
    /// widens nor vectorises.
    pub fn remarks(&mut self, func: &mut Function) -> Option<&[Remark]> {
        for pass in OPTIMISATIONS {
            pass.run(&mut self.workspace, func).expect("an optimisation cannot fail");
        }
        self.workspace.changes_loops().then_some(&self.workspace.remarks.all)
    }
}

fn verify_after(pass: &Pass, func: &mut Function) -> Result<(), Error> {
    if !func.is_verified() {
        verify_optimised(func).map_err(|error| Error::Internal(format!("after the pass {}: {error}", pass.name)))?;
        func.note_verified();
    }
    Ok(())
}
