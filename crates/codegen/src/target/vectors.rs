//! What the shared passes ask about a target's vector unit.

use super::Target;
use crate::ir::Width;

/// What an architecture's vector instructions can do. It names no part of a back end, so a runtime may ask too.
#[derive(Clone, Copy)]
pub(crate) struct VectorUnit {
    /// The feature that brings vector instructions.
    pub feature: u64,
    /// The features without which scalar code is not worth vectorising.
    pub for_vectorising: u64,
    /// Whether vector instructions treat subnormal floats as scalar ones do.
    pub has_exact_floats: bool,
    /// The widest vectors that registers hold, and the widest that loops are widened to.
    pub widths: fn(Target) -> (Width, Width),
    /// The option that keeps loops at 128 bits, if there are wider vectors.
    pub no_widening: u64,
    /// The bytes of the smallest lanes that one instruction takes from anywhere in one vector, and in two.
    pub permuted_lanes: fn(Target) -> [usize; 2],
    /// The features with which a multiply-add rounds once.
    pub fused_multiply_add: u64,
    /// The features that convert half-precision floats, and those that also compute with them.
    pub half_precision: Option<[u64; 2]>,
    /// Whether the other relaxed operations do what SSE's instructions do. Otherwise they act as their strict forms.
    pub relaxes_as_sse: bool,
    /// `smul_high` and `umul_high` on 16-bit lanes, and `q15mul_relaxed` as a product that wraps.
    pub has_narrowed_products: bool,
    /// Products of narrow lanes that give wide ones.
    pub has_long_products: bool,
    /// The features of which any brings an instruction for [`Builder::byte_products`](crate::ir::Builder::byte_products).
    pub byte_products: u64,
    /// The loads and stores that separate or interleave fields: how many those may be, and of how many bytes.
    pub field_counts: &'static [usize],
    pub field_bytes: &'static [usize],
    /// Whether a mask's bits cost no more than asking whether any is set.
    pub has_cheap_mask_bits: bool,
    /// Whether a splat is the cheapest way to put a narrow scalar in one lane, where the others do not matter.
    pub prefers_splat_to_insert: bool,
}

/// What a target can do with half-precision floats.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HalfPrecision {
    None,
    Conversions,
    Arithmetic,
}

impl Target {
    pub(crate) fn vector_unit(self) -> &'static VectorUnit {
        &self.arch.basics().vector_unit
    }

    /// Whether code may compute with vectors. Otherwise they are replaced by their lanes.
    pub(crate) fn has_simd(self) -> bool {
        self.allows_simd && self.features & self.vector_unit().feature != 0
    }

    pub(crate) fn vectorises(self) -> bool {
        self.has_simd() && self.vector_unit().for_vectorising & !self.features == 0
    }

    pub(crate) fn has_byte_products(self) -> bool {
        self.features & self.vector_unit().byte_products != 0
    }

    pub(crate) fn half_precision(self) -> HalfPrecision {
        let features = self.vector_unit().half_precision.filter(|_| self.has_simd());
        match features.map(|features| features.map(|needed| needed & !self.features == 0)) {
            Some([true, true]) => HalfPrecision::Arithmetic,
            Some([true, false]) => HalfPrecision::Conversions,
            _ => HalfPrecision::None,
        }
    }

    /// See [`VectorUnit::widths`].
    pub(crate) fn widths(self) -> (Width, Width) {
        (self.vector_unit().widths)(self)
    }

    /// See [`VectorUnit::permuted_lanes`].
    pub(crate) fn permuted_lanes(self) -> [usize; 2] {
        (self.vector_unit().permuted_lanes)(self)
    }

    /// The same target, with no widening.
    pub fn without_widening(mut self) -> Target {
        if self.widths().1 > Width::V128 {
            self.features |= self.vector_unit().no_widening;
        }
        self
    }
}
