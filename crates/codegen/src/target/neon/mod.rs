//! What ARMv7 and AArch64 share of NEON: which IR it does in one instruction, and which constants it can hold. Nothing
//! here knows an encoding or a register.

mod constants;
pub(crate) mod exact;
mod fields;
mod idioms;
mod immediate;
mod narrowing;
mod subnormals;

pub(crate) use fields::Fields;
pub(crate) use idioms::{Half, Idiom, Narrow, Narrowing, Shift, Sum, Widening};
pub(crate) use immediate::Immediate;
pub(crate) use narrowing::HalfNarrowing;
