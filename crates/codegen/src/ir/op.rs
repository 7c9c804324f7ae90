//! The instruction table. The builder, verifier, printer and parser all follow from it.
//!
//! An operation is written once for every shape: `add.i32`, `add.i16x8` and `add.i16x16` are one row. Operations
//! that move data between lanes (narrowing, pairs, swizzles) work within each 128-bit part of a wider vector.

use super::types::{Lane, Shape, Type, Width};

/// The type of an operand or result, given the instruction's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// No value.
    Void,
    /// A value of the instruction's shape.
    Val,
    /// What a comparison of that shape gives: a bool or a mask.
    Test,
    /// A vector of half that shape's width.
    Half,
    /// One lane of that shape.
    Elem,
    /// A shift count: `i32` for a vector, the scalar's own type otherwise. It is taken modulo the lane's bits.
    Count,
    /// A value of the source shape that the immediate names.
    Source,
    /// An integer with a bit for each lane: `i32`, or `i64` for 64 lanes.
    LaneBits,
    /// A bool, whatever the shape.
    Bool,
    /// An `i32`, whatever the shape.
    I32,
    /// An index for the heap, a pointer for any other region.
    Address,
    /// An integer of the target's pointer size.
    Pointer,
    /// Given when the value is created.
    Declared,
}

impl Role {
    /// The type that this role stands for, unless it depends on more than the shape.
    pub fn ty(self, shape: Shape) -> Option<Type> {
        Some(match self {
            Role::Void => Type::Void,
            Role::Val => shape.ty(),
            Role::Test => shape.test_ty(),
            Role::Half => Type::Vector(if shape.bytes() > 32 { Width::V256 } else { Width::V128 }),
            Role::Elem => shape.lane.ty(),
            Role::Count if !shape.is_vector() => shape.ty(),
            Role::LaneBits if shape.lanes() > 32 => Type::I64,
            Role::Count | Role::LaneBits | Role::I32 => Type::I32,
            Role::Bool => Type::Bool,
            Role::Source | Role::Address | Role::Pointer | Role::Declared => return None,
        })
    }
}

/// What an instruction's immediate holds. [`Inst`](super::Inst) and [`Function`](super::Function) decode it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Imm {
    /// Nothing.
    None,
    /// The bits of a scalar, zero-extended.
    Bits,
    /// As many bytes as the shape has, in the function's pool.
    Bytes,
    /// The number of a lane.
    Index,
    /// The number of a cell of the frame.
    Cell,
    /// An [`IntCond`](super::IntCond).
    IntCond,
    /// A [`FloatCond`](super::FloatCond).
    FloatCond,
    /// The operand's shape.
    Source,
    /// An [`Access`](super::Access).
    Access,
    /// A [`TrapCode`](super::TrapCode).
    Trap,
    /// A callee, arguments and results.
    Call,
    /// A list of values.
    Values,
    /// The cases of a `switch`.
    Cases,
}

/// Where an instruction may stand, and whether it may be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Stands in no block: a constant, a block's parameter or a call's result.
    Unplaced,
    /// Only computes its result.
    Pure,
    /// Pure, and its first two operands may be swapped.
    Commutes,
    /// Reads memory, and may trap if its region says so.
    Reads,
    /// Writes memory or may trap: it is never dropped and keeps its order.
    Ordered,
    /// Ends a block.
    Terminator,
}

/// A set of shapes: some scalars, and vectors of some lanes at every width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shapes(u16);

impl Shapes {
    /// Whether `shape` is one of them.
    pub const fn contains(self, shape: Shape) -> bool {
        self.0 >> (shape.lane as u16 + if shape.is_vector() { 8 } else { 0 }) & 1 != 0
            && (self.0 & WIDE == 0 || shape.bytes() > 16)
    }

