//! One lane's bits as text, exactly.

use std::fmt;

use crate::ir::Lane;

/// Integers nearer to zero than this read best in decimal.
const DECIMAL_LIMIT: u64 = 1 << 15;

pub(super) fn display(lane: Lane, bits: u64) -> impl fmt::Display {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    fmt::from_fn(move |f| match lane {
        _ if bits > lane.ones() => write!(f, "{bits:#x}"),
        Lane::F32 if !single.is_nan() => write!(f, "{single:?}"),
        Lane::F64 if !double.is_nan() => write!(f, "{double:?}"),
        _ if !lane.is_float() && lane.signed(bits).unsigned_abs() < DECIMAL_LIMIT => write!(f, "{}", lane.signed(bits)),
        _ => write!(f, "{bits:#x}"),
    })
}

/// Hexadecimal gives the bits themselves, also of a float. It is the only way to write a NaN.
pub(super) fn parse(lane: Lane, text: &str) -> Option<u64> {
    let bits = match (text.strip_prefix("0x"), lane) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
        (None, Lane::F32) => text.parse().ok().filter(|x: &f32| !x.is_nan())?.to_bits().into(),
        (None, Lane::F64) => text.parse().ok().filter(|x: &f64| !x.is_nan())?.to_bits(),
        (None, _) if text.starts_with('-') => {
            text.parse().ok().filter(|&n: &i64| lane.signed(n as u64) == n)? as u64 & lane.ones()
        }
        (None, _) => text.parse().ok()?,
    };
    (bits <= lane.ones()).then_some(bits)
}
