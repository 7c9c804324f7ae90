//! The ways to widen a loop.

use crate::widen::analysis::streams::Streams;

/// What stands side by side in a pack.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// One value in successive iterations. If `descending`, the last iteration is lowest, as its addresses are.
    Iterations { descending: bool },
    /// Like values by their addresses, as suits a loop that is unrolled already.
    Addresses,
    /// Like accumulators of one iteration, which keeps the order of float sums. If it `fills` packs of four, two rows of two
    /// share one, and a row of three repeats its last.
    Accumulators { fills: bool },
}

#[derive(Clone, Copy)]
pub struct Strategy {
    /// How many vectors stand side by side.
    pub parts: usize,
    /// How many iterations make a round.
    pub unroll: u8,
    pub order: Order,
}

impl Strategy {
    /// Those worth drafting, with the widest first.
    pub fn candidates(streams: &Streams, max_parts: usize) -> Vec<Strategy> {
        let descending = streams.list.iter().filter_map(|stream| stream.step).map(i32::signum).sum::<i32>() < 0;
        let mut candidates = Vec::new();
        for parts in [4, 2].into_iter().filter(|&parts| parts <= max_parts) {
            for unroll in [1, 2].into_iter().filter(|&unroll| usize::from(unroll) < parts) {
                candidates.push(Strategy { parts, unroll, order: Order::Addresses });
            }
            candidates.push(Strategy { parts, unroll: parts as u8, order: Order::Iterations { descending } });
        }
        for fills in [false, true] {
            candidates.push(Strategy { parts: max_parts, unroll: 1, order: Order::Accumulators { fills } });
        }
        candidates
    }

    /// A round's iterations, from the lowest part of a pack to the highest.
    pub fn iterations(self) -> impl Iterator<Item = u8> {
        let descending = self.order == Order::Iterations { descending: true };
        (0..self.unroll).map(move |part| if descending { self.unroll - 1 - part } else { part })
    }
}

/// Cuts `members` into groups of `parts`, and what is left over into smaller powers of two.
pub fn groups<T>(members: &[T], parts: usize) -> impl Iterator<Item = &[T]> {
    members.chunks(parts).flat_map(|group| group.chunks(1 << group.len().ilog2()))
}