    /// Whether the operation has no shape. Its instructions hold `i32` there.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

const fn scalars(lane: Lane) -> u16 {
    1 << lane as u16
}

const NONE: u16 = 0;
/// Leaves out vectors of 128 bits.
const WIDE: u16 = 1 << 15;
const NARROW: u16 = scalars(Lane::I8) | scalars(Lane::I16);
const INT: u16 = scalars(Lane::I32) | scalars(Lane::I64);
const FLOAT: u16 = scalars(Lane::F32) | scalars(Lane::F64);
const BOOL: u16 = scalars(Lane::I32);
const V8: u16 = scalars(Lane::I8) << 8;
const V16: u16 = scalars(Lane::I16) << 8;
const V32: u16 = scalars(Lane::I32) << 8;
const V64: u16 = scalars(Lane::I64) << 8;
const VINT: u16 = V8 | V16 | V32 | V64;
const VF32: u16 = scalars(Lane::F32) << 8;
const VFLOAT: u16 = FLOAT << 8;
const VECTOR: u16 = VINT | VFLOAT;
const INTS: u16 = INT | VINT;
const FLOATS: u16 = FLOAT | VFLOAT;

/// One row of the instruction table.
#[derive(Debug)]
pub struct OpInfo {
    /// In the text form.
    pub name: &'static str,
    /// The type of each fixed operand.
    pub operands: &'static [Role],
    /// The type of the result.
    pub result: Role,
    /// What the immediate holds.
    pub imm: Imm,
    /// The shapes that it may have.
    pub shapes: Shapes,
    /// What it does besides giving a result.
    pub effect: Effect,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal ($($operand:ident),*) -> $result:ident, $imm:ident, $shapes:expr, $effect:ident;)*) => {
        /// An operation of the IR.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $(#[doc = concat!("`", $name, stringify!(($($operand),*) -> $result), "`.")] $(#[$doc])* $op),* }

        impl Op {
            /// Every operation.
            pub const ALL: &[Op] = &[$(Op::$op),*];
        }

        static TABLE: [OpInfo; Op::ALL.len()] = [$(OpInfo {
            name: $name,
            operands: &[$(Role::$operand),*],
            result: Role::$result,
            imm: Imm::$imm,
            shapes: Shapes($shapes),
            effect: Effect::$effect,
        }),*];
    };
}

