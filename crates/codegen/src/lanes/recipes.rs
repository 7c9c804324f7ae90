//! What each vector operation means, lane by lane.

use super::bytes::{Byte, Scalars, Vector, repeater, vector_of};
use super::rewrite::Rewriter;
use super::scalars::signed_bounds;
use super::{int_lane, words};
use crate::ir::{Imm, Inst, IntCond, Lane, Op, SHUFFLE_ZERO, Shape, Value};

impl Rewriter<'_> {
    /// The result of an instruction that gives a vector or a mask.
    pub(super) fn lower(&mut self, inst: &Inst) -> Vector {
        let (op, lane) = (inst.op, inst.shape.lane);
        let size = lane.bytes();
        let [a, b, c] = inst.args.map(|arg| if self.is_vector(arg) { self.vector(arg) } else { [Byte::ZERO; 16] });
        match op {
            Op::Splat => vector_of(self.element(inst.args[0], size).into_iter().take(size).cycle()),
            Op::Insert => {
                let mut result = a;
                result[inst.imm as usize * size..][..size].copy_from_slice(&self.element(inst.args[1], size)[..size]);
                result
            }
            Op::Shuffle => vector_of(self.source.bytes(inst).iter().map(|&entry| match entry {
                ..16 => a[usize::from(entry)],
                16..SHUFFLE_ZERO => b[usize::from(entry) - 16],
                _ => Byte::ZERO,
            })),
            Op::Swizzle | Op::SwizzleRelaxed => self.swizzle(&a, &b),

            Op::And | Op::MaskAnd => self.bitwise(Op::And, &a, &b),
            Op::Or | Op::MaskOr => self.bitwise(Op::Or, &a, &b),
            Op::Xor | Op::MaskXor => self.bitwise(Op::Xor, &a, &b),
            Op::AndNot => self.bitwise(op, &a, &b),
            Op::Not | Op::MaskNot => self.map(self.grain(&[&a]), [&a], |this, [a]| this.unary(Op::Not, a)),
            Op::BitSelect | Op::LaneSelectRelaxed | Op::Blend => {
                let mask = if op == Op::Blend { self.extend_mask(lane, &a) } else { a };
                self.map(self.grain(&[&mask, &b, &c]), [&mask, &b, &c], |this, [mask, a, b]| {
                    this.bit_select(mask, a, b)
                })
            }
            Op::Select => {
                let test = self.scalar(inst.args[0]);
                self.map(self.grain(&[&b, &c]), [&b, &c], |this, [a, b]| this.select(test, a, b))
            }
            Op::Shl | Op::SShr | Op::UShr => {
                let count = self.scalar(inst.args[1]);
                self.shift(op, lane, &a, count)
            }

            Op::ICmp => self.compare(inst.int_cond(), lane, &a, &b),
            Op::FCmp => self.map(lane, [&a, &b], |this, [a, b]| {
                let test = this.builder.fcmp(inst.float_cond(), Shape::scalar(lane), a, b);
                this.ones_if(test, lane)
            }),
            Op::MaskSExtend => self.extend_mask(lane, &a),
            Op::MaskUExtend | Op::MaskTruncate => {
                let last_bit = self.builder.i32(lane.bits() as i32 - 1);
                self.shift(if op == Op::MaskTruncate { Op::Shl } else { Op::UShr }, lane, &a, last_bit)
            }
            Op::MaskFromBits => {
                let bits = self.scalar(inst.args[0]);
                self.mask_from_bits(lane, bits)
            }

            Op::SNarrow | Op::UNarrow => {
                let bounds = if op == Op::SNarrow { signed_bounds(lane) } else { (0, lane.ones() as i64) };
                let wide = a.chunks(2 * size).chain(b.chunks(2 * size));
                vector_of(wide.flat_map(|bytes| {
                    let value = self.signed(bytes);
                    let clamped = self.clamp(value, bounds);
                    let result =
                        if clamped == value { vector_of(bytes.iter().copied()) } else { self.join(lane, &[clamped]) };
                    result.into_iter().take(size)
                }))
            }
            Op::UAddPairs if self.prefers_words(&[&a], int_lane(size / 2), (4, 1)) => {
                let low_halves = repeater(lane) * int_lane(size / 2).ones();
                self.map(self.word, [&a], |this, [a]| this.add_halves(a, lane.bits() / 2, low_halves))
            }
            _ if op.info().imm == Imm::Source => self.convert(op, lane, inst.source().lane, &a),
            _ if lane.is_float() => self.map(lane, [&a, &b, &c], |this, operands| this.float_lane(op, operands)),
            _ if let Some(result) = self.packed_byte_sums(inst) => result,
            _ if let Some(result) = self.packed(op, lane, [&a, &b]) => result,
            _ if words::costs(op).is_some_and(|costs| self.prefers_words(&[&a, &b], lane, costs)) => {
                self.map(self.word, [&a, &b], |this, [a, b]| this.on_words(op, lane, a, b))
            }
            _ => {
                let pairs = a.chunks(size).zip(b.chunks(size));
                let lanes: Scalars = pairs.map(|(a, b)| self.integer_lane(op, lane, a, b)).collect();
                self.join(lane, &lanes)
            }
        }
    }

    /// Applies `recipe` to the pieces of size `lane` that are in the same place.
    pub(super) fn map<const N: usize>(
        &mut self,
        lane: Lane,
        operands: [&Vector; N],
        mut recipe: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Vector {
        let size = lane.bytes();
        let piece = |start| {
            let pieces = operands.map(|operand| self.read(&operand[start..start + size], lane));
            recipe(self, pieces)
        };
        let results: Scalars = (0..16).step_by(size).map(piece).collect();
        self.join(lane, &results)
    }

    /// Whether a recipe for words is cheaper than one for lanes, with the work of cutting the operands for each.
    pub(super) fn prefers_words(&self, operands: &[&Vector], lane: Lane, (per_word, per_lane): (usize, usize)) -> bool {
        lane.bytes() < 4 && self.cheapest(operands, &[(self.word, per_word), (lane, per_lane)]) != lane
    }

    fn integer_lane(&mut self, op: Op, lane: Lane, a: &[Byte], b: &[Byte]) -> Value {
        let half = lane.bytes() / 2;
        match op {
            Op::SAddPairs | Op::UAddPairs => {
                let read = if op == Op::SAddPairs { Self::signed } else { Self::unsigned };
                let (low, high) = (read(self, &a[..half]), read(self, &a[half..]));
                return self.binary(Op::Add, low, high);
            }
            Op::Dot | Op::DotRelaxed => {
                let [low, high] = [0, half].map(|start| {
                    let [a, b] = [a, b].map(|bytes| self.signed(&bytes[start..start + half]));
                    self.binary(Op::Mul, a, b)
                });
                let sum = self.binary(Op::Add, low, high);
                return if op == Op::DotRelaxed { self.clamp(sum, signed_bounds(lane)) } else { sum };
            }
            _ => {}
        }
        let [a, b] = [a, b].map(|bytes| match op {
            Op::Add | Op::Sub | Op::Mul | Op::Neg => self.read(bytes, lane),
            Op::UMin | Op::UMax | Op::UAddSat | Op::USubSat | Op::UAverage | Op::UMulHigh | Op::Popcnt => {
                self.unsigned(bytes)
            }
            _ => self.signed(bytes),
        });
        match op {
            Op::Add | Op::Sub | Op::Mul => self.binary(op, a, b),
            Op::Neg | Op::Popcnt => self.unary(op, a),
            Op::Abs => {
                let negative = self.with(Op::SShr, a, u64::from(lane.bits() - 1));
                let flipped = self.binary(Op::Xor, a, negative);
                self.binary(Op::Sub, flipped, negative)
            }
            Op::SMin => self.extreme(IntCond::SLt, a, b),
            Op::UMin => self.extreme(IntCond::ULt, a, b),
            Op::SMax => self.extreme(IntCond::SGt, a, b),
            Op::UMax => self.extreme(IntCond::UGt, a, b),
            Op::SAddSat | Op::UAddSat | Op::SSubSat | Op::USubSat => {
                let exact = self.binary(if matches!(op, Op::SAddSat | Op::UAddSat) { Op::Add } else { Op::Sub }, a, b);
                let is_signed = matches!(op, Op::SAddSat | Op::SSubSat);
                self.clamp(exact, if is_signed { signed_bounds(lane) } else { (0, lane.ones() as i64) })
            }
            Op::UAverage => {
                let sum = self.binary(Op::Add, a, b);
                let rounded = self.with(Op::Add, sum, 1);
                self.with(Op::UShr, rounded, 1)
            }
            Op::SMulHigh | Op::UMulHigh => {
                let product = self.binary(Op::Mul, a, b);
                self.with(if op == Op::SMulHigh { Op::SShr } else { Op::UShr }, product, lane.bits().into())
            }
            Op::Q15Mul | Op::Q15MulRelaxed => {
                let product = self.binary(Op::Mul, a, b);
                let rounded = self.with(Op::Add, product, 0x4000);
                let shifted = self.with(Op::SShr, rounded, 15);
                self.clamp(shifted, signed_bounds(lane))
            }
            _ => unreachable!("{op:?} is not an operation on integer lanes"),
        }
    }

    fn float_lane(&mut self, op: Op, [a, b, c]: [Value; 3]) -> Value {
        match op {
            Op::FMulAdd | Op::FNegMulAdd => {
                let product = self.binary(Op::FMul, a, b);
                self.binary(if op == Op::FMulAdd { Op::FAdd } else { Op::FSub }, c, product)
            }
            _ if op.info().operands.len() == 1 => self.unary(op, a),
            _ => self.binary(op, a, b),
        }
    }

    fn convert(&mut self, op: Op, to: Lane, from: Lane, source: &Vector) -> Vector {
        let start = if matches!(op, Op::SExtendHigh | Op::UExtendHigh) { 8 } else { 0 };
        let sources = source[start..].chunks(from.bytes()).take(16 / to.bytes());
        if matches!(op, Op::UExtend | Op::UExtendHigh) {
            return vector_of(sources.flat_map(|bytes| vector_of(bytes.iter().copied()).into_iter().take(to.bytes())));
        }
        let convert = |bytes: &[Byte]| {
            let (op, value) = match op {
                Op::SExtend | Op::SExtendHigh if to != Lane::I64 => return self.signed(bytes),
                Op::SExtend | Op::SExtendHigh => (Op::SExtend, self.signed(bytes)),
                Op::FloatToSRelaxed => (Op::FloatToSSat, self.read(bytes, from)),
                _ => (op, self.read(bytes, from)),
            };
            let op = if op == Op::UToFloat && self.fact(value).min >= 0 { Op::SToFloat } else { op };
            self.builder.push(Inst::conversion(op, Shape::scalar(to), self.shape_of(value), value))
        };
        let lanes: Scalars = sources.map(convert).collect();
        self.join(to, &lanes)
    }

    /// Logic in which each byte meets all zeros or all ones is only a renaming.
    fn bitwise(&mut self, op: Op, a: &Vector, b: &Vector) -> Vector {
        let rename = |(&a, &b): (&Byte, &Byte)| match (op, a.known(), b.known()) {
            (Op::And, Some(0), _) | (Op::And, _, Some(0)) => Some(Byte::ZERO),
            (Op::And, _, Some(0xff)) | (Op::Or | Op::Xor, _, Some(0)) => Some(a),
            (Op::And, Some(0xff), _) | (Op::Or | Op::Xor, Some(0), _) => Some(b),
            _ => None,
        };
        if a.iter().zip(b).all(|pair| rename(pair).is_some()) {
            return vector_of(a.iter().zip(b).filter_map(rename));
        }
        self.map(self.grain(&[a, b]), [a, b], |this, [a, b]| this.binary(op, a, b))
    }

    pub(super) fn shift(&mut self, op: Op, lane: Lane, a: &Vector, count: Value) -> Vector {
        let (size, count) = (lane.bytes(), self.with(Op::And, count, u64::from(lane.bits() - 1)));
        if let Some(bits) = self.known(count).filter(|bits| bits % 8 == 0 && op != Op::SShr) {
            let moved = if op == Op::Shl { (bits as usize / 8).wrapping_neg() } else { bits as usize / 8 };
            return std::array::from_fn(|position| match (position % size).wrapping_add(moved) {
                from if from < size => a[position - position % size + from],
                _ => Byte::ZERO,
            });
        }
        if words::costs(op).is_some_and(|costs| self.prefers_words(&[a], lane, costs)) {
            let count = self.resize(count, self.word);
            return self.map(self.word, [a], |this, [a]| this.on_words(op, lane, a, count));
        }
        let count = self.resize(count, lane);
        let shift = |bytes| {
            let value = match op {
                Op::Shl => self.read(bytes, lane),
                Op::SShr => self.signed(bytes),
                _ => self.unsigned(bytes),
            };
            if op == Op::SShr && self.fact(value).within(-1, 0) { value } else { self.binary(op, value, count) }
        };
        let lanes: Scalars = a.chunks(size).map(shift).collect();
        self.join(lane, &lanes)
    }

    fn swizzle(&mut self, table: &Vector, indices: &Vector) -> Vector {
        if indices.iter().all(|index| index.known().is_some()) {
            return indices.map(|index| {
                index.known().and_then(|index| table.get(usize::from(index)).copied()).unwrap_or(Byte::ZERO)
            });
        }
        let word = self.word;
        let entries = table.map(|entry| self.read(&[entry; 8][..word.bytes()], word));
        let terms = self.table_terms(entries);
        self.map(word, [indices], |this, [indices]| this.look_up(terms, indices))
    }
}
