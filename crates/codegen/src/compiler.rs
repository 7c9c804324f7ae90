//! The pipeline from IR to machine code.

use crate::ir::Function;
use crate::{CompiledFunction, Error, Target};

/// Compiles one function after another in the same buffers. Use one for each thread.
pub struct Compiler {
    target: Target,
    checks: bool,
}

impl Compiler {
    /// With `checks`, the IR is verified before and after optimising, and the register allocation is checked.
    pub fn new(target: Target, checks: bool) -> Compiler {
        Compiler { target, checks }
    }

    /// Optimises `func` in place and compiles it. The result depends only on the function and the target.
    pub fn compile(&mut self, func: &mut Function) -> Result<CompiledFunction, Error> {
        let _ = (func, self.checks);
        Err(Error::Unsupported(format!("there is no back end for {} yet", self.target)))
    }
}
