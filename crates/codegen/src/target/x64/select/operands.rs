//! Emits lines of the table with the operands that their forms ask for. This is the one place that folds a load into
//! another instruction.

use super::Selector;
use super::address::Address;
use crate::ir::{Lane, Op, Shape, Value};
use crate::machine::code::{Kind, Operand, Role, VReg};
use crate::machine::registers::Class;
use crate::target::x64::abi::{GENERAL, PREDICATE, XMM0, vector_class};
use crate::target::x64::features::Feature;
use crate::target::x64::inst::Inst;
use crate::target::x64::table::{Files, Form, Opcode, Row};

/// A source of an instruction.
#[derive(Clone, Copy)]
pub(super) enum Input {
    /// Read exactly once by the rule, so it may be a folded load.
    Value(Value),
    Reg(VReg),
    Memory(Address),
}

impl From<Value> for Input {
    fn from(value: Value) -> Input {
        Input::Value(value)
    }
}

impl From<VReg> for Input {
    fn from(vreg: VReg) -> Input {
        Input::Reg(vreg)
    }
}

impl From<Address> for Input {
    fn from(address: Address) -> Input {
        Input::Memory(address)
    }
}

fn result_class(row: &Row, size: u8) -> Class {
    match (row.files, row.form) {
        (Files::Gg | Files::Gx | Files::Gk, _) | (Files::Xg, Form::Out) => GENERAL,
        (Files::Kx | Files::Kk | Files::Kg, _) => PREDICATE,
        _ => vector_class(size),
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn has(&self, feature: Feature) -> bool {
        self.target.features & feature.bit() != 0
    }

    /// A value with the same low 32 bits as `value`.
    #[inline]
    pub(super) fn low_half(&self, value: Value) -> Value {
        let inst = self.func.inst(value);
        if inst.op == Op::Wrap && self.local(value).is_some() { inst.args[0] } else { value }
    }

    /// `value` as an immediate of an instruction of `size` bytes, if it is a constant that fits.
    #[inline]
    pub(super) fn immediate(&self, value: Value, size: u8) -> Option<i32> {
        let bits = self.func.constant(value)?;
        if size < 8 { Some(bits as i32) } else { i32::try_from(bits as i64).ok() }
    }

    /// A vector constant with `bits` in every lane; for a scalar shape, one of 128 bits.
    pub(super) fn splat_constant(&mut self, shape: Shape, bits: u64) -> VReg {
        let lane = shape.lane.bytes();
        self.byte_constant(shape.bytes() as u8, |position| bits.to_le_bytes()[position % lane])
    }

    /// A vector constant whose every 128-bit part has the bytes that `byte` gives.
    pub(super) fn byte_constant(&mut self, size: u8, byte: impl Fn(usize) -> u8) -> VReg {
        self.whole_constant(size, |position| byte(position % 16))
    }

    pub(super) fn whole_constant(&mut self, size: u8, byte: impl Fn(usize) -> u8) -> VReg {
        let width = crate::ir::Width::ALL[size.max(16).ilog2() as usize - 4];
        let mut bytes = [0; 64];
        bytes[..width.bytes()].iter_mut().enumerate().for_each(|(position, place)| *place = byte(position));
        self.data_constant(Shape::vector(Lane::I8, width).ty(), &bytes[..width.bytes()])
    }

    pub(super) fn zero(&mut self, size: u8) -> VReg {
        self.byte_constant(size, |_| 0)
    }

    pub(super) fn ones(&mut self, size: u8) -> VReg {
        self.byte_constant(size, |_| 0xff)
    }

    pub(super) fn is_zero(&self, value: Value) -> bool {
        self.func.vector_constant(value).is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0))
    }

    /// The load that `opcode` could make in place of reading `value`. It reads the same bytes as that load would, and
    /// needs no alignment.
    #[inline]
    fn foldable_load(&self, value: Value, row: &Row, size: u8) -> Option<(Value, usize)> {
        let mut bytes = usize::from(row.memory_bytes(size));
        let load = match self.local(value)? {
            inst if inst.op == Op::Load => value,
            inst if inst.op == Op::Splat
                && inst.shape.lane.bytes() == row.broadcast_bytes(self.target.features).into() =>
            {
                bytes = inst.shape.lane.bytes();
                inst.args[0]
            }
            // A vector whose low lane is loaded, for an instruction that reads only that lane.
            inst if inst.op == Op::Insert && inst.imm == 0 && inst.shape.lane.bytes() == bytes => inst.args[1],
            _ => return None,
        };
        (self.has(row.feature) && !row.needs_alignment(self.target.features) && self.can_fold_load(load, bytes))
            .then_some((load, bytes))
    }

    pub(super) fn can_fold(&self, value: Value, opcode: Opcode, size: u8) -> bool {
        self.foldable_load(value, opcode.row(), size).is_some()
    }

    #[inline]
    pub(super) fn in_register(&mut self, input: impl Into<Input>) -> VReg {
        match input.into() {
            Input::Value(value) => self.get(value),
            Input::Reg(vreg) => vreg,
            Input::Memory(_) => unreachable!("rules give addresses only for the last source"),
        }
    }

    /// The register for a source of a line of this size, which may hold more bits than the line reads.
    #[inline]
    fn source(&mut self, row: &Row, size: u8, input: Input) -> VReg {
        match input {
            Input::Value(value) if size <= 4 && row.files == Files::Gg => self.get(self.low_half(value)),
            other => self.in_register(other),
        }
    }

    /// Emits a line whose operands are `leading` and then `last`.
    #[inline]
    pub(super) fn line(&mut self, opcode: Opcode, size: u8, imm: i32, leading: &[Operand], last: Input) {
        let row = opcode.row();
        let (mut last, mut broadcasts) = (last, false);
        if let Input::Value(value) = last
            && let Some((load, bytes)) = self.foldable_load(value, row, size)
            && let Some(load) = self.fold_load(load, bytes)
        {
            last = Input::Memory(self.address(&load));
            broadcasts = bytes != row.memory_bytes(size).into();
        }
        let mut operands = [Operand::read(VReg::NONE); 5];
        operands[..leading.len()].copy_from_slice(leading);
        let mut count = leading.len();
        let (address, kind) = if let Input::Memory(address) = last {
            for vreg in [address.base, address.index].into_iter().filter(|&vreg| vreg != VReg::NONE) {
                operands[count].vreg = vreg;
                count += 1;
            }
            (Some(address.addressing()), Kind::Plain)
        } else {
            // The memory form of a scalar move or of `insertps` does something else than the register form.
            let memory_bytes = if opcode == Opcode::Insertps { 0 } else { row.memory_bytes(size) };
            operands[count] = Operand::read(self.source(row, size, last)).or_memory(memory_bytes);
            count += 1;
            (None, if row.encoding.commutes { Kind::Commutes } else { Kind::Plain })
        };
        let inst = match address {
            Some(address) if broadcasts => Inst::Broadcast { opcode, size, imm, address },
            _ => Inst::Line { opcode, size, imm, address },
        };
        self.emit(inst, kind, &operands[..count]);
    }

    /// The result of a line that overwrites its first source unless it is encoded with VEX.
    #[inline]
    pub(super) fn result(&mut self, row: &Row, size: u8) -> Operand {
        let role = if row.uses_vex(self.target.features) { Role::Def } else { Role::TiedDef };
        Operand::new(role, self.new_vreg(result_class(row, size)))
    }

    pub(super) fn unary(&mut self, opcode: Opcode, size: u8, a: impl Into<Input>) -> VReg {
        self.unary_imm(opcode, size, a, 0)
    }

    pub(super) fn unary_imm(&mut self, opcode: Opcode, size: u8, a: impl Into<Input>, imm: i32) -> VReg {
        if self.lacks(opcode) {
            return self.unary_stand_in(opcode, size, a.into(), imm);
        }
        let result = self.new_vreg(result_class(opcode.row(), size));
        self.line(opcode, size, imm, &[Operand::write(result)], a.into());
        result
    }

    pub(super) fn binary(&mut self, opcode: Opcode, size: u8, a: impl Into<Input>, b: impl Into<Input>) -> VReg {
        self.binary_line(opcode, size, a.into(), b.into(), 0)
    }

    pub(super) fn binary_imm(
        &mut self,
        opcode: Opcode,
        size: u8,
        a: impl Into<Input>,
        b: impl Into<Input>,
        imm: i32,
    ) -> VReg {
        self.binary_line(opcode, size, a.into(), b.into(), imm)
    }

    fn binary_line(&mut self, opcode: Opcode, size: u8, mut a: Input, mut b: Input, mut imm: i32) -> VReg {
        let row = opcode.row();
        if self.lacks(opcode) {
            return self.binary_stand_in(opcode, a, b, imm);
        } else if size == 64
            && let Some(lanes) = self.compare_through_predicate(opcode, a, b, imm)
        {
            return lanes;
        }
        let folds = |input| matches!(input, Input::Value(value) if self.can_fold(value, opcode, size));
        if row.encoding.commutes && folds(a) && !folds(b) {
            (a, b) = (b, a);
            imm ^= i32::from(row.encoding.takes_condition);
        }
        let (result, a) = (self.result(row, size), self.source(row, size, a));
        self.line(opcode, size, imm, &[result, Operand::read(a)], b);
        result.vreg
    }

    /// Emits a line of the form [`Form::Modify`] on a register.
    pub(super) fn modify(&mut self, opcode: Opcode, size: u8, a: impl Into<Input>, imm: i32) -> VReg {
        let row = opcode.row();
        let (result, a) = (self.result(row, size), self.source(row, size, a.into()));
        self.emit(Inst::Line { opcode, size, imm, address: None }, Kind::Plain, &[result, Operand::read(a)]);
        result.vreg
    }

    /// Emits a line of the form [`Form::Out`] to a register.
    pub(super) fn move_out(&mut self, opcode: Opcode, a: impl Into<Input>, imm: i32) -> VReg {
        if self.lacks(opcode) {
            return self.extract_stand_in(opcode, a.into(), imm);
        }
        let (result, a) = (self.new_vreg(GENERAL), self.in_register(a));
        let inst = Inst::Line { opcode, size: 16, imm, address: None };
        self.emit(inst, Kind::Plain, &[Operand::write(result), Operand::read(a)]);
        result
    }

    /// Emits a line of the form [`Form::Compare`], or of the form [`Form::Out`] to memory.
    pub(super) fn with_register(
        &mut self,
        opcode: Opcode,
        size: u8,
        a: impl Into<Input>,
        b: impl Into<Input>,
        imm: i32,
    ) {
        if self.lacks(opcode) {
            return self.no_result_stand_in(opcode, a.into(), b.into(), imm);
        }
        let a = self.source(opcode.row(), size, a.into());
        self.line(opcode, size, imm, &[Operand::read(a)], b.into());
    }

    pub(super) fn ternary(&mut self, opcode: Opcode, size: u8, tied: Value, a: Value, b: Value) -> VReg {
        self.ternary_imm(opcode, size, [tied, a, b].map(Input::Value), 0)
    }

    /// The first source is the one that is overwritten.
    pub(super) fn ternary_imm(&mut self, opcode: Opcode, size: u8, [tied, a, b]: [Input; 3], imm: i32) -> VReg {
        let result = Operand::new(Role::TiedDef, self.new_vreg(vector_class(size)));
        let leading = [result, Operand::read(self.in_register(tied)), Operand::read(self.in_register(a))];
        self.line(opcode, size, imm, &leading, b);
        result.vreg
    }

    /// Each lane of `if_set` where the top bit of the mask's lane is set, else of `if_clear`. For 16-bit lanes, both
    /// bytes of the mask must agree.
    pub(super) fn blend(
        &mut self,
        shape: Shape,
        mask: VReg,
        if_set: impl Into<Input>,
        if_clear: impl Into<Input>,
    ) -> VReg {
        use Opcode::*;
        if shape.bytes() == 64 {
            return self.blend_by_signs(shape, mask, if_set.into(), if_clear.into());
        } else if self.lacks(Pblendvb) {
            let mask = self.spread_signs(shape.lane, mask);
            return self.mix(mask, if_set, if_clear);
        }
        let (legacy, vex) = match shape.lane.bytes() {
            4 => (Blendvps, Vblendvps),
            8 => (Blendvpd, Vblendvpd),
            _ => (Pblendvb, Vpblendvb),
        };
        let (opcode, mask) = if self.has(Feature::Avx) {
            (vex, Operand::read(mask))
        } else {
            (legacy, Operand::read(mask).in_register(XMM0))
        };
        let size = super::size_of(shape);
        let (result, if_clear) = (self.result(opcode.row(), size), self.in_register(if_clear));
        self.line(opcode, size, 0, &[result, Operand::read(if_clear), mask], if_set.into());
        result.vreg
    }
}
