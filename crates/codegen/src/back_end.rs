//! The last three passes, which are compiled once for each kind of machine.

use crate::explain::Traces;
use crate::ir::{Function, Imm, Shape, Type, Width};
use crate::machine::emit::Emission;
use crate::machine::registers::Registers;
use crate::machine::select::Selection;
use crate::machine::{Machine, sandbox};
use crate::regalloc::Allocator;
use crate::shuffle::Planner;
use crate::{CompiledFunction, Error, Target};

/// The steps that depend on the target.
pub(crate) trait BackEnd: Send {
    fn planner(&mut self) -> &mut Planner;
    /// How many integers its registers hold, and how many vectors.
    fn register_counts(&self) -> [i32; 2];
    fn traces(&mut self) -> Traces<'_>;
    fn select(&mut self, func: &mut Function, checks: bool) -> Result<(), Error>;
    fn allocate(&mut self, func: &mut Function, checks: bool) -> Result<(), Error>;
    fn emit(&mut self, func: &mut Function) -> Result<CompiledFunction, Error>;
}

struct Steps<M: Machine> {
    target: Target,
    registers: Registers,
    planner: Planner,
    selection: Selection<M>,
    allocator: Allocator,
    emission: Emission,
}

pub(crate) fn new<M: Machine>(target: Target) -> Box<dyn BackEnd> {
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

    fn register_counts(&self) -> [i32; 2] {
        [Type::I32, Type::V128].map(|ty| self.registers.class(M::class_of(ty)).registers.len() as i32)
    }

    fn traces(&mut self) -> Traces<'_> {
        let Selection { roots, folded_loads, .. } = &self.selection;
        Traces { buffer: &self.emission.buffer, roots, folded_loads, planner: &mut self.planner }
    }

    fn select(&mut self, func: &mut Function, checks: bool) -> Result<(), Error> {
        check_widths(func, M::WIDTH.min(self.target.widths().0), self.target)?;
        let cfg = func.cfg();
        self.selection.run(func, &cfg, self.target, &mut self.planner)?;
        if checks {
            sandbox::check(func, &cfg, &self.selection)?;
        }
        Ok(())
    }

    fn allocate(&mut self, func: &mut Function, checks: bool) -> Result<(), Error> {
        let (cfg, code) = (func.cfg(), &mut self.selection.code);
        let selected: Option<Vec<_>> = checks.then(|| code.operands.iter().map(|operand| operand.reg).collect());
        self.allocator.run(code, &cfg, &self.registers);
        if let Some(selected) = selected {
            self.allocator.check(code, &selected, &cfg, &self.registers)?;
        }
        Ok(())
    }

    fn emit(&mut self, func: &mut Function) -> Result<CompiledFunction, Error> {
        let cfg = func.cfg();
        self.emission.run(func, &cfg, &self.selection, &self.allocator.allocation, &self.registers, self.target)
    }
}

fn check_widths(func: &Function, widest: Width, target: Target) -> Result<(), Error> {
    let width = |ty: Type| Shape::of(ty).width;
    let Some(ty) = func.values().map(|value| func.ty(value)).find(|&ty| width(ty) > Some(Width::V128)) else {
        return Ok(());
    };
    if let Some(ty) = func.values().map(|value| func.ty(value)).find(|&ty| width(ty) > Some(widest)) {
        return Err(Error::Unsupported(format!("{target} has no {ty} registers")));
    }
    let insts = || func.values().map(|value| func.inst(value));
    let results = insts().filter(|inst| inst.op.info().imm == Imm::Call).flat_map(|call| func.call_results(call));
    let received = results.chain(func.params(func.entry()));
    let sent = insts().flat_map(|inst| func.list_operands(inst));
    if received.chain(sent).any(|&value| width(func.ty(value)) > Some(Width::V128)) {
        return Err(Error::Unsupported(format!("a vector as wide as {ty} cannot be an argument or a result")));
    }
    Ok(())
}
