//! Emits one instruction from its bits and the fields of its operands.

use smallvec::SmallVec;

use super::Selector;
use crate::ir::{Lane, Op};
use crate::machine::code::{Kind, Operand, Role, VReg};
use crate::machine::registers::Class;
use crate::target::aarch64::abi::{GENERAL, VECTOR, ZERO};
use crate::target::aarch64::encode::{logic_immediate, size, sum_immediate};
use crate::target::aarch64::inst::{Fields, IMPLIED, Inst};
use crate::target::aarch64::table::*;
use crate::target::arm::Input;

/// Where a source's register goes, and whether the zero register can stand there.
#[derive(Clone, Copy)]
pub(super) struct Field(u8, bool);

pub(super) const N: Field = Field(5, true);
pub(super) const M: Field = Field(16, true);
pub(super) const A: Field = Field(10, true);
const N_OR_SP: Field = Field(5, false);

/// A register that is read, and its field. An `i32` must be read as a W register, since its upper half may be junk.
pub(super) type Source = (Input, Field);

impl Field {
    pub fn of(self, input: impl Into<Input>) -> Source {
        (input.into(), self)
    }
}

/// The last operand of a sum or of logic: an immediate, or a register that may be shifted or extended.
#[derive(Clone, Copy)]
pub(super) struct Second {
    /// To be flipped in the instruction.
    pub bits: u32,
    pub register: Option<Input>,
}

impl Second {
    pub fn plain(input: impl Into<Input>) -> Second {
        Second { bits: 0, register: Some(input.into()) }
    }

    pub fn shifted(input: impl Into<Input>, kind: u32, count: u32) -> Second {
        Second { bits: kind | count << 10, register: Some(input.into()) }
    }

    pub fn number(value: u64) -> Option<Second> {
        sum_immediate(value).map(|bits| Second { bits, register: None })
    }

    pub fn small(value: u8) -> Second {
        Second::number(value.into()).expect("a byte fits")
    }

    pub fn pattern(value: u64, lane: Lane) -> Option<Second> {
        logic_immediate(value, lane).map(|bits| Second { bits, register: None })
    }

    /// Whether this saves an instruction.
    pub fn is_folded(self) -> bool {
        self.bits != 0
    }

    fn after(self, first: Input) -> SmallVec<[Source; 2]> {
        let field = if self.register.is_none() || self.bits & EXTENDED != 0 { N_OR_SP } else { N };
        [(first, field)].into_iter().chain(self.register.map(|register| (register, M))).collect()
    }
}

type Operands = SmallVec<[Operand; 5]>;

impl Selector<'_> {
    /// A register for an instruction that reads an `i32` as a W register, which may be the `i64` that it was cut from.
    pub(super) fn low_bits(&mut self, input: impl Into<Input>) -> VReg {
        match input.into() {
            Input::Value(value) if let Some(wrap) = self.local(value).filter(|inst| inst.op == Op::Wrap) => {
                self.get(wrap.args[0])
            }
            input => self.register(input),
        }
    }

    pub(super) fn is_zero_integer(&self, input: Input) -> bool {
        matches!(input, Input::Value(value) if self.func.constant(value) == Some(0) && self.func.ty(value).is_int())
    }

    /// Adds the sources to the operands, after a result and the use that it may be tied to.
    fn with_sources(&mut self, mut bits: u32, operands: &mut Operands, sources: &[Source]) -> (u32, Fields) {
        let mut fields = [0, IMPLIED, IMPLIED, IMPLIED, IMPLIED];
        for &(input, Field(first, takes_zero)) in sources {
            if takes_zero && self.is_zero_integer(input) {
                bits |= ZERO << first;
            } else {
                fields[operands.len()] = first;
                operands.push(Operand::read(self.low_bits(input)));
            }
        }
        (bits, fields)
    }

    fn word(&mut self, bits: u32, mut operands: Operands, sources: &[Source]) -> VReg {
        let (bits, fields) = self.with_sources(bits, &mut operands, sources);
        self.emit(Inst::Word { bits, fields }, Kind::Plain, &operands);
        operands[0].vreg
    }

    /// Emits an instruction that writes a new register.
    pub(super) fn make(&mut self, bits: u32, class: Class, sources: &[Source]) -> VReg {
        let result = self.new_vreg(class);
        self.write(bits, result, sources)
    }

    pub(super) fn write(&mut self, bits: u32, result: VReg, sources: &[Source]) -> VReg {
        self.word(bits, Operands::from_slice(&[Operand::write(result)]), sources)
    }

    /// Emits an instruction that changes `old`.
    pub(super) fn change(&mut self, bits: u32, class: Class, old: impl Into<Input>, sources: &[Source]) -> VReg {
        let tied = [Operand::new(Role::TiedDef, self.new_vreg(class)), Operand::read(self.register(old))];
        self.word(bits, Operands::from_slice(&tied), sources)
    }

    /// Emits an instruction that sets the flags, and perhaps `result`. Unless it `is_test`, it is never left out.
    pub(super) fn set_flags(&mut self, bits: u32, is_test: bool, result: Option<VReg>, sources: &[Source]) {
        let mut operands = result.map(Operand::write).into_iter().collect();
        let (bits, fields) = self.with_sources(bits, &mut operands, sources);
        self.emit(Inst::Flags { bits, fields, is_test }, Kind::Plain, &operands);
    }

    /// A sum or logic.
    pub(super) fn compute(&mut self, bits: u32, first: impl Into<Input>, second: Second) -> VReg {
        self.make(bits ^ second.bits, GENERAL, &second.after(first.into()))
    }

    /// The same, with zero as the first source: a copy, a negation or a complement.
    pub(super) fn compute_from(&mut self, bits: u32, second: Second) -> VReg {
        self.make(bits ^ second.bits | ZERO << 5, GENERAL, &[M.of(second.register.expect("it is no immediate"))])
    }

    /// The same, for its flags and perhaps its `result`.
    pub(super) fn compute_flags(&mut self, bits: u32, result: Option<VReg>, first: impl Into<Input>, second: Second) {
        let bits = bits ^ second.bits | if result.is_none() { ZERO } else { 0 };
        self.set_flags(bits, result.is_none(), result, &second.after(first.into()));
    }

    pub(super) fn compare(&mut self, bits: u32, first: impl Into<Input>, second: Second) {
        self.compute_flags(bits, None, first, second);
    }

    pub(super) fn unary(&mut self, bits: u32, a: impl Into<Input>) -> VReg {
        self.make(bits, VECTOR, &[N.of(a)])
    }

    pub(super) fn binary(&mut self, bits: u32, a: impl Into<Input>, b: impl Into<Input>) -> VReg {
        self.make(bits, VECTOR, &[N.of(a), M.of(b)])
    }

    pub(super) fn lanewise(&mut self, bits: u32, lane: Lane, a: impl Into<Input>, b: impl Into<Input>) -> VReg {
        self.binary(bits | size(lane), a, b)
    }
}
