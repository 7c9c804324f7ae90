//! Shuffles: one instruction where the CPU has one for the mask, else table look-ups.

use super::convert::extension;
use super::{Selector, size_of};
use crate::ir::{Inst, Lane, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Value};
use crate::machine::code::VReg;
use crate::target::x64::table::Opcode::{self, *};

type Mask = [u8; 16];

/// Whether the mask takes, for each lane of `bytes` bytes, the lane that `source` names. Lanes from 16 / `bytes` on
/// are the second operand's, and `None` is zero.
fn takes(mask: &Mask, bytes: usize, source: impl Fn(usize) -> Option<usize>) -> bool {
    mask.iter().enumerate().all(|(byte, &entry)| {
        entry == SHUFFLE_ANY
            || entry == source(byte / bytes).map_or(SHUFFLE_ZERO, |lane| (lane * bytes + byte % bytes) as u8)
    })
}

/// The lane that the mask seems to want at `lane`, to be confirmed by [`takes`].
fn wanted(mask: &Mask, bytes: usize, lane: usize) -> usize {
    let entries = mask[lane * bytes..][..bytes].iter();
    entries.copied().find(|&entry| entry < SHUFFLE_ZERO).map_or(lane, |entry| usize::from(entry) / bytes)
}

/// The immediate that picks four lanes of `bytes` bytes, from lane `first` on.
fn selector(mask: &Mask, bytes: usize, first: usize) -> i32 {
    (0..4).map(|lane| (wanted(mask, bytes, first + lane) as i32 & 3) << (2 * lane)).sum()
}

/// The unpacking instruction that gives the mask, if `second` says what each lane of its second source is.
fn unpack(mask: &Mask, second: impl Fn(usize, usize) -> Option<usize>) -> Option<Opcode> {
    let lines = [[Punpcklbw, Punpckhbw], [Punpcklwd, Punpckhwd], [Punpckldq, Punpckhdq], [Punpcklqdq, Punpckhqdq]];
    let mut forms = (0..4).flat_map(|rank| [(rank, 0), (rank, 1)]);
    let form = forms.find(|&(rank, half)| {
        let lanes = 16 >> rank;
        let source = |lane: usize| lane / 2 + half * lanes / 2;
        takes(mask, 1 << rank, |lane| if lane % 2 == 0 { Some(source(lane)) } else { second(source(lane), lanes) })
    });
    form.map(|(rank, half)| lines[rank][half])
}

