//! A value at run time.

use std::fmt;

use crate::ir::{Lane, Shape, Type, Width};

const MAX_BYTES: usize = Width::V512.bytes();

/// A value of any type, as little-endian bytes. A bool is 0 or 1, and a mask's lanes are all ones or all zeros.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Datum {
    ty: Type,
    /// Zero beyond the type's size.
    bytes: [u8; MAX_BYTES],
}

impl Datum {
    /// A value whose bits are all zero.
    pub fn zero(ty: Type) -> Datum {
        Datum { ty, bytes: [0; MAX_BYTES] }
    }

    /// A scalar made of the low bits of `bits`.
    pub fn scalar(ty: Type, bits: u64) -> Datum {
        Datum::from_bytes(ty, &bits.to_le_bytes())
    }

    /// Takes as many of `bytes` as the type has, and fills up with zeros.
    pub fn from_bytes(ty: Type, bytes: &[u8]) -> Datum {
        let mut datum = Datum::zero(ty);
        let len = bytes.len().min(Shape::of(ty).bytes());
        datum.bytes[..len].copy_from_slice(&bytes[..len]);
        datum
    }

    /// Takes the low bits of each of `lanes`, as many as the type has, and fills up with zeros.
    pub fn from_lanes(ty: Type, lane: Lane, lanes: impl IntoIterator<Item = u64>) -> Datum {
        let mut datum = Datum::zero(ty);
        for (place, bits) in datum.bytes[..Shape::of(ty).bytes()].chunks_exact_mut(lane.bytes()).zip(lanes) {
            place.copy_from_slice(&bits.to_le_bytes()[..lane.bytes()]);
        }
        datum
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Its bits, lowest byte first.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..Shape::of(self.ty).bytes()]
    }

    /// The zero-extended bits of a scalar.
    pub fn bits(&self) -> u64 {
        self.lane(Lane::I64, 0)
    }

    /// The zero-extended bits of one lane.
    pub fn lane(&self, lane: Lane, index: usize) -> u64 {
        self.bytes[index * lane.bytes()..][..lane.bytes()].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }
}

/// The type, then the bits in hexadecimal: those of a vector as 32-bit words, the lowest first.
impl fmt::Debug for Datum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = Shape::of(self.ty);
        if !shape.is_vector() {
            return write!(f, "{}:{:#x}", self.ty, self.bits());
        }
        let words: Vec<_> = (0..shape.bytes() / 4).map(|i| format!("{:08x}", self.lane(Lane::I32, i))).collect();
        write!(f, "{}:[{}]", self.ty, words.join(" "))
    }
}
