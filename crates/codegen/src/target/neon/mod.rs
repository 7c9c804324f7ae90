//! What ARMv7 and AArch64 share of NEON: which IR it does in one instruction, which constants it can hold, and the
//! rules that differ in nothing but their bits. Nothing here knows an encoding or a register.

mod constants;
pub(crate) mod exact;
mod fields;
mod idioms;
mod immediate;
mod masks;
mod narrowing;
mod subnormals;
mod whole;

pub(crate) use fields::Fields;
pub(crate) use idioms::{Half, Idiom, Narrow, Narrowing, Shift, Sum, Widening};
pub(crate) use immediate::Immediate;
pub(crate) use masks::Mask;
pub(crate) use narrowing::HalfNarrowing;
pub(crate) use whole::{Bits, Neon};
