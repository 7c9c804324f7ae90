//! Recognises the unzips that NEON does as the last part of a shift or a sum.

use crate::ir::{Inst, Lane, Op, Value};
use crate::machine::Machine;
use crate::machine::select::Selector;
use crate::shuffle::mask::ANY;
use crate::shuffle::{Mask, patterns};

/// One instruction that makes half a vector of narrow lanes from a whole one of wide lanes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum HalfNarrowing {
    /// The bits from `count` on, which is at least 1 and at most the narrow lane's size.
    Shift { value: Value, count: u32, rounds: bool },
    /// The upper halves of the sums or differences.
    Sum { operands: [Value; 2], subtracts: bool },
}

impl<M: Machine> Selector<'_, M> {
    /// The narrow lane, and the instruction for each half of the result that matters.
    pub fn narrowing_unzip(&self, shuffle: &Inst, mask: &Mask) -> Option<(Lane, [Option<HalfNarrowing>; 2])> {
        let mut forms = [Lane::I8, Lane::I16, Lane::I32].into_iter().flat_map(|lane| [(lane, 0), (lane, 1)]);
        forms.find_map(|(lane, side)| {
            let pattern = patterns::unzip(lane.bytes(), side);
            let mut halves = [None; 2];
            for (half, entries) in mask.0.chunks(8).enumerate() {
                let Some(first) = entries.iter().find(|&&entry| entry != ANY) else { continue };
                let input = *shuffle.operands().get(usize::from(first / 16))?;
                let is_unzip = entries.iter().zip(pattern.0).all(|(&e, byte)| e == ANY || e == byte + (first & 16));
                halves[half] = Some(is_unzip.then(|| self.half_narrowing(input, lane, side == 1)).flatten()?);
            }
            Some((lane, halves))
        })
    }

    fn half_narrowing(&self, value: Value, lane: Lane, takes_upper: bool) -> Option<HalfNarrowing> {
        let wide = Lane::ALL[lane as usize + 1];
        let sole = |value, op| self.sole(value, op).filter(|inst| inst.shape.lane == wide);
        let (value, count) = match sole(value, Op::UShr).or(sole(value, Op::SShr)) {
            _ if takes_upper => (value, lane.bits()),
            shift => (shift?.args[0], self.func.constant(shift?.args[1])? as u32 % wide.bits()),
        };
        if !(1..=lane.bits()).contains(&count) {
            return None;
        }
        // A carry out of the wide lane lands above the bits that are kept.
        let half = Some(1 << (count - 1));
        match sole(value, Op::Add).or(sole(value, Op::Sub)) {
            Some(sum) if sum.op == Op::Add && self.func.uniform_constant(sum.args[1], sum.shape) == half => {
                Some(HalfNarrowing::Shift { value: sum.args[0], count, rounds: true })
            }
            // A product is better added as it is made.
            Some(Inst { op, args: [a, b, _], .. })
                if count == lane.bits() && sole(a, Op::Mul).or(sole(b, Op::Mul)).is_none() =>
            {
                Some(HalfNarrowing::Sum { operands: [a, b], subtracts: op == Op::Sub })
            }
            _ => (!takes_upper).then_some(HalfNarrowing::Shift { value, count, rounds: false }),
        }
    }
}
