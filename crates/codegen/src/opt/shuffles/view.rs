//! Reads every instruction that only moves and clears bytes as a shuffle.

use super::demand::upper_bytes;
use crate::ir::{Function, Inst, Lane, Op, Shape, Value, Width};
use crate::shuffle::mask::{ANY, ByteSet, ZERO, members};
use crate::shuffle::{Mask, patterns};

/// A shuffle in canonical form: a constant's zero bytes are written as such, and if it reads only one value, that is
/// both inputs and the mask names the first.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub inputs: [Value; 2],
    pub mask: Mask,
}

impl View {
    pub fn new(func: &Function, [a, b]: [Value; 2], mask: Mask) -> View {
        let constants = [a, b].map(|input| func.vector_constant(input));
        let is_zero = |entry: u8| constants[usize::from(entry / 16)].is_some_and(|c| c[usize::from(entry % 16)] == 0);
        let mask = mask.map_sources(|entry| if is_zero(entry) { ZERO } else { entry });
        match (mask.reads(0), mask.reads(1)) {
            (true, true) if a != b => View { inputs: [a, b], mask },
            (false, true) => View { inputs: [b, b], mask: mask.on_one_input() },
            _ => View { inputs: [a, a], mask: mask.on_one_input() },
        }
    }

    /// The `wanted` bytes of a 128-bit instruction's result, if they are a shuffle of other values.
    pub fn of(func: &Function, inst: &Inst, wanted: ByteSet) -> Option<View> {
        let (inputs, mask) = match inst.op {
            Op::Or => {
                let zeros = |value| Some(moved_bytes(func, func.inst(value), wanted)?.1.bytes_where(|_, e| e == ZERO));
                let (first, second) = (zeros(inst.args[0])?, zeros(inst.args[1])?);
                let mask = Mask::of_lanes(1, |byte| Some(byte + 16 * usize::from(first >> byte & 1)));
                (wanted & !(first | second) == 0).then_some(([inst.args[0], inst.args[1]], mask))?
            }
            _ => moved_bytes(func, inst, wanted)?,
        };
        Some(View::new(func, inputs, Mask::from_fn(|byte| if wanted >> byte & 1 == 0 { ANY } else { mask.0[byte] })))
    }

    /// This shuffle as one of the inputs of its inputs, for those that `inner` describes, if they are at most two.
    pub fn through(&self, func: &Function, inner: [Option<View>; 2]) -> Option<View> {
        let (mut inputs, mut mask) = ([Value::NONE; 2], self.mask);
        // The inputs keep their order, since a target overwrites the first if it has the choice.
        for position in
            [0, 1].into_iter().flat_map(|input| members(self.mask.bytes_where(|_, entry| entry / 16 == input)))
        {
            let entry = &mut mask.0[position];
            let (input, byte) = (usize::from(*entry / 16), usize::from(*entry % 16));
            let mut value = self.inputs[input];
            if let Some(inner) = &inner[input] {
                *entry = inner.mask.0[byte];
                let Some(&source) = inner.inputs.get(usize::from(*entry / 16)) else { continue };
                value = source;
            }
            let place = inputs.iter().position(|&input| input == value || input == Value::NONE)?;
            inputs[place] = value;
            *entry = *entry % 16 + 16 * place as u8;
        }
        Some(View::new(func, inputs.map(|input| if input == Value::NONE { self.inputs[0] } else { input }), mask))
    }

    pub fn has_one_input(&self) -> bool {
        self.inputs[0] == self.inputs[1]
    }

    /// Whether `pattern` on the same inputs does what this shuffle must.
    pub fn is(&self, pattern: Mask) -> bool {
        self.mask.accepts(&if self.has_one_input() { pattern.on_one_input() } else { pattern })
    }

    /// This shuffle, and the same with its inputs in the other order.
    pub fn both_ways(&self) -> [View; 2] {
        let mask = if self.has_one_input() { self.mask } else { self.mask.exchanged() };
        [*self, View { inputs: [self.inputs[1], self.inputs[0]], mask }]
    }
}

/// The integer shape of 128 bits whose lanes have `bytes` bytes.
pub(super) fn lanes_of(bytes: usize) -> Shape {
    Shape::vector(Lane::ALL[bytes.ilog2() as usize], Width::V128)
}

/// Whether the narrowing `op` from lanes of `from` bytes to lanes of `to` bytes has nothing to saturate.
pub(super) fn all_fit(func: &Function, op: Op, inputs: [Value; 2], from: usize, to: usize) -> bool {
    inputs.into_iter().all(|input| func.fits(input, lanes_of(from), lanes_of(to).lane, op == Op::SNarrow))
}

/// The count of a shift, if it is a constant number of bytes.
pub(super) fn shifted_bytes(func: &Function, shift: &Inst) -> Option<usize> {
    let bits = func.constant(shift.args[1])? as usize % (8 * shift.shape.lane.bytes());
    bits.is_multiple_of(8).then_some(bits / 8)
}

fn moved_bytes(func: &Function, inst: &Inst, wanted: ByteSet) -> Option<([Value; 2], Mask)> {
    let ([a, b, _], lane) = (inst.args, inst.shape.lane.bytes());
    // The vector that an element was taken from, and the lane of this shape that the element's low bytes were.
    let origin = |element: Value| {
        let extract = func.inst(element);
        let bytes = extract.shape.lane.bytes();
        (extract.op == Op::Extract && extract.shape.bytes() == 16 && bytes >= lane)
            .then(|| (extract.args[0], extract.imm as usize * bytes / lane))
    };
    Some(match inst.op {
        Op::Shuffle => ([a, b], Mask::from_fn(|byte| func.bytes(inst)[byte])),
        Op::Splat => origin(a).map(|(vector, from)| ([vector; 2], patterns::splat(lane, from)))?,
        Op::Insert => origin(b).map(|(vector, from)| ([a, vector], patterns::insert(lane, inst.imm as usize, from)))?,
        Op::UExtend => ([a; 2], patterns::extend(inst.source().lane.bytes(), lane, 0)),
        Op::UExtendHigh => ([a; 2], patterns::extend(lane / 2, lane, 16 / lane)),
        Op::UNarrow | Op::SNarrow if all_fit(func, inst.op, [a, b], 2 * lane, lane) => {
            ([a, b], patterns::unzip(lane, 0))
        }
        Op::And => {
            let bytes = func.vector_constant(b)?;
            let is_whole = |byte: usize| wanted >> byte & 1 == 0 || matches!(bytes[byte], 0 | 0xff);
            (0..16).all(is_whole).then(|| ([a; 2], Mask::of_lanes(1, |byte| (bytes[byte] != 0).then_some(byte))))?
        }
        Op::Shl => ([a; 2], patterns::shift(lane, shifted_bytes(func, inst)? as isize)),
        Op::UShr | Op::SShr => {
            let count = shifted_bytes(func, inst)?;
            let ignores_signs = inst.op == Op::UShr || wanted & upper_bytes(lane, count) == 0;
            ignores_signs.then(|| ([a; 2], patterns::shift(lane, -(count as isize))))?
        }
        _ => return None,
    })
}
