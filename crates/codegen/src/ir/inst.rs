//! One instruction, and the small things that its immediate can hold.

use super::op::{Effect, Op};
use super::types::Shape;

entity! {
    /// An instruction, and the value that it defines.
    pub struct Value;
}

/// An enum whose variants have a name in the text form.
macro_rules! named {
    ($(#[$doc:meta])* pub enum $ty:ident { $($(#[$variant_doc:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $ty { $(#[doc = concat!("`", $name, "`.")] $(#[$variant_doc])* $variant),* }

        impl $ty {
            /// Every case, in order.
            pub const ALL: &[$ty] = &[$($ty::$variant),*];

            /// As the text form writes it.
            pub const fn name(self) -> &'static str {
                match self { $($ty::$variant => $name),* }
            }
        }
    };
}

named! {
    /// A test of two integers. `S` is signed and `U` unsigned.
    pub enum IntCond { Eq "eq", Ne "ne", SLt "slt", SGe "sge", SGt "sgt", SLe "sle", ULt "ult", UGe "uge", UGt "ugt", ULe "ule", }
}

impl IntCond {
    /// The condition that holds when this one does not.
    pub const fn inverse(self) -> IntCond {
        IntCond::ALL[self as usize ^ 1]
    }

    /// The same test with its operands exchanged.
    pub const fn swapped(self) -> IntCond {
        use IntCond::*;
        [Eq, Ne, SGt, SLe, SLt, SGe, UGt, ULe, ULt, UGe][self as usize]
    }

    /// The same test of signed numbers.
    pub(crate) const fn signed(self) -> IntCond {
        if self.is_unsigned() { IntCond::ALL[self as usize - 4] } else { self }
    }

    /// Whether it orders unsigned numbers.
    pub const fn is_unsigned(self) -> bool {
        self as u8 >= IntCond::ULt as u8
    }
}

named! {
    /// Only `ne` holds when an operand is a NaN.
    pub enum FloatCond { Eq "eq", Ne "ne", Lt "lt", Le "le", Gt "gt", Ge "ge", }
}

named! {
    /// Why a program stopped.
    #[non_exhaustive]
    pub enum TrapCode {
        Unreachable "unreachable",
        MemoryOutOfBounds "memory_out_of_bounds",
        TableOutOfBounds "table_out_of_bounds",
        /// An indirect call's index is past the end of its table.
        UndefinedElement "undefined_element",
        /// An indirect call's table entry is null.
        UninitializedElement "uninitialized_element",
        BadSignature "bad_signature",
        DivisionByZero "division_by_zero",
        IntegerOverflow "integer_overflow",
        InvalidConversion "invalid_conversion",
        UnalignedAtomic "unaligned_atomic",
        WaitOnUnsharedMemory "wait_on_unshared_memory",
        StackOverflow "stack_overflow",
        NullException "null_exception",
        NullFunction "null_function",
        NullReference "null_reference",
        OutOfFuel "out_of_fuel",
        ArrayOutOfBounds "array_out_of_bounds",
        CastFailure "cast_failure",
    }
}

named! {
    /// The alias class of an access. `heap` and `memory` may overlap each other; no other two regions do.
    pub enum Region {
        /// The linear memory whose base is pinned. The address is an unsigned index, to which the offset is added
        /// without wrapping. Traps when out of bounds.
        Heap "heap",
        /// Any linear memory, through a pointer. Traps when out of bounds.
        Memory "memory",
        Global "global",
        Table "table",
        /// Runtime state that calls may change, such as a memory's size.
        State "state",
        /// Never changes while the function runs. The pointer may be valid only after an earlier check.
        Constant "constant",
        /// As `heap`, but a guard has shown that it is in bounds. Only the vectoriser makes these, where that saves a check.
        InBounds "in_bounds",
    }
}

impl Region {
    /// Whether an access may be out of bounds.
    pub const fn can_trap(self) -> bool {
        matches!(self, Region::Heap | Region::Memory | Region::InBounds)
    }

    /// Whether an address is an index into the heap, and not a pointer.
    pub const fn is_indexed(self) -> bool {
        matches!(self, Region::Heap | Region::InBounds)
    }
}

/// Where a load or store goes. Its width is the instruction's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// What kind of memory it is.
    pub region: Region,
    /// Added to the address.
    pub offset: u32,
}

impl Access {
    /// An access at `offset` from its address.
    pub const fn new(region: Region, offset: u32) -> Access {
        Access { region, offset }
    }

    /// This access as an instruction's immediate.
    pub const fn pack(self) -> u64 {
        (self.region as u64) << 32 | self.offset as u64
    }
}

/// An operation with its shape, fixed operands and immediate. Unused operands are [`Value::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The lanes that it works on.
    pub shape: Shape,
    /// The operands, then [`Value::NONE`].
    pub args: [Value; 3],
    /// What [`OpInfo::imm`](super::OpInfo::imm) says. Enums are held as their discriminant.
    pub imm: u64,
}

impl Inst {
    /// An instruction with at most three operands.
    #[inline]
    pub fn new(op: Op, shape: Shape, operands: &[Value], imm: u64) -> Inst {
        assert!(operands.len() <= 3, "an instruction has at most three operands");
        let arg = |position: usize| operands.get(position).copied().unwrap_or(Value::NONE);
        Inst { op, shape, args: [arg(0), arg(1), arg(2)], imm }
    }

    /// A conversion of `value` from the shape `from` to the shape `to`.
    pub fn conversion(op: Op, to: Shape, from: Shape, value: Value) -> Inst {
        Inst::new(op, to, &[value], from.pack())
    }

    /// The fixed operands. Calls, returns and edges have lists of their own in the function.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        &self.args[..self.op.info().operands.len()]
    }

    /// The immediate of an integer comparison.
    pub fn int_cond(&self) -> IntCond {
        IntCond::ALL[self.imm as usize]
    }

    /// The immediate of a float comparison.
    pub fn float_cond(&self) -> FloatCond {
        FloatCond::ALL[self.imm as usize]
    }

    /// The immediate of a trap.
    pub fn trap_code(&self) -> TrapCode {
        TrapCode::ALL[self.imm as usize]
    }

    /// The shape of a conversion's operand.
    pub fn source(&self) -> Shape {
        Shape::unpack(self.imm)
    }

    /// The immediate of a load or a store.
    pub fn access(&self) -> Access {
        Access { region: Region::ALL[(self.imm >> 32) as usize], offset: self.imm as u32 }
    }

    /// Whether it is a constant of any type.
    pub fn is_constant(&self) -> bool {
        matches!(self.op, Op::Const | Op::BoolConst | Op::VectorConst)
    }

    /// Whether it is a call that returns here.
    #[inline]
    pub fn is_call(&self) -> bool {
        matches!(self.op, Op::Call | Op::CallRef | Op::CallNative)
    }

    /// Whether the instruction must run even if nothing uses its value.
    #[inline]
    pub fn has_effect(&self) -> bool {
        match self.op.info().effect {
            Effect::Unplaced | Effect::Pure | Effect::Commutes => false,
            Effect::Reads => self.access().region.can_trap(),
            Effect::Ordered | Effect::Terminator => true,
        }
    }
}
