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

pub(crate) use fields::{Fields, REGISTERS_IN_TURN};
pub(crate) use idioms::{Half, Idiom, Narrow, Narrowing, Shift, Sum, Widening};
pub(crate) use immediate::Immediate;
pub(crate) use masks::Mask;
pub(crate) use narrowing::HalfNarrowing;
pub(crate) use whole::{Bits, Neon};

use super::VectorUnit;
use crate::ir::Width;

/// NEON as AArch64 has it, brought by `feature`.
pub(super) const fn vector_unit(feature: u64) -> VectorUnit {
    VectorUnit {
        feature,
        for_vectorising: feature,
        has_exact_floats: true,
        widths: |_| (Width::V128, Width::V128),
        no_widening: 0,
        permuted_lanes: |_| [1, 1],
        fused_multiply_add: feature,
        half_precision: None,
        relaxes_as_sse: false,
        has_narrowed_products: false,
        has_long_products: true,
        byte_products: 0,
        field_counts: &[4, 3, 2],
        field_bytes: &[4, 2, 1],
        has_cheap_mask_bits: false,
        prefers_splat_to_insert: false,
    }
}
