//! Shuffles: one instruction where the CPU has one for the mask, else a table look-up for each half.

use super::Selector;
use super::operands::Output;
use crate::ir::{Inst, Lane, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Type, Value};
use crate::machine::code::VReg;
use crate::target::armv7::abi::QUAD;
use crate::target::armv7::encode::*;
use crate::target::armv7::table::*;

type Mask = [u8; 16];

const NARROW_LANES: [Lane; 3] = [Lane::I32, Lane::I16, Lane::I8];
/// A table of two D registers.
const QUAD_TABLE: u32 = 1 << 8;
const OUTSIDE_TABLE: u8 = 0xff;

/// Whether the mask takes, for each lane, the lane that `source` names. The second operand's lanes follow the first's,
/// and `None` is zero. Entries are compared modulo `period`.
fn takes(mask: &Mask, period: usize, lane: Lane, source: impl Fn(usize) -> Option<usize>) -> bool {
    let bytes = lane.bytes();
    mask.iter().enumerate().all(|(byte, &entry)| {
        entry == SHUFFLE_ANY
            || entry == source(byte / bytes).map_or(SHUFFLE_ZERO, |lane| ((lane * bytes + byte % bytes) % period) as u8)
    })
}

impl Selector<'_> {
    pub(super) fn select_shuffle(&mut self, inst: &Inst) -> VReg {
        let [a, b, _] = inst.args;
        if inst.op != Op::Shuffle {
            return self.by_halves(|this, half| (VTBL | QUAD_TABLE, [VN.of(a), this.half_of(b, half, Slot::M)]));
        }
        let mask: Mask = std::array::from_fn(|byte| self.func.bytes(inst)[byte]);
        let exchanged = mask.map(|entry| if entry < SHUFFLE_ZERO { entry ^ 16 } else { entry });
        let direct = match mask.iter().any(|entry| (16..32).contains(entry)) {
            false => self.permute(a, &mask).or_else(|| self.shuffle_two(a, a, &mask, 16)),
            true => self.shuffle_two(a, b, &mask, 32).or_else(|| self.shuffle_two(b, a, &exchanged, 32)),
        };
        direct.unwrap_or_else(|| {
            let low = self.shuffle_half(None, 0, [a, b], &mask);
            self.shuffle_half(Some(low), 1, [a, b], &mask)
        })
    }

    fn permute(&mut self, a: Value, mask: &Mask) -> Option<VReg> {
        for lane in NARROW_LANES {
            let lanes = 16 / lane.bytes();
            if let Some(index) = (0..lanes).find(|&index| takes(mask, 16, lane, |_| Some(index))) {
                return Some(self.duplicate_lane(lane, a, index as u64));
            }
            for (bits, group) in [(VREV64, lanes / 2), (VREV32, lanes / 4), (VREV16, lanes / 8)] {
                if group > 1 && takes(mask, 16, lane, |index| Some(index ^ (group - 1))) {
                    return Some(self.quad(bits | size(lane) << 18, a));
                }
            }
            for half in 0..2 {
                if takes(mask, 16, lane, |index| (index % 2 == 0).then_some((index + half * lanes) / 2)) {
                    return Some(self.lengthen(lane, false, self.half_of(a, half as u8, Slot::M), 0));
                }
            }
        }
        None
    }

    fn shuffle_two(&mut self, a: Value, b: Value, mask: &Mask, period: usize) -> Option<VReg> {
        if let Some(count) = (1..16).find(|&count| takes(mask, period, Lane::I8, |byte| Some(byte + count))) {
            return Some(self.quads(VEXT | (count as u32) << 8, a, b));
        }
        for (lane, side) in NARROW_LANES.into_iter().flat_map(|lane| [(lane, 0), (lane, 1)]) {
            let lanes = 16 / lane.bytes();
            let source = |bits, index: usize| match bits {
                VZIP => (index + side * lanes) / 2 + index % 2 * lanes,
                VUZP => 2 * index + side,
                _ => (index & !1) + side + index % 2 * lanes,
            };
            if let Some(bits) = [VZIP, VUZP, VTRN]
                .into_iter()
                .find(|&bits| takes(mask, period, lane, |index| Some(source(bits, index))))
            {
                let outputs = [Output::Over(a.into(), QUAD, VD), Output::Over(b.into(), QUAD, VM)];
                return Some(self.words(bits | Q | size(lane) << 18, 0, outputs, &[])[side]);
            }
        }
        None
    }

    /// Writes one half of the result into `result`, or into a new register.
    fn shuffle_half(&mut self, mut result: Option<VReg>, half: u8, operands: [Value; 2], mask: &Mask) -> VReg {
        let (entries, field) = (mask.as_chunks::<8>().0[usize::from(half)], Field::Double(Slot::D, half));
        let output = |result: Option<VReg>| {
            [result.map_or(Output::New(QUAD, field), |old| Output::Over(old.into(), QUAD, field))]
        };
        let copies =
            |source: &u8| (0..).zip(entries).all(|(byte, entry)| entry == SHUFFLE_ANY || entry == 8 * source + byte);
        if let Some(source) = (0..4).find(copies) {
            let source = self.half_of(operands[usize::from(source / 2)], source % 2, Slot::M);
            return self.words(VFP_MOV | F64, 0, output(result), &[source])[0];
        }
        let reads = [0, 1].map(|operand| entries.iter().any(|entry| entry / 16 == operand));
        let mut bits = VTBL;
        for operand in (0..2).filter(|&operand| reads[operand] || operand == 0 && !reads[1]) {
            let indices =
                entries.map(|entry| if usize::from(entry / 16) == operand { entry % 16 } else { OUTSIDE_TABLE });
            let sources = [VN.of(operands[operand]), VM.of(self.data_constant(Type::F64, &indices))];
            result = Some(self.words(bits | QUAD_TABLE, 0, output(result), &sources)[0]);
            bits = VTBX;
        }
        result.expect("some operand is looked up")
    }
}
