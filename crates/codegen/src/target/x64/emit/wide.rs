//! What vectors above 128 bits and EVEX add to emission: masks, broadcasts, and clean upper halves for the host.

use crate::entity::Span;
use crate::link::Symbol;
use crate::machine::code::{Operand, Role};
use crate::machine::emit::Emitter;
use crate::target::x64::X64;
use crate::target::x64::abi::number;
use crate::target::x64::encode::{Decoration, Fields, Rm, encode_decorated};
use crate::target::x64::inst::{Addressing, Others};
use crate::target::x64::table::Form;
use crate::target::x64::table::Opcode::{self, *};

pub(super) const BROADCAST: Decoration = Decoration { mask: 0, zeroes: false, broadcast: true };
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

impl Emitter<'_, X64> {
    /// No line that can be decorated touches the flags or a general register.
    pub(super) fn put_decorated(&mut self, fields: Fields, decoration: Decoration) {
        encode_decorated(self.buffer, self.target.features, fields, decoration);
    }

    /// Legacy SSE code, such as the host's, is slow while any register's upper bits are in use.
    pub(super) fn leave_wide(&mut self) -> &mut Self {
        if self.follows_wide_code() {
            self.buffer.bytes.extend(VZEROUPPER);
        }
        self
    }

    /// The first `bytes` of a constant, if it only repeats them.
    #[inline]
    pub(super) fn repeated_part(&self, rm: Rm, bytes: u8) -> Option<Rm> {
        let (Rm::Symbol(Symbol::Constant(span)), 1..) = (rm, bytes) else { return None };
        let (all, part) = (span.of(&self.code.data), Span { start: span.start, end: span.start + u32::from(bytes) });
        (all[part.len()..] == all[..all.len() - part.len()]).then_some(Rm::Symbol(Symbol::Constant(part)))
    }

    pub(super) fn emit_wide_constant(&mut self, size: u8, reg: u8, constant: Rm) {
        let mut broadcasts = [(Broadcastss, 4), (Pbroadcastq, 8), (Broadcast128, 16)].into_iter();
        let shorter = broadcasts.find_map(|(opcode, bytes)| Some((opcode, self.repeated_part(constant, bytes)?)));
        let (opcode, rm) = shorter.unwrap_or((Movups, constant));
        self.put(opcode, size, reg, rm);
    }

    pub(super) fn emit_ones(&mut self, size: u8, reg: u8) {
        let opcode = if size == 64 || reg >= 16 { Ternlog } else { Pcmpeqd };
        self.put_fields(Fields { opcode, size, reg, vvvv: reg, rm: Rm::Reg(reg), imm: 0xff });
    }

    pub(super) fn emit_broadcast(
        &mut self,
        opcode: Opcode,
        size: u8,
        imm: i32,
        address: Addressing,
        operands: &[Operand],
    ) {
        let rm_from = match opcode.row().form {
            Form::Unary => 1,
            Form::Binary => 2,
            _ => 3,
        };
        let [reg, vvvv] = [0, rm_from - 1].map(|position| number(operands[position].reg));
        let rm = self.rm(Some(address), &operands[rm_from..]);
        let mut fields = Fields { opcode, size, reg, vvvv, rm, imm };
        if opcode.row().form == Form::Ternary && operands[0].role == Role::Def {
            fields = self.prepare_multiply_add(fields, number(operands[1].reg));
        }
        self.put_decorated(fields, BROADCAST);
    }

    pub(super) fn emit_masked(&mut self, opcode: Opcode, size: u8, others: Others, operands: &[Operand]) {
        let [result, .., first, second, mask] = *operands else { unreachable!("a masked line has four operands") };
        let [reg, vvvv, mask] = [result, first, mask].map(|operand| number(operand.reg));
        let fields = Fields { opcode, size, reg, vvvv, rm: self.rm(None, &[second]), imm: 0 };
        self.put_decorated(fields, Decoration { mask, zeroes: others == Others::Zero, broadcast: false });
    }
}
