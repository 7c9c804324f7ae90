//! SIMD operators on their own, for a tool that follows the rest of a function itself.

use super::Translator;
use super::visitor::Visitor;
use crate::layout::Layout;
use crate::{ValidModule, validate};
use laneway_codegen::ir::{Builder, Type, Value};
use std::sync::LazyLock;
use wasmparser::{Operator, VisitOperator};

/// No SIMD operator asks anything of its module.
static EMPTY: LazyLock<(ValidModule<'static>, Layout)> = LazyLock::new(|| {
    let module = validate(b"\0asm\x01\0\0\0").expect("the empty module is valid");
    let layout = Layout::new(module.info(), Type::I64);
    (module, layout)
});

/// A builder and an operand stack, to which SIMD operators can be applied.
pub struct SimdTranslator(Translator<'static>);

impl Default for SimdTranslator {
    fn default() -> Self {
        SimdTranslator(Translator::new(&EMPTY.0, &EMPTY.1))
    }
}

impl SimdTranslator {
    pub fn builder(&mut self) -> &mut Builder {
        &mut self.0.builder
    }

    pub fn stack(&mut self) -> &mut Vec<Value> {
        &mut self.0.stack
    }

    /// Replaces the operands of a SIMD operator on the stack by its result. An access must be to memory 0.
    pub fn apply(&mut self, operator: &Operator<'_>) {
        Visitor(&mut self.0).visit_operator(operator);
    }
}
