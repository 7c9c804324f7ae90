//! What the flags are known to hold, so that a test which would change nothing is left out.

use crate::target::x64::encode::{Fields, Rm};
use crate::target::x64::table::Opcode::{self, *};
use crate::target::x64::table::{Files, Form};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Flags {
    #[default]
    Unknown,
    /// The zero and sign flags are those of this register, at this size.
    Result { reg: u8, size: u8 },
    /// All flags are as this comparison of registers, or of one and an immediate, leaves them.
    Comparison { opcode: Opcode, size: u8, regs: [u8; 2], imm: i32 },
}

impl Flags {
    /// After an instruction that writes `written` and leaves the flags alone.
    pub(super) fn without(self, written: u8) -> Flags {
        match self {
            Flags::Result { reg, .. } if reg == written => Flags::Unknown,
            Flags::Comparison { regs, .. } if regs.contains(&written) => Flags::Unknown,
            known => known,
        }
    }

    /// The flags after an instruction, or `None` if it would only set them as they are.
    #[inline]
    pub(super) fn after(self, fields: &Fields) -> Option<Flags> {
        let Fields { opcode, size, reg, vvvv, rm, imm, .. } = *fields;
        let compared = |regs| Some(Flags::Comparison { opcode, size, regs, imm }).filter(|&flags| flags != self);
        Some(match (opcode, rm) {
            (Cmp | Test, Rm::Reg(other)) => compared([reg, other])?,
            (CmpImm | TestImm, Rm::Reg(reg)) => compared([reg; 2])?,
            (Add | Sub | And | Or | Xor | Andn | Adc | Sbb | Bzhi, _) => Flags::Result { reg, size },
            (AddImm | SubImm | AndImm | OrImm | XorImm | Neg, Rm::Reg(reg)) => Flags::Result { reg, size },
            (ShlImm | ShrImm | SarImm, Rm::Reg(reg)) if imm != 0 => Flags::Result { reg, size },
            (Blsr | Blsi, _) => Flags::Result { reg: vvvv, size },
            (Mov | Lea | Movzx8 | Movzx16 | Movsx8 | Movsx16 | Movsx32 | Cmov | Shlx | Shrx | Sarx | Rorx, _) => {
                self.without(reg)
            }
            (MovStore | MovImm, Rm::Mem(_)) => self,
            _ if opcode.row().files == Files::Xx && opcode.row().form != Form::Compare => self,
            _ => Flags::Unknown,
        })
    }
}
