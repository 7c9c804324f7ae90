//! A fused multiply-add has a form that overwrites each of its operands, so the form is chosen after the registers.

use crate::machine::emit::Emitter;
use crate::target::x64::X64;
use crate::target::x64::encode::{Fields, Rm};
use crate::target::x64::table::Opcode::{self, *};

/// For `reg += vvvv * rm`, `reg = reg * vvvv + rm` and `reg = reg * rm + vvvv`.
pub(in crate::target::x64) const MULTIPLY_ADD: [[Opcode; 3]; 4] = [
    [Fmadd231ps, Fmadd213ps, Fmadd132ps],
    [Fmadd231pd, Fmadd213pd, Fmadd132pd],
    [Fnmadd231ps, Fnmadd213ps, Fnmadd132ps],
    [Fnmadd231pd, Fnmadd213pd, Fnmadd132pd],
];

impl Emitter<'_, X64> {
    /// What to emit for `fields`, one of the first two forms, as if its result's register held what `first` does.
    pub(super) fn prepare_multiply_add(&mut self, fields: Fields, first: u8) -> Fields {
        let Fields { opcode, size, reg, vvvv, rm, .. } = fields;
        let forms = MULTIPLY_ADD.into_iter().find(|forms| forms.contains(&opcode));
        let [into_addend, _, into_factor] = forms.expect("only a multiply-add has an untied result");
        let adds_first = opcode == into_addend;
        let (opcode, vvvv, rm) = if reg == first {
            (opcode, vvvv, rm)
        } else if reg == vvvv {
            (if adds_first { into_factor } else { opcode }, first, rm)
        } else if rm == Rm::Reg(reg) {
            (if adds_first { into_factor } else { into_addend }, first, Rm::Reg(vvvv))
        } else {
            self.put(Movaps, size, reg, Rm::Reg(first));
            (opcode, vvvv, rm)
        };
        Fields { opcode, vvvv, rm, ..fields }
    }
}