operations! {
    Param         "param"          ()                -> Declared, None,      NONE,             Unplaced;
    CallResult    "call_result"    ()                -> Declared, None,      NONE,             Unplaced;
    Const         "const"          ()                -> Val,      Bits,      INT | FLOAT,      Unplaced;
    BoolConst     "bool_const"     ()                -> Bool,     Bits,      NONE,             Unplaced;
    VectorConst   "vconst"         ()                -> Val,      Bytes,     V8,               Unplaced;
    /// The pinned context register.
    Context       "context"        ()                -> Pointer,  None,      NONE,             Unplaced;

    Add           "add"            (Val, Val)        -> Val,      None,      INTS,             Commutes;
    Sub           "sub"            (Val, Val)        -> Val,      None,      INTS,             Pure;
    Mul           "mul"            (Val, Val)        -> Val,      None,      INTS & !V8,       Commutes;
    /// The high half of the double-width product.
    SMulHigh      "smul_high"      (Val, Val)        -> Val,      None,      INT | V16,        Commutes;
    UMulHigh      "umul_high"      (Val, Val)        -> Val,      None,      INT | V16,        Commutes;
    /// Traps on a zero divisor, and on the least value divided by -1.
    SDiv          "sdiv"           (Val, Val)        -> Val,      None,      INT,              Ordered;
    /// Traps on a zero divisor, as do both remainders.
    UDiv          "udiv"           (Val, Val)        -> Val,      None,      INT,              Ordered;
    SRem          "srem"           (Val, Val)        -> Val,      None,      INT,              Ordered;
    URem          "urem"           (Val, Val)        -> Val,      None,      INT,              Ordered;
    Neg           "neg"            (Val)             -> Val,      None,      INTS,             Pure;
    Abs           "abs"            (Val)             -> Val,      None,      VINT,             Pure;
    SMin          "smin"           (Val, Val)        -> Val,      None,      VINT & !V64,      Commutes;
    UMin          "umin"           (Val, Val)        -> Val,      None,      VINT & !V64,      Commutes;
    SMax          "smax"           (Val, Val)        -> Val,      None,      VINT & !V64,      Commutes;
    UMax          "umax"           (Val, Val)        -> Val,      None,      VINT & !V64,      Commutes;
    SAddSat       "sadd_sat"       (Val, Val)        -> Val,      None,      V8 | V16,         Commutes;
    UAddSat       "uadd_sat"       (Val, Val)        -> Val,      None,      V8 | V16,         Commutes;
    SSubSat       "ssub_sat"       (Val, Val)        -> Val,      None,      V8 | V16,         Pure;
    USubSat       "usub_sat"       (Val, Val)        -> Val,      None,      V8 | V16,         Pure;
    /// `(a + b + 1) / 2`, unsigned and without overflow.
    UAverage      "uaverage"       (Val, Val)        -> Val,      None,      V8 | V16,         Commutes;
    /// `(a * b + 0x4000) >> 15`, saturated.
    Q15Mul        "q15mul"         (Val, Val)        -> Val,      None,      V16,              Commutes;
    /// As `q15mul`, but the one product that overflows gives either the least or the greatest value.
    Q15MulRelaxed "q15mul_relaxed" (Val, Val)        -> Val,      None,      V16,              Commutes;
    /// Each lane is the sum of the two half-size lanes in its place, sign-extended.
    SAddPairs     "sadd_pairs"     (Val)             -> Val,      None,      V16 | V32,        Pure;
    UAddPairs     "uadd_pairs"     (Val)             -> Val,      None,      V16 | V32,        Pure;
    /// Each lane is the wrapping sum of the two signed products of the half-size lanes in its place.
    Dot           "dot"            (Val, Val)        -> Val,      None,      V32,              Commutes;
    /// As `dot`, but the sum saturates, and the second operand's bytes may be read as unsigned.
    DotRelaxed    "dot_relaxed"    (Val, Val)        -> Val,      None,      V16,              Pure;

    And           "and"            (Val, Val)        -> Val,      None,      INTS,             Commutes;
    Or            "or"             (Val, Val)        -> Val,      None,      INTS,             Commutes;
    Xor           "xor"            (Val, Val)        -> Val,      None,      INTS,             Commutes;
    /// `a & !b`.
    AndNot        "and_not"        (Val, Val)        -> Val,      None,      INTS,             Pure;
    Not           "not"            (Val)             -> Val,      None,      INTS,             Pure;
    /// The bits of the second operand where the first has ones, else those of the third.
    BitSelect     "bitselect"      (Val, Val, Val)   -> Val,      None,      VINT,             Pure;
    /// As `bitselect`, but the top bit of each lane may decide for all its bits.
    LaneSelectRelaxed "laneselect_relaxed" (Val, Val, Val) -> Val, None,     VINT,             Pure;
    Shl           "shl"            (Val, Count)      -> Val,      None,      INTS,             Pure;
    SShr          "sshr"           (Val, Count)      -> Val,      None,      INTS,             Pure;
    UShr          "ushr"           (Val, Count)      -> Val,      None,      INTS,             Pure;
    Rotl          "rotl"           (Val, Count)      -> Val,      None,      INT,              Pure;
    Rotr          "rotr"           (Val, Count)      -> Val,      None,      INT,              Pure;
    Clz           "clz"            (Val)             -> Val,      None,      INT,              Pure;
    Ctz           "ctz"            (Val)             -> Val,      None,      INT,              Pure;
    Popcnt        "popcnt"         (Val)             -> Val,      None,      INT | V8,         Pure;

    /// Float arithmetic follows WebAssembly: a NaN result is quiet, and otherwise of any sign and payload.
    FAdd          "fadd"           (Val, Val)        -> Val,      None,      FLOATS,           Commutes;
    FSub          "fsub"           (Val, Val)        -> Val,      None,      FLOATS,           Pure;
    FMul          "fmul"           (Val, Val)        -> Val,      None,      FLOATS,           Commutes;
    FDiv          "fdiv"           (Val, Val)        -> Val,      None,      FLOATS,           Pure;
    /// `a * b + c`, rounded once or twice as the target likes.
    FMulAdd       "fmul_add"       (Val, Val, Val)   -> Val,      None,      VFLOAT,           Commutes;
    /// `-(a * b) + c`, rounded once or twice as the target likes.
    FNegMulAdd    "fneg_mul_add"   (Val, Val, Val)   -> Val,      None,      VFLOAT,           Commutes;
    /// NaN if either operand is; -0 is less than +0.
    FMin          "fmin"           (Val, Val)        -> Val,      None,      FLOATS,           Commutes;
    FMax          "fmax"           (Val, Val)        -> Val,      None,      FLOATS,           Commutes;
    /// `b < a ? b : a`.
    FPseudoMin    "fpseudo_min"    (Val, Val)        -> Val,      None,      FLOATS,           Pure;
    /// `a < b ? b : a`.
    FPseudoMax    "fpseudo_max"    (Val, Val)        -> Val,      None,      FLOATS,           Pure;
    /// This, `fabs` and `fcopysign` change only the sign bit, also of a NaN.
    FNeg          "fneg"           (Val)             -> Val,      None,      FLOATS,           Pure;
    FAbs          "fabs"           (Val)             -> Val,      None,      FLOATS,           Pure;
    FCopySign     "fcopysign"      (Val, Val)        -> Val,      None,      FLOAT,            Pure;
    FSqrt         "fsqrt"          (Val)             -> Val,      None,      FLOATS,           Pure;
    FCeil         "fceil"          (Val)             -> Val,      None,      FLOATS,           Pure;
    FFloor        "ffloor"         (Val)             -> Val,      None,      FLOATS,           Pure;
    FTrunc        "ftrunc"         (Val)             -> Val,      None,      FLOATS,           Pure;
    FNearest      "fnearest"       (Val)             -> Val,      None,      FLOATS,           Pure;

    /// The same on half-precision floats, each in a 16-bit lane.
    HalfAdd       "half_add"       (Val, Val)        -> Val,      None,      V16,              Commutes;
    HalfSub       "half_sub"       (Val, Val)        -> Val,      None,      V16,              Pure;
    HalfMul       "half_mul"       (Val, Val)        -> Val,      None,      V16,              Commutes;
    HalfDiv       "half_div"       (Val, Val)        -> Val,      None,      V16,              Pure;
    HalfSqrt      "half_sqrt"      (Val)             -> Val,      None,      V16,              Pure;
    /// `a * b + c`, rounded once.
    HalfMulAdd    "half_mul_add"   (Val, Val, Val)   -> Val,      None,      V16,              Commutes;

    /// Unsigned orders are not defined for 64-bit vector lanes.
    ICmp          "icmp"           (Val, Val)        -> Test,     IntCond,   INTS,             Pure;
    FCmp          "fcmp"           (Val, Val)        -> Test,     FloatCond, FLOATS,           Pure;
    /// The whole second operand if the bool is true, else the third.
    Select        "select"         (Bool, Val, Val)  -> Val,      None,      INTS | FLOATS,    Pure;
    /// The second operand's lanes where the mask is true, else the third's.
    Blend         "blend"          (Test, Val, Val)  -> Val,      None,      VINT,             Pure;
    /// With the shape `i32`, the logic operations work on bools.
    MaskAnd       "mask_and"       (Test, Test)      -> Test,     None,      BOOL | VINT,      Commutes;
    MaskOr        "mask_or"        (Test, Test)      -> Test,     None,      BOOL | VINT,      Commutes;
    MaskXor       "mask_xor"       (Test, Test)      -> Test,     None,      BOOL | VINT,      Commutes;
    MaskNot       "mask_not"       (Test)            -> Test,     None,      BOOL | VINT,      Pure;
    /// All ones where true, else zero.
    MaskSExtend   "mask_sextend"   (Test)            -> Val,      None,      VINT,             Pure;
    /// One where true, else zero.
    MaskUExtend   "mask_uextend"   (Test)            -> Val,      None,      BOOL | VINT,      Pure;
    /// True where a lane's lowest bit is set.
    MaskTruncate  "mask_truncate"  (Val)             -> Test,     None,      VINT,             Pure;
    MaskAny       "mask_any"       (Test)            -> Bool,     None,      VINT,             Pure;
    MaskAll       "mask_all"       (Test)            -> Bool,     None,      VINT,             Pure;
    /// Bit `i` is lane `i`; the higher bits are zero.
    MaskToBits    "mask_to_bits"   (Test)            -> LaneBits, None,      VINT,             Pure;
    /// Lane `i` is bit `i`; the higher bits are ignored.
    MaskFromBits  "mask_from_bits" (LaneBits)        -> Test,     None,      VINT,             Pure;

    /// A conversion makes lane `i` of the result from lane `i` of the source. Lanes with no source are zero.
    /// [`Op::converts`] lists the pairs of shapes.
    SExtend       "sextend"        (Source)          -> Val,      Source,    INTS & !V8,       Pure;
    UExtend       "uextend"        (Source)          -> Val,      Source,    INTS & !V8,       Pure;
    /// Extends the upper half of the source's lanes.
    SExtendHigh   "sextend_high"   (Source)          -> Val,      Source,    VINT & !V8,       Pure;
    UExtendHigh   "uextend_high"   (Source)          -> Val,      Source,    VINT & !V8,       Pure;
    Wrap          "wrap"           (Source)          -> Val,      Source,    BOOL,             Pure;
    Bitcast       "bitcast"        (Source)          -> Val,      Source,    INT | FLOAT,      Pure;
    SToFloat      "stof"           (Source)          -> Val,      Source,    FLOATS,           Pure;
    UToFloat      "utof"           (Source)          -> Val,      Source,    FLOATS,           Pure;
    /// Truncates. Traps on a NaN, and on a value out of range.
    FloatToS      "ftos"           (Source)          -> Val,      Source,    INT,              Ordered;
    FloatToU      "ftou"           (Source)          -> Val,      Source,    INT,              Ordered;
    /// Truncates and saturates. A NaN gives zero.
    FloatToSSat   "ftos_sat"       (Source)          -> Val,      Source,    INT | V32,        Pure;
    FloatToUSat   "ftou_sat"       (Source)          -> Val,      Source,    INT | V32,        Pure;
    /// As `ftos_sat`, but a NaN or a value out of range may also give the least value.
    FloatToSRelaxed "ftos_relaxed" (Source)          -> Val,      Source,    V32,              Pure;
    /// From one float size to the other.
    FConvert      "fconvert"       (Source)          -> Val,      Source,    FLOATS,           Pure;
    /// Between half and single precision. The vector of halves is half as wide, or else both have 128 bits.
    HalfToFloat   "half_to_float"  (Source)          -> Val,      Source,    VF32,             Pure;
    FloatToHalf   "float_to_half"  (Source)          -> Val,      Source,    V16,              Pure;
    /// The signed double-size lanes of both operands, saturated to signed lanes.
    SNarrow       "snarrow"        (Val, Val)        -> Val,      None,      V8 | V16,         Pure;
    /// The signed double-size lanes of both operands, saturated to unsigned lanes.
    UNarrow       "unarrow"        (Val, Val)        -> Val,      None,      V8 | V16,         Pure;

    Splat         "splat"          (Elem)            -> Val,      None,      VECTOR,           Pure;
    /// Narrow lanes are zero-extended.
    Extract       "extract"        (Val)             -> Elem,     Index,     VECTOR,           Pure;
    Insert        "insert"         (Val, Elem)       -> Val,      Index,     VECTOR,           Pure;
    /// Each entry of the mask is a byte of the two operands, [`SHUFFLE_ZERO`] or [`SHUFFLE_ANY`].
    Shuffle       "shuffle"        (Val, Val)        -> Val,      Bytes,     V8,               Pure;
    /// The bytes of the first operand that the second names. An index above 15 gives zero.
    Swizzle       "swizzle"        (Val, Val)        -> Val,      None,      V8,               Pure;
    /// As `swizzle`, but an index from 16 to 127 may also be taken modulo 16.
    SwizzleRelaxed "swizzle_relaxed" (Val, Val)      -> Val,      None,      V8,               Pure;
    /// A low and a high half as one vector.
    Concat        "concat"         (Half, Half)      -> Val,      None,      V8 | WIDE,        Pure;
    LowHalf       "low_half"       (Val)             -> Half,     None,      V8 | WIDE,        Pure;
    HighHalf      "high_half"      (Val)             -> Half,     None,      V8 | WIDE,        Pure;

    /// Narrow loads are zero-extended. No access needs alignment.
    Load          "load"           (Address)         -> Val,      Access,    NARROW | INTS | FLOATS, Reads;
    /// A store that traps writes nothing.
    Store         "store"          (Address, Val)    -> Void,     Access,    NARROW | INTS | FLOATS, Ordered;
    /// Atomic accesses must be aligned to their size. They and `fence` are sequentially consistent.
    AtomicLoad    "atomic_load"    (Address)         -> Val,      Access,    NARROW | INT,     Ordered;
    AtomicStore   "atomic_store"   (Address, Val)    -> Void,     Access,    NARROW | INT,     Ordered;
    /// This and the next five give the old value, zero-extended.
    AtomicAdd     "atomic_add"     (Address, Val)    -> Val,      Access,    NARROW | INT,     Ordered;
    AtomicAnd     "atomic_and"     (Address, Val)    -> Val,      Access,    NARROW | INT,     Ordered;
    AtomicOr      "atomic_or"      (Address, Val)    -> Val,      Access,    NARROW | INT,     Ordered;
    AtomicXor     "atomic_xor"     (Address, Val)    -> Val,      Access,    NARROW | INT,     Ordered;
    AtomicSwap    "atomic_swap"    (Address, Val)    -> Val,      Access,    NARROW | INT,     Ordered;
    /// Writes the last operand if the old value equals the one before that, in as many bits as the shape has.
    AtomicCompareSwap "atomic_compare_swap" (Address, Val, Val) -> Val, Access, NARROW | INT,  Ordered;
    Fence         "fence"          ()                -> Void,     None,      NONE,             Ordered;
    /// Does nothing. As a block's first instruction, it says that the block hardly ever runs.
    Rarely        "rarely"         ()                -> Void,     None,      NONE,             Ordered;
    /// Does nothing, but may have the CPU fetch the heap's byte at this index.
    Prefetch      "prefetch"       (I32)             -> Void,     None,      NONE,             Ordered;
    /// Writes a cell of the function's frame. Each shape has cells of its own; with 32-bit pointers, `i64` has none.
    StackStore    "stack_store"    (Val)             -> Void,     Cell,      INT | FLOAT,      Ordered;
    /// Reads a cell, which must have been written.
    StackLoad     "stack_load"     ()                -> Val,      Cell,      INT | FLOAT,      Ordered;
    TrapIf        "trap_if"        (Bool)            -> Void,     Trap,      NONE,             Ordered;
    /// Gives the first operand, or traps unless it is below the second, unsigned. Where a CPU mispredicts that and runs
    /// on, it gives zero. So no pass may put the operand in its place.
    CheckIndex    "check_index"    (Pointer, Pointer) -> Pointer, Trap,      NONE,             Ordered;
    Call          "call"           ()                -> Void,     Call,      NONE,             Ordered;
    /// Calls the `{code, context}` record that the operand points to, in that context.
    CallRef       "call_ref"       (Pointer)         -> Void,     Call,      NONE,             Ordered;
    /// Calls the C function that the operand points to, with at most six integer arguments and one integer result.
    CallNative    "call_native"    (Pointer)         -> Void,     Call,      NONE,             Ordered;

    /// Joins a low and a high half. This and the next three are added by lowering: see [`Op::needs_32_bits`].
    Pair          "pair"           (I32, I32)        -> Val,      None,      INT & !BOOL,      Pure;
    High          "high"           (Source)          -> Val,      Source,    BOOL,             Pure;
    /// Points to the heap's byte at the operand plus the offset, or into a guard if that is out of bounds. Accesses
    /// through it are in the `memory` region. Its shape is a pointer's. If the heap can move, it holds until the next call.
    /// With a compared heap it adds no offset, but in the `heap` region traps unless as many bytes as that are in bounds.
    HeapPointer   "heap_pointer"   (I32)             -> Val,      Access,    INT,              Reads;
    /// An `add` to a pointer that is not needed afterwards.
    Advance       "advance"        (Val, Val)        -> Val,      None,      BOOL,             Pure;
    /// One less than a loop's counter, which is not zero. Only the loop's branch may look at a result of zero.
    CountDown     "count_down"     (Val)             -> Val,      None,      BOOL,             Pure;
    /// The wrapping sum of the lanes.
    SumLanes      "sum_lanes"      (Val)             -> I32,      None,      V32,              Pure;
    /// The operation in [`Op::PACKED`], on each byte or halfword of an `i32`. The shape is that of a lane.
    PackedAdd     "packed_add"     (Val, Val)        -> Val,      None,      NARROW,           Commutes;
    PackedSub     "packed_sub"     (Val, Val)        -> Val,      None,      NARROW,           Pure;
    PackedSAddSat "packed_sadd_sat" (Val, Val)       -> Val,      None,      NARROW,           Commutes;
    PackedUAddSat "packed_uadd_sat" (Val, Val)       -> Val,      None,      NARROW,           Commutes;
    PackedSSubSat "packed_ssub_sat" (Val, Val)       -> Val,      None,      NARROW,           Pure;
    PackedUSubSat "packed_usub_sat" (Val, Val)       -> Val,      None,      NARROW,           Pure;
    PackedSMin    "packed_smin"    (Val, Val)        -> Val,      None,      NARROW,           Commutes;
    PackedSMax    "packed_smax"    (Val, Val)        -> Val,      None,      NARROW,           Commutes;
    PackedDot     "packed_dot"     (Val, Val)        -> Val,      None,      BOOL,             Commutes;
    /// The sum of the distances between the unsigned bytes of two words.
    PackedDistance "packed_distance" (Val, Val)      -> Val,      None,      BOOL,             Commutes;
    /// The lesser, unsigned, with no branch that a CPU could mispredict. Only lowering makes it.
    ClampIndex    "clamp_index"    (Val, Val)        -> Val,      None,      INT & !BOOL,      Pure;
    /// Accesses every n-th element from the address on, where n is the last operand: 2, 3 or 4. Only the optimiser
    /// makes these, n in a row: one for each field of interleaved data, the last field first.
    LoadField     "load_field"     (Address, I32)    -> Val,      Access,    VINT & !V64,      Reads;
    StoreField    "store_field"    (Address, Val, I32) -> Void,   Access,    VINT & !V64,      Ordered;

    Jump          "jump"           ()                -> Void,     None,      NONE,             Terminator;
    /// Takes the block's first edge if the bool is true, else its second.
    Branch        "branch"         (Bool)            -> Void,     None,      NONE,             Terminator;
    /// Takes the edge of the case that the operand numbers, or of the last case if there are not so many.
    Switch        "switch"         (I32)             -> Void,     Cases,     NONE,             Terminator;
    /// The block's last instruction with an effect is a `call` or a `call_ref`. Takes the first edge if that throws, and
    /// the second if it returns. Along the first, its results and what is computed from them mean nothing.
    Catch         "catch"          ()                -> Void,     None,      NONE,             Terminator;
    Return        "return"         ()                -> Void,     Values,    NONE,             Terminator;
    TailCall      "tail_call"      ()                -> Void,     Call,      NONE,             Terminator;
    TailCallRef   "tail_call_ref"  (Pointer)         -> Void,     Call,      NONE,             Terminator;
    Trap          "trap"           ()                -> Void,     Trap,      NONE,             Terminator;
}

