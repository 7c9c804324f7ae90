//! Folding of the operations that move lanes.

use smallvec::SmallVec;

use crate::ir::{Builder, Inst, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Value};

type Bytes = SmallVec<[u8; 64]>;

impl Builder {
    pub(super) fn fold_lanes(&mut self, inst: &mut Inst) -> Option<Value> {
        let Inst { op, shape, args: [a, b, _], imm } = *inst;
        let size = shape.lane.bytes();
        let inner = self.def(a);
        match op {
            Op::Splat => self.func.constant(a).map(|bits| self.constant(shape, bits)),
            Op::Insert => {
                let bits = self.func.constant(b)?;
                let mut bytes = Bytes::from_slice(self.func.vector_constant(a)?);
                bytes[imm as usize * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                Some(self.vector_constant(&bytes))
            }
            Op::Concat => {
                let bytes = [self.func.vector_constant(a)?, self.func.vector_constant(b)?].concat();
                Some(self.vector_constant(&bytes))
            }
            // A narrow lane has lost the element's upper bits.
            Op::Extract if size >= 4 && inner.shape == shape => match inner.op {
                Op::Splat => Some(inner.args[0]),
                Op::Insert if inner.imm == imm => Some(inner.args[1]),
                _ => None,
            },
            Op::Swizzle | Op::SwizzleRelaxed if shape == Shape::I8X16 => {
                let indices = self.func.vector_constant(b)?;
                if op == Op::SwizzleRelaxed && indices.iter().any(|index| (16..128).contains(index)) {
                    // A relaxed operation must give the same result whether or not its operands are known.
                    return None;
                }
                let mask: Bytes = indices.iter().map(|&index| if index < 16 { index } else { SHUFFLE_ZERO }).collect();
                Some(self.shuffle(a, a, &mask))
            }
            Op::Shuffle => self.fold_shuffle(inst),
            _ => None,
        }
    }

    /// Ensures that zero bytes of constant operands are written as such, and that a shuffle which reads one value
    /// has it as both operands and names only the first.
    fn fold_shuffle(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let len = inst.shape.bytes() as u8;
        let mut mask = Bytes::from_slice(self.func.bytes(inst));
        let mut reads = [false; 2];
        for entry in mask.iter_mut().filter(|entry| **entry < SHUFFLE_ZERO) {
            if a == b {
                *entry %= len;
            }
            let operand = usize::from(*entry / len);
            match self.func.vector_constant(inst.args[operand]) {
                Some(bytes) if bytes[usize::from(*entry % len)] == 0 => *entry = SHUFFLE_ZERO,
                _ => reads[operand] = true,
            }
        }
        let (a, b) = match reads {
            [false, false] => return Some(self.constant(inst.shape, 0)),
            [true, false] => (a, a),
            [false, true] => {
                mask.iter_mut().filter(|entry| **entry < SHUFFLE_ZERO).for_each(|entry| *entry -= len);
                (b, b)
            }
            [true, true] => (a, b),
        };
        if mask.iter().zip(0..).all(|(&entry, position)| entry == position || entry == SHUFFLE_ANY) {
            return Some(a);
        }
        *inst = self.shuffle_inst(a, b, &mask);
        None
    }
}
