//! The distances at which a loop's streams conflict, when several iterations do all their loads first.

use crate::remark::Obstacle;
use crate::widen::analysis::streams::Streams;

const MAX_OVERLAP_TESTS: usize = 24;

/// The distances from one base to another that lie strictly between two bounds.
#[derive(Clone, Copy)]
pub struct Distances {
    pub low: i32,
    pub high: i32,
}

impl Distances {
    fn contains(self, distance: i32) -> bool {
        self.low < distance && distance < self.high
    }

    /// As seen from the other base.
    fn reversed(self) -> Distances {
        Distances { low: -self.high, high: -self.low }
    }

    fn hull(self, other: Distances) -> Distances {
        Distances { low: self.low.min(other.low), high: self.high.max(other.high) }
    }
}

/// What the guard must show of two streams.
#[derive(Clone, Copy)]
pub enum OverlapTest {
    /// They move in step, and the second's base minus the first's is none of these.
    Distance { streams: [usize; 2], conflicts: Distances },
    /// They have no byte in common, over all the rounds.
    Disjoint { streams: [usize; 2] },
}

/// For each two streams that move in step, the distances from the first to the second at which they conflict.
struct Conflicts {
    stream_count: usize,
    table: Vec<Option<Distances>>,
}

impl Conflicts {
    /// Fails if a stream conflicts with itself.
    fn find(streams: &Streams, unroll: i32) -> Result<Conflicts, Obstacle> {
        let stream_count = streams.list.len();
        let mut conflicts = Conflicts { stream_count, table: vec![None; stream_count * stream_count] };
        for (store_order, store) in streams.accesses.iter().enumerate().filter(|(_, access)| access.is_store) {
            let Some(step) = streams.list[store.stream].step else { continue };
            for (order, other) in streams.accesses.iter().enumerate() {
                let keeps_its_order = other.is_store && other.stream == store.stream;
                if keeps_its_order || streams.list[other.stream].step != Some(step) {
                    continue;
                }
                // By how many iterations `other` may be later than the store, and yet run before it.
                let lags = if other.is_store {
                    1 - unroll..unroll
                } else if order < store_order {
                    1..unroll
                } else {
                    0..unroll
                };
                for lag in lags {
                    // The distance between the bases at which the two would start at the same byte.
                    let aligned = store.position - other.position - step * lag;
                    let overlapping = Distances { low: aligned - other.bytes, high: aligned + store.bytes };
                    if other.stream != store.stream {
                        conflicts.add(store.stream, other.stream, overlapping);
                    } else if overlapping.contains(0) {
                        return Err(Obstacle::Dependence);
                    }
                }
            }
        }
        Ok(conflicts)
    }

    fn add(&mut self, from: usize, to: usize, distances: Distances) {
        let (pair, distances) = if from < to { ([from, to], distances) } else { ([to, from], distances.reversed()) };
        let index = self.index(pair);
        self.table[index] = Some(self.table[index].map_or(distances, |known| known.hull(distances)));
    }

    fn between(&self, pair: [usize; 2]) -> Option<Distances> {
        self.table[self.index(pair)]
    }

    fn index(&self, [lower, higher]: [usize; 2]) -> usize {
        lower * self.stream_count + higher
    }
}

/// The tests under which `unroll` iterations may do all their loads first, and then each stream's stores.
pub fn overlap_tests(streams: &Streams, unroll: u8) -> Result<Vec<OverlapTest>, Obstacle> {
    let conflicts = Conflicts::find(streams, unroll.into())?;
    let pairs = (0..streams.list.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
    let test = |pair: [usize; 2]| match pair.map(|stream| &streams.list[stream]) {
        [first, second] if !first.has_stores && !second.has_stores => None,
        // A load that does not move is done once, before the loop.
        [first, second] if first.step != second.step || first.step == Some(0) => {
            Some(OverlapTest::Disjoint { streams: pair })
        }
        _ => conflicts.between(pair).map(|conflicts| OverlapTest::Distance { streams: pair, conflicts }),
    };
    let tests: Vec<OverlapTest> = pairs.filter_map(test).collect();
    if tests.len() > MAX_OVERLAP_TESTS { Err(Obstacle::TooManyPointers) } else { Ok(tests) }
}
