//! Recipes that work on all the narrow lanes of a word at once.

use super::bytes::repeater;
use super::rewrite::Rewriter;
use crate::ir::{IntCond, Lane, Op, Value};

/// The instructions that an operation takes for a word and for a lane, if it has a recipe for words.
pub(super) fn costs(op: Op) -> Option<(usize, usize)> {
    Some(match op {
        Op::Add | Op::Sub | Op::Neg => (6, 1),
        Op::Shl => (2, 1),
        Op::UShr => (2, 2),
        Op::SShr => (6, 2),
        Op::Abs => (7, 4),
        Op::UAverage => (5, 5),
        Op::ICmp => (7, 5),
        Op::SMin | Op::UMin | Op::SMax | Op::UMax => (15, 4),
        Op::UAddSat | Op::USubSat => (15, 5),
        Op::SAddSat | Op::SSubSat => (19, 7),
        Op::Popcnt => (10, 6),
        _ => return None,
    })
}

/// The top bit of every lane.
pub(super) fn signs(lane: Lane) -> u64 {
    repeater(lane) << (lane.bits() - 1)
}

impl Rewriter<'_> {
    /// An operation on each lane of the words `a` and `b`. For a shift, `b` is a count below the lane's bits.
    pub(super) fn on_words(&mut self, op: Op, lane: Lane, a: Value, b: Value) -> Value {
        let (high, last_bit) = (signs(lane), u64::from(lane.bits() - 1));
        match op {
            Op::Add if self.is_small(lane, a) && self.is_small(lane, b) => self.binary(Op::Add, a, b),
            // Without their top bits lanes cannot carry into each other, and the top bits need no carry.
            Op::Add => {
                let [low_a, low_b] = [a, b].map(|word| self.with(Op::And, word, !high));
                let (sum, differ) = (self.binary(Op::Add, low_a, low_b), self.top_difference(lane, a, b));
                let tops = self.with(Op::And, differ, high);
                self.binary(Op::Xor, sum, tops)
            }
            Op::Sub => {
                let (difference, differ) = (self.low_difference(lane, a, b), self.top_difference(lane, a, b));
                let high = self.like(a, high);
                let tops = self.binary(Op::AndNot, high, differ);
                self.binary(Op::Xor, difference, tops)
            }
            Op::Neg => {
                let zero = self.like(a, 0);
                self.on_words(Op::Sub, lane, zero, a)
            }
            Op::Abs => {
                let negative = self.spread(lane, a);
                let (flipped, ones) = (self.binary(Op::Xor, a, negative), self.with(Op::And, negative, repeater(lane)));
                self.binary(Op::Add, flipped, ones)
            }
            Op::UAverage => {
                let (either, differ) = (self.binary(Op::Or, a, b), self.binary(Op::Xor, a, b));
                let halved = self.with(Op::UShr, differ, 1);
                let halved = self.with(Op::And, halved, !high);
                self.binary(Op::Sub, either, halved)
            }
            Op::SShr if self.known(b) == Some(last_bit) => self.spread(lane, a),
            Op::Shl | Op::UShr | Op::SShr => {
                let ones = self.like(a, lane.ones());
                let staying = self.binary(Op::UShr, ones, b);
                let staying = self.with(Op::Mul, staying, repeater(lane));
                if op == Op::Shl {
                    let kept = self.binary(Op::And, a, staying);
                    return self.binary(Op::Shl, kept, b);
                }
                let shifted = self.binary(Op::UShr, a, b);
                let fill = if op == Op::SShr { self.spread(lane, a) } else { self.like(a, 0) };
                self.bit_select(staying, shifted, fill)
            }
            Op::SMin | Op::UMin | Op::SMax | Op::UMax => {
                let cond = if matches!(op, Op::SMin | Op::SMax) { IntCond::SLt } else { IntCond::ULt };
                let less = self.compare_words(cond, lane, a, b);
                let less = self.spread(lane, less);
                if matches!(op, Op::SMin | Op::UMin) {
                    self.bit_select(less, a, b)
                } else {
                    self.bit_select(less, b, a)
                }
            }
            Op::UAddSat => {
                let (sum, differ) = (self.on_words(Op::Add, lane, a, b), self.binary(Op::Xor, a, b));
                let lost = self.unary(Op::Not, sum);
                let carries = self.bit_select(differ, lost, a);
                let carries = self.spread(lane, carries);
                self.binary(Op::Or, sum, carries)
            }
            Op::USubSat if self.is_small(lane, a) && self.is_small(lane, b) => {
                let difference = self.low_difference(lane, a, b);
                let fits = self.with(Op::And, difference, high);
                let bottoms = self.with(Op::UShr, fits, last_bit);
                let kept = self.binary(Op::Sub, fits, bottoms);
                self.binary(Op::And, difference, kept)
            }
            Op::USubSat => {
                let (difference, fits) =
                    (self.on_words(Op::Sub, lane, a, b), self.compare_words(IntCond::UGe, lane, a, b));
                let fits = self.spread(lane, fits);
                self.binary(Op::And, difference, fits)
            }
            Op::SAddSat | Op::SSubSat => {
                let wrapped = self.on_words(if op == Op::SAddSat { Op::Add } else { Op::Sub }, lane, a, b);
                let (changed, differ) = (self.binary(Op::Xor, a, wrapped), self.binary(Op::Xor, a, b));
                let overflowed = self.binary(if op == Op::SAddSat { Op::AndNot } else { Op::And }, changed, differ);
                let (overflowed, negative) = (self.spread(lane, overflowed), self.with(Op::And, a, high));
                let negative = self.with(Op::UShr, negative, last_bit);
                let bound = self.with(Op::Add, negative, !high);
                self.bit_select(overflowed, bound, wrapped)
            }
            Op::Popcnt => self.count_in_bytes(a),
            _ => unreachable!("{op:?} has no recipe for words"),
        }
    }

    /// Each byte's number of set bits.
    pub(super) fn count_in_bytes(&mut self, word: Value) -> Value {
        [(1, 0x55), (2, 0x33), (4, 0x0f)]
            .into_iter()
            .fold(word, |word, (half, mask)| self.add_halves(word, half, mask * repeater(Lane::I8)))
    }

    /// Adds the two halves of each field. `mask` has the low halves, of `half` bits each.
    pub(super) fn add_halves(&mut self, word: Value, half: u32, mask: u64) -> Value {
        let shifted = self.with(Op::UShr, word, half.into());
        let [low, high] = [word, shifted].map(|word| self.with(Op::And, word, mask));
        self.binary(Op::Add, low, high)
    }

    /// Whether no lane can have its top bit set.
    fn is_small(&mut self, lane: Lane, word: Value) -> bool {
        self.fact(word).bits & signs(lane) == 0
    }

    /// A word whose top bits are set where those of `a` and `b` differ.
    fn top_difference(&mut self, lane: Lane, a: Value, b: Value) -> Value {
        match (self.is_small(lane, a), self.is_small(lane, b)) {
            (true, _) => b,
            (_, true) => a,
            _ => self.binary(Op::Xor, a, b),
        }
    }

    /// Subtracts the lanes without their top bits. A top bit of the result is set if there was no borrow.
    fn low_difference(&mut self, lane: Lane, a: Value, b: Value) -> Value {
        let (a, b) = (self.with(Op::Or, a, signs(lane)), self.with(Op::And, b, !signs(lane)));
        self.binary(Op::Sub, a, b)
    }

    /// Fills each lane with its top bit.
    fn spread(&mut self, lane: Lane, word: Value) -> Value {
        let tops = self.with(Op::And, word, signs(lane));
        let (above, bottoms) = (self.with(Op::Shl, tops, 1), self.with(Op::UShr, tops, (lane.bits() - 1).into()));
        self.binary(Op::Sub, above, bottoms)
    }

    /// A word whose lanes have the outcome in their top bits.
    pub(super) fn compare_words(&mut self, cond: IntCond, lane: Lane, a: Value, b: Value) -> Value {
        match cond {
            IntCond::Ne => {
                let differ = self.binary(Op::Xor, a, b);
                let low = self.with(Op::And, differ, !signs(lane));
                let carried = self.with(Op::Add, low, !signs(lane));
                self.binary(Op::Or, carried, differ)
            }
            // Where the top bits differ they decide.
            IntCond::SGe | IntCond::UGe => {
                let (wins, loses) = if cond == IntCond::UGe { (a, b) } else { (b, a) };
                let low_order = self.low_difference(lane, a, b);
                match (self.is_small(lane, wins), self.is_small(lane, loses)) {
                    (true, true) => low_order,
                    (true, false) => self.binary(Op::AndNot, low_order, loses),
                    (false, true) => self.binary(Op::Or, low_order, wins),
                    (false, false) => {
                        let differ = self.binary(Op::Xor, a, b);
                        self.bit_select(differ, wins, low_order)
                    }
                }
            }
            IntCond::Eq | IntCond::SLt | IntCond::ULt => {
                let inverse = self.compare_words(cond.inverse(), lane, a, b);
                self.unary(Op::Not, inverse)
            }
            _ => self.compare_words(cond.swapped(), lane, b, a),
        }
    }

    /// Looks up each byte of `indices` in a table, given as by [`Self::table_terms`].
    pub(super) fn look_up(&mut self, mut terms: [Value; 16], indices: Value) -> Value {
        let ones = repeater(Lane::I8);
        for bit in 0..4 {
            let moved = self.with(Op::UShr, indices, bit);
            let is_set = self.with(Op::And, moved, ones);
            let is_set = self.with(Op::Mul, is_set, 0xff);
            for pair in 0..8 >> bit {
                let term = self.binary(Op::And, is_set, terms[2 * pair + 1]);
                terms[pair] = self.binary(Op::Xor, terms[2 * pair], term);
            }
        }
        if self.fact(indices).bits & (0xf0 * ones) == 0 {
            return terms[0];
        }
        let last = self.like(indices, 15 * ones);
        let in_range = self.compare_words(IntCond::ULe, Lane::I8, indices, last);
        let in_range = self.spread(Lane::I8, in_range);
        self.binary(Op::And, terms[0], in_range)
    }

    /// A table as a polynomial in the bits of the index: entry `i` is the exclusive or of the terms whose numbers have
    /// only bits of `i`. Each entry and each term is a word of equal bytes.
    pub(super) fn table_terms(&mut self, mut entries: [Value; 16]) -> [Value; 16] {
        for bit in [1, 2, 4, 8] {
            for index in (0..16).filter(|index| index & bit != 0) {
                entries[index] = self.binary(Op::Xor, entries[index], entries[index ^ bit]);
            }
        }
        entries
    }
}