/// A shuffle mask entry that gives a zero byte.
pub const SHUFFLE_ZERO: u8 = 0x80;
/// A shuffle mask entry for a byte whose value does not matter.
pub const SHUFFLE_ANY: u8 = 0xff;

impl Op {
    /// Its row of the table.
    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    /// Whether only functions with 32-bit pointers may have this operation.
    pub fn needs_32_bits(self) -> bool {
        matches!(self, Op::Pair | Op::High | Op::Advance | Op::CountDown | Op::SumLanes | Op::PackedDistance)
            || self.unpacked().is_some()
    }

    /// The operations on vectors that Cortex-M has for words, each with its form for those. Only lowering makes these.
    pub const PACKED: [(Op, Op); 9] = [
        (Op::Add, Op::PackedAdd),
        (Op::Sub, Op::PackedSub),
        (Op::SAddSat, Op::PackedSAddSat),
        (Op::UAddSat, Op::PackedUAddSat),
        (Op::SSubSat, Op::PackedSSubSat),
        (Op::USubSat, Op::PackedUSubSat),
        (Op::SMin, Op::PackedSMin),
        (Op::SMax, Op::PackedSMax),
        (Op::Dot, Op::PackedDot),
    ];

    /// What a packed operation does to each lane.
    #[inline]
    pub fn unpacked(self) -> Option<Op> {
        Some(Op::PACKED.get((self as usize).wrapping_sub(Op::PackedAdd as usize))?.0)
    }

