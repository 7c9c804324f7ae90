//! Finds the horizontal operations that producers spell out with shuffles. A target that has an instruction for one
//! asks here while it selects, so the IR needs no operation for them.

use super::mask::{ANY, members};
use super::{Mask, patterns};
use crate::ir::{Function, Inst, Op, Value};

/// The inputs of the shuffle `value`, and what it does in each 128-bit part.
fn shuffle_of(func: &Function, value: Value) -> Option<([Value; 2], Mask)> {
    let inst = Some(func.inst(value)).filter(|inst| inst.op == Op::Shuffle)?;
    Some(([inst.args[0], inst.args[1]], Mask::of_inst(func, inst)?))
}

/// If each lane of the commutative `inst` combines two neighbours, the vectors that they come from: one for the low
/// half of the result and one for the high half.
pub(crate) fn neighbours(func: &Function, inst: &Inst) -> Option<[Value; 2]> {
    let (x, y) = (shuffle_of(func, inst.args[0])?, shuffle_of(func, inst.args[1])?);
    let [a, b] = x.0;
    let is_unzip = |(inputs, mask): ([Value; 2], Mask), sources: [Value; 2], half| {
        let pattern = patterns::unzip(inst.shape.lane.bytes(), half);
        let byte_of =
            |values: [Value; 2], entry: u8| values.get(usize::from(entry / 16)).map(|&value| (value, entry % 16));
        mask.0
            .iter()
            .zip(pattern.0)
            .all(|(&entry, wanted)| entry == ANY || byte_of(inputs, entry) == byte_of(sources, wanted))
    };
    let is_pair = |sources| [0, 1].into_iter().any(|half| is_unzip(x, sources, half) && is_unzip(y, sources, 1 - half));
    [[a, b], [b, a]].into_iter().find(|&sources| is_pair(sources))
}

/// If the extracted lane is one integer operation over all the lanes of a vector, that operation and that vector. Each
/// rung of the ladder combines a vector with a shuffle of itself.
pub(crate) fn reduction(func: &Function, extract: &Inst) -> Option<(Op, Value)> {
    let (shape, mut vector) = (extract.shape, extract.args[0]);
    let op = func.inst(vector).op;
    if shape.bytes() != 16 || !matches!(op, Op::Add | Op::SMin | Op::UMin | Op::SMax | Op::UMax) {
        return None;
    }
    let mut combined: u16 = 1 << extract.imm;
    for _ in 0..shape.lanes().ilog2() {
        let [a, b, _] = Some(func.inst(vector)).filter(|rung| (rung.op, rung.shape) == (op, shape))?.args;
        let moves = |(kept, moved)| Some((kept, shuffle_of(func, moved).filter(|found| found.0 == [kept; 2])?.1));
        let mask;
        (vector, mask) = [(a, b), (b, a)].into_iter().find_map(moves)?;
        for lane in members(combined) {
            combined |= 1 << mask.lane(shape.lane.bytes(), lane).filter(|&source| source < 16)?;
        }
    }
    (combined.count_ones() as usize == shape.lanes()).then_some((op, vector))
}
