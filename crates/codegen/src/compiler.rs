//! The pipeline from IR to machine code.

use crate::cfg::Cfg;
use crate::explain::{self, Explanation, Traces};
use crate::ir::{Function, Shape, Type, Width, verify, verify_optimised};
use crate::legalise::Legaliser;
use crate::machine::emit::Emission;
use crate::machine::registers::Registers;
use crate::machine::select::Selection;
use crate::machine::{Machine, sandbox};
use crate::opt::{Optimiser, optional_operations};
use crate::regalloc::Allocator;
use crate::shuffle::Planner;
use crate::widen::{Remark, Widener};
use crate::{CompiledFunction, Error, Scalarizer, Target};

/// Compiles one function after another in the same buffers. Use one for each thread.
pub struct Compiler {
    target: Target,
    checks: bool,
    scalarizer: Scalarizer,
    optimiser: Optimiser,
    legaliser: Option<Legaliser>,
    widener: Option<Widener>,
    cfg: Cfg,
    back_end: Box<dyn BackEnd>,
}

impl Compiler {
    /// With `checks`, the IR is verified before and after optimising, the allocation is proved, and so is that no access
    /// leaves its linear memory. A function that follows plain pointers needs [`verify`] and no checks.
    pub fn new(target: Target, checks: bool) -> Compiler {
        let back_end = (target.arch().info().back_end)(target);
        let legaliser = target.arch().info().expand.map(|expand| Legaliser::new(target, expand));
        Compiler {
            target,
            checks,
            scalarizer: Scalarizer::default(),
            optimiser: Optimiser::default(),
            legaliser,
            widener: Widener::new(target),
            cfg: Cfg::default(),
            back_end,
        }
    }

    /// Optimises `func` in place and compiles it. The result depends only on the function and the target.
    ///
    /// Without checks, `func` must be one that [`verify`] accepts.
    pub fn compile(&mut self, func: &mut Function) -> Result<CompiledFunction, Error> {
        if self.checks {
            verify(func)?;
        }
        if func.pointer_type() != self.target.pointer_type() {
            return Err(Error::InvalidIr(format!("{} has no {} pointers", self.target, func.pointer_type())));
        }
        self.optimise(func);
        if let Some(legaliser) = &mut self.legaliser {
            legaliser.run(func, &self.cfg)?;
            self.optimiser.prune_values(func);
        }
        if self.checks {
            verify_optimised(func).map_err(|error| Error::Internal(format!("after optimising: {error}")))?;
        }
        self.back_end.compile(func, &self.cfg, self.checks)
    }

    /// Compiles `func`, and tells what became of each part of it. Only a function that has been given
    /// [origins](crate::ir::Builder::set_origin) has its code told apart into pieces.
    pub fn explain(&mut self, func: &mut Function) -> Result<Explanation, Error> {
        let compiled = self.compile(func)?;
        let remarks = self.widener.as_ref().map_or(&[][..], |widener| &widener.remarks);
        Ok(explain::gather(func, &self.cfg, compiled, self.back_end.traces(), remarks))
    }

    /// Optimises `func` in place, and says what became of each vector loop. `None` if the target does not widen.
    pub fn remarks(&mut self, func: &mut Function) -> Option<&[Remark]> {
        self.optimise(func);
        self.widener.as_ref().map(|widener| &widener.remarks[..])
    }

    fn optimise(&mut self, func: &mut Function) {
        self.scalarizer.run_for(func, self.target);
        optional_operations::settle(func, self.target);
        self.optimiser.run(func, &mut self.cfg, self.back_end.planner());
        if self.widener.as_mut().is_some_and(|widener| widener.run(func, &self.cfg)) {
            self.optimiser.rearrange(func, &mut self.cfg);
        }
    }
}

/// The steps that depend on the target.
pub(crate) trait BackEnd: Send {
    fn planner(&mut self) -> &mut Planner;
    fn traces(&mut self) -> Traces<'_>;
    fn compile(&mut self, func: &mut Function, cfg: &Cfg, checks: bool) -> Result<CompiledFunction, Error>;
}

struct Steps<M: Machine> {
    target: Target,
    registers: Registers,
    planner: Planner,
    selection: Selection<M>,
    allocator: Allocator,
    emission: Emission,
}

pub(crate) fn back_end<M: Machine>(target: Target) -> Box<dyn BackEnd> {
    Box::new(Steps::<M> {
        target,
        registers: M::registers(target),
        planner: Planner::new(target),
        selection: Selection::default(),
        allocator: Allocator::default(),
        emission: Emission::default(),
    })
}

impl<M: Machine> BackEnd for Steps<M> {
    fn planner(&mut self) -> &mut Planner {
        &mut self.planner
    }

    fn traces(&mut self) -> Traces<'_> {
        Traces { buffer: &self.emission.buffer, roots: &self.selection.roots, planner: &mut self.planner }
    }

    fn compile(&mut self, func: &mut Function, cfg: &Cfg, checks: bool) -> Result<CompiledFunction, Error> {
        check_widths(func, M::WIDTH.min(self.target.widths().0), self.target)?;
        M::prepare(func, cfg);
        self.selection.run(func, cfg, self.target, &mut self.planner)?;
        if checks {
            sandbox::check(func, cfg, &self.selection)?;
        }
        let code = &mut self.selection.code;
        let selected: Option<Vec<_>> = checks.then(|| code.operands.iter().map(|operand| operand.reg).collect());
        self.allocator.run(code, cfg, &self.registers);
        if let Some(selected) = selected {
            self.allocator.check(code, &selected, cfg, &self.registers)?;
        }
        self.emission.run(func, cfg, &self.selection, &self.allocator.allocation, &self.registers, self.target)
    }
}

fn check_widths(func: &Function, widest: Width, target: Target) -> Result<(), Error> {
    let width = |ty: Type| Shape::of(ty).width;
    let Some(ty) = func.types.keys().map(|value| func.ty(value)).find(|&ty| width(ty) > Some(Width::V128)) else {
        return Ok(());
    };
    if let Some(ty) = func.types.keys().map(|value| func.ty(value)).find(|&ty| width(ty) > Some(widest)) {
        return Err(Error::Unsupported(format!("{target} has no {ty} registers")));
    }
    let received = func.calls.iter().flat_map(|call| call.results.of(&func.lists)).chain(func.params(func.entry()));
    let sent = func.insts.keys().flat_map(|value| func.list_operands(func.inst(value)));
    if received.chain(sent).any(|&value| width(func.ty(value)) > Some(Width::V128)) {
        return Err(Error::Unsupported(format!("a vector as wide as {ty} cannot be an argument or a result")));
    }
    Ok(())
}