impl Selector<'_> {
    pub(super) fn select_shuffle(&mut self, inst: &Inst) -> VReg {
        let ([a, b, _], size) = (inst.args, size_of(inst.shape));
        if inst.op == Op::Shuffle {
            let mask: Mask = std::array::from_fn(|byte| self.func.bytes(inst)[byte]);
            let exchanged = mask.map(|entry| if entry < SHUFFLE_ZERO { entry ^ 16 } else { entry });
            return match mask.iter().any(|entry| (16..32).contains(entry)) {
                false => self.permute(size, a, &mask),
                true => self
                    .shuffle_two(size, a, b, &mask)
                    .or_else(|| self.shuffle_two(size, b, a, &exchanged))
                    .unwrap_or_else(|| self.look_up_two(size, [(a, mask), (b, exchanged)])),
            };
        }
        // `pshufb` gives zero only for an index with its top bit set.
        if inst.op == Op::SwizzleRelaxed || self.func.possible_bits(b, inst.shape) & 0x70 == 0 {
            return self.binary(Pshufb, size, a, b);
        }
        let indices = self.with_bits(Paddusb, inst.shape, b, 0x70);
        self.binary(Pshufb, size, a, indices)
    }

    /// A shuffle of one operand, perhaps with zeros.
    fn permute(&mut self, size: u8, a: Value, mask: &Mask) -> VReg {
        if takes(mask, 4, |lane| Some(wanted(mask, 4, lane))) {
            return self.unary_imm(Pshufd, size, a, selector(mask, 4, 0));
        }
        for (opcode, first) in [(Pshuflw, 0), (Pshufhw, 4)] {
            let source = |lane: usize| if lane & 4 == first { wanted(mask, 2, lane) & 3 | first } else { lane };
            if takes(mask, 2, |lane| Some(source(lane))) {
                return self.unary_imm(opcode, size, a, selector(mask, 2, first));
            }
        }
        let int_lanes = &Lane::ALL[..4];
        for (&from, &to) in
            int_lanes.iter().flat_map(|from| int_lanes[*from as usize + 1..].iter().map(move |to| (from, to)))
        {
            let ratio = to.bytes() / from.bytes();
            if takes(mask, from.bytes(), |lane| (lane % ratio == 0).then_some(lane / ratio)) {
                return self.unary(extension(false, to, from), size, a);
            }
        }
        if let Some(opcode) = unpack(mask, |_, _| None) {
            let zero = self.zero(size);
            return self.binary(opcode, size, a, zero);
        }
        if mask.iter().zip(0..).all(|(&entry, byte)| entry == byte || entry >= SHUFFLE_ZERO) {
            let kept = self.byte_constant(size, |byte| if mask[byte] == SHUFFLE_ZERO { 0 } else { 0xff });
            return self.binary(Pand, size, a, kept);
        }
        let a = self.get(a);
        if let Some(opcode) = unpack(mask, |lane, _| Some(lane)) {
            return self.binary(opcode, size, a, a);
        }
        for count in 1..16 {
            if takes(mask, 1, |byte| Some((byte + count) % 16)) {
                return self.binary_imm(Palignr, size, a, a, count as i32);
            } else if takes(mask, 1, |byte| Some(byte + count).filter(|&source| source < 16)) {
                return self.modify(Psrldq, size, a, count as i32);
            } else if takes(mask, 1, |byte| byte.checked_sub(count)) {
                return self.modify(Pslldq, size, a, count as i32);
            }
        }
        self.look_up(size, a, mask)
    }

    /// One instruction with `a` as its first source and `b` as its second, if there is one.
    fn shuffle_two(&mut self, size: u8, a: Value, b: Value, mask: &Mask) -> Option<VReg> {
        for (opcode, bytes) in [(Blendps, 4), (Pblendw, 2)] {
            let lanes = 16 / bytes;
            let from_second = |lane: usize| wanted(mask, bytes, lane) / lanes;
            if takes(mask, bytes, |lane| Some(lane + lanes * from_second(lane))) {
                let imm = (0..lanes).map(|lane| (from_second(lane) as i32) << lane).sum();
                return Some(self.binary_imm(opcode, size, a, b, imm));
            }
        }
        if let Some(opcode) = unpack(mask, |lane, lanes| Some(lane + lanes)) {
            return Some(self.binary(opcode, size, a, b));
        }
        if takes(mask, 4, |lane| Some(wanted(mask, 4, lane) & 3 | (lane & 2) << 1)) {
            return Some(self.binary_imm(Shufps, size, a, b, selector(mask, 4, 0)));
        }
        if let Some(count) = (1..16).find(|&count| takes(mask, 1, |byte| Some(byte + count))) {
            return Some(self.binary_imm(Palignr, size, b, a, count as i32));
        }
        let source = |replaced: usize| wanted(mask, 4, replaced) | 4;
        let replaced =
            (0..4).find(|&replaced| takes(mask, 4, |lane| Some(if lane == replaced { source(lane) } else { lane })))?;
        let b = self.get(b);
        Some(self.binary_imm(Insertps, size, a, b, ((source(replaced) & 3) << 6 | replaced << 4) as i32))
    }

    /// The bytes that the mask takes from its first operand, and zeros elsewhere.
    fn look_up(&mut self, size: u8, a: VReg, mask: &Mask) -> VReg {
        let indices = self.byte_constant(size, |byte| if mask[byte] < 16 { mask[byte] } else { SHUFFLE_ZERO });
        self.binary(Pshufb, size, a, indices)
    }

    fn look_up_two(&mut self, size: u8, halves: [(Value, Mask); 2]) -> VReg {
        let [(a, mask), (b, _)] = halves;
        if takes(&mask, 1, |byte| Some(byte | usize::from(mask[byte] & 16))) {
            let from_second = self.byte_constant(size, |byte| if mask[byte] & 16 == 0 { 0 } else { 0xff });
            return self.blend(Shape::I8X16, from_second, b, a);
        }
        let [first, second] = halves.map(|(source, mask)| {
            let source = self.get(source);
            self.look_up(size, source, &mask)
        });
        self.binary(Por, size, first, second)
    }
}