    /// Whether this operation is an atomic access.
    #[inline]
    pub fn is_atomic(self) -> bool {
        (Op::AtomicLoad as u8..=Op::AtomicCompareSwap as u8).contains(&(self as u8))
    }

    /// Whether this operation computes with half-precision floats.
    #[inline]
    pub fn is_half_arithmetic(self) -> bool {
        (Op::HalfAdd as u8..=Op::HalfMulAdd as u8).contains(&(self as u8))
    }

    /// Whether this operation is a conversion that is defined from `from` to `to`.
    pub fn converts(self, to: Shape, from: Shape) -> bool {
        if let Op::HalfToFloat | Op::FloatToHalf = self {
            let (halves, floats) = if self == Op::HalfToFloat { (from, to) } else { (to, from) };
            let widths_fit = halves.lanes() == floats.lanes() || (halves, floats) == (Shape::I16X8, Shape::F32X4);
            return (halves.lane, floats.lane) == (Lane::I16, Lane::F32) && floats.is_vector() && widths_fit;
        }
        let (to_bytes, from_bytes) = (to.lane.bytes(), from.lane.bytes());
        let from_int = !from.lane.is_float();
        let lanes_fit = match self {
            Op::SExtend | Op::UExtend => from_int && from_bytes < to_bytes,
            Op::SExtendHigh | Op::UExtendHigh => from_int && 2 * from_bytes == to_bytes,
            Op::Wrap | Op::High => from.lane == Lane::I64,
            Op::Bitcast => from_bytes == to_bytes && from != to,
            Op::SToFloat | Op::UToFloat => from.lane == Lane::I32 || from == Shape::I64,
            Op::FloatToS | Op::FloatToU | Op::FloatToSSat | Op::FloatToUSat | Op::FloatToSRelaxed => !from_int,
            Op::FConvert => !from_int && from_bytes != to_bytes,
            _ => false,
        };
        let is_from_narrower = matches!(self, Op::SExtend | Op::UExtend) && from.is_vector() && from.width < to.width;
        let widths_fit = to.width == from.width || is_from_narrower && from.lanes() >= to.lanes();
        lanes_fit && widths_fit && self.info().shapes.contains(to)
    }
}
