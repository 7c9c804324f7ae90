//! The shuffles that have names. Lanes have `bytes` bytes; `half` is 0 for the left form and 1 for the right.

use super::mask::{ANY, Mask, ZERO};

/// Interleaves the low or the high halves of both inputs.
pub(crate) fn zip(bytes: usize, half: usize) -> Mask {
    let lanes = 16 / bytes;
    Mask::of_lanes(bytes, |lane| Some(lane / 2 + half * lanes / 2 + lane % 2 * lanes))
}

/// The even or the odd lanes of both inputs.
pub(crate) fn unzip(bytes: usize, half: usize) -> Mask {
    Mask::of_lanes(bytes, |lane| Some(2 * lane + half))
}

/// Interleaves the even or the odd lanes of both inputs.
pub(crate) fn transpose(bytes: usize, half: usize) -> Mask {
    Mask::of_lanes(bytes, |lane| Some((lane & !1) + half + lane % 2 * (16 / bytes)))
}

/// Reverses each group of `group` lanes.
pub(crate) fn reverse(bytes: usize, group: usize) -> Mask {
    Mask::of_lanes(bytes, |lane| Some(lane ^ (group - 1)))
}

/// Sixteen bytes in a row from both inputs.
pub(crate) fn concatenate(offset: usize) -> Mask {
    Mask::of_lanes(1, |byte| Some(byte + offset))
}

pub(crate) fn splat(bytes: usize, lane: usize) -> Mask {
    Mask::of_lanes(bytes, |_| Some(lane))
}

/// The first input, with its lane `to` replaced by lane `from` of the second.
pub(crate) fn insert(bytes: usize, to: usize, from: usize) -> Mask {
    Mask::of_lanes(bytes, |lane| Some(if lane == to { 16 / bytes + from } else { lane }))
}

/// Moves the bytes of each lane up by `count`, or down if it is negative, and fills with zeros.
pub(crate) fn shift(bytes: usize, count: isize) -> Mask {
    Mask::of_lanes(1, |byte| byte.checked_add_signed(-count).filter(|source| source / bytes == byte / bytes))
}

/// A [`shift`] of the second input, with the first input's bytes in place of the zeros.
pub(crate) fn shift_insert(bytes: usize, count: isize) -> Mask {
    let shifted = shift(bytes, count).exchanged();
    Mask::from_fn(|byte| if shifted.0[byte] == ZERO { byte as u8 } else { shifted.0[byte] })
}

/// Rotates each lane down by `count` bytes.
pub(crate) fn rotate(bytes: usize, count: usize) -> Mask {
    Mask::of_lanes(1, |byte| Some(byte / bytes * bytes + (byte + count) % bytes))
}

/// Zero-extends the lanes from `first` on, from `from` bytes to `to`.
pub(crate) fn extend(from: usize, to: usize, first: usize) -> Mask {
    let rank = (to / from).trailing_zeros();
    Mask::of_lanes(from, |lane| (lane.trailing_zeros() >= rank).then_some(first + (lane >> rank)))
}

/// Every pattern with its name, except the blends.
pub(super) fn named() -> Vec<(String, Mask)> {
    let mut all = vec![("identity".into(), Mask::input(0)), ("zero".into(), Mask::ZEROS)];
    for bytes in [8, 4, 2, 1] {
        let (bits, lanes) = (8 * bytes, 16 / bytes);
        all.extend((0..lanes).map(|lane| (format!("splat of {bits}-bit lane {lane}"), splat(bytes, lane))));
        for (half, side) in ["left", "right"].into_iter().enumerate() {
            let forms =
                [("zip", zip(bytes, half)), ("unzip", unzip(bytes, half)), ("transpose", transpose(bytes, half))];
            all.extend(forms.map(|(name, mask)| (format!("{name} {side} of {bits}-bit lanes"), mask)));
        }
        for group in [2, 4, 8, 16].into_iter().filter(|&group| group <= lanes) {
            all.push((format!("reversal of {bits}-bit lanes in groups of {group}"), reverse(bytes, group)));
        }
        for to in [2, 4, 8].into_iter().filter(|&to| to > bytes) {
            for first in (0..lanes).step_by(16 / to) {
                let name = format!("zero-extension from {bits} to {} bits, from lane {first} on", 8 * to);
                all.push((name, extend(bytes, to, first)));
            }
        }
    }
    for count in 1..16 {
        all.push((format!("concatenation at byte {count}"), concatenate(count as usize)));
        all.push((format!("byte shift up by {count}"), shift(16, count)));
        all.push((format!("byte shift down by {count}"), shift(16, -count)));
    }
    for bytes in [8, 4, 2, 1] {
        for (to, from) in (0..16 / bytes).flat_map(|to| (0..16 / bytes).map(move |from| (to, from))) {
            all.push((format!("insert of {}-bit lane {from} at lane {to}", 8 * bytes), insert(bytes, to, from)));
        }
    }
    all
}

pub(super) fn name_of(mask: &Mask) -> Option<String> {
    let all = named();
    let forms = [(*mask, ""), (mask.exchanged(), ", inputs exchanged")];
    let exact = all.iter().flat_map(|(name, pattern)| forms.map(|(mask, note)| (name, mask.accepts(pattern), note)));
    let doubled = all.iter().flat_map(|(name, pattern)| {
        forms.map(|(mask, _)| (name, mask.accepts(&pattern.on_one_input()), ", one input used twice"))
    });
    let name = exact.chain(doubled).find(|form| form.1).map(|(name, _, note)| format!("{name}{note}"));
    let is_blend = mask.bytes_where(|byte, entry| entry == ANY || entry == byte || entry == byte + 16) == 0xffff;
    name.or_else(|| is_blend.then(|| format!("blend of {}-bit lanes", 8 * mask.widest_lane())))
}
