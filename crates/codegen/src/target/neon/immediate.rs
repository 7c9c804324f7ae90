//! NEON's modified immediates: the 64-bit patterns that one byte and a mode expand to.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Immediate {
    pub op: bool,
    pub cmode: u8,
    pub byte: u8,
}

/// The 32 bits that `bits` repeats.
fn repeated_word(bits: u64) -> Option<u32> {
    (bits >> 32 == bits & 0xffff_ffff).then_some(bits as u32)
}

/// The mode and byte of a pattern that has one byte set in each 32 or 16 bits.
fn shifted_byte(bits: u64) -> Option<(u8, u8)> {
    let word = repeated_word(bits)?;
    let modes = [(0, 1), (2, 1 << 8), (4, 1 << 16), (6, 1 << 24), (8, 0x0001_0001), (10, 0x0100_0100)];
    modes.into_iter().find_map(|(cmode, unit): (u8, u32)| {
        let byte = (word >> unit.trailing_zeros()) as u8;
        (u32::from(byte) * unit == word).then_some((cmode, byte))
    })
}

/// The mode and byte of a pattern that has a byte with ones below it in each 32 bits.
fn byte_over_ones(bits: u64) -> Option<(u8, u8)> {
    match repeated_word(bits)?.to_le_bytes() {
        [0xff, byte, 0, 0] => Some((12, byte)),
        [0xff, 0xff, byte, 0] => Some((13, byte)),
        _ => None,
    }
}

/// The byte of an `f32` that has three bits of exponent and four of fraction.
fn small_float(bits: u64) -> Option<u8> {
    let word = repeated_word(bits)?;
    (word & 0x7_ffff == 0 && matches!(word >> 25 & 0x3f, 0x20 | 0x1f))
        .then_some(((word >> 24) & 0x80 | word >> 19 & 0x7f) as u8)
}

impl Immediate {
    /// The `vmov` or `vmvn` that gives `bits`.
    pub fn to_move(bits: u64) -> Option<Immediate> {
        let bytes = bits.to_le_bytes();
        for (op, bits) in [(false, bits), (true, !bits)] {
            if let Some((cmode, byte)) = shifted_byte(bits).or(byte_over_ones(bits)) {
                return Some(Immediate { op, cmode, byte });
            }
        }
        if bytes == [bytes[0]; 8] {
            Some(Immediate { op: false, cmode: 14, byte: bytes[0] })
        } else if bytes.iter().all(|byte| matches!(byte, 0 | 0xff)) {
            Some(Immediate { op: true, cmode: 14, byte: bytes.iter().rfold(0, |mask, byte| mask << 1 | byte & 1) })
        } else {
            small_float(bits).map(|byte| Immediate { op: false, cmode: 15, byte })
        }
    }

    /// The `vorr` that sets `bits`, or the `vbic` that clears them.
    pub fn to_change(bits: u64, clear: bool) -> Option<Immediate> {
        shifted_byte(bits).map(|(cmode, byte)| Immediate { op: clear, cmode: cmode | 1, byte })
    }
}
