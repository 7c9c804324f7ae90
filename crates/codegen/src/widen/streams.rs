//! Groups accesses into streams, whose addresses differ by constants, and finds the distances at which they conflict.

use super::body::Body;
use super::linear::Linear;
use super::remark::Obstacle;
use crate::ir::{Function, Op, Value};

/// Offsets, steps, and the distances within a stream stay below this, so no position overflows.
const REACH: i32 = 1 << 26;
const MAX_OVERLAP_TESTS: usize = 24;

pub(super) struct Stream {
    /// The address with the least constant. If no address wraps, an access is at this plus its position.
    pub base: Value,
    /// `None` if the stream cannot be checked before the loop. Its accesses then keep their own addresses.
    pub step: Option<i32>,
    /// The least position, and the greatest end.
    pub span: (i32, i32),
    pub has_stores: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub value: Value,
    pub stream: usize,
    /// The wrapping part of the position.
    pub addend: i32,
    pub position: i32,
    pub bytes: i32,
    pub is_store: bool,
}

/// What the guard must show of two streams.
#[derive(Clone, Copy)]
pub(super) enum Overlap {
    /// The second's base minus the first's is not strictly between these.
    Distance([usize; 2], i32, i32),
    /// They have no byte in common, over all the wide iterations.
    Ranges([usize; 2]),
}

#[derive(Default)]
pub(super) struct Streams {
    pub list: Vec<Stream>,
    /// In the order of the program.
    pub accesses: Vec<Access>,
    /// As [`Linear::assumed`].
    pub assumed: Vec<Value>,
}

impl Streams {
    pub fn find(func: &Function, body: &Body, is_loop: bool) -> Streams {
        let mut streams = Streams::default();
        // For each stream its first sum, whether others may join it, and the least constant relative to that sum's.
        let mut sums: Vec<(Linear, bool, i32)> = Vec::new();
        for &value in body.values.iter().filter(|&&value| matches!(func.inst(value).op, Op::Load | Op::Store)) {
            let inst = func.inst(value);
            let (sum, offset) = (Linear::in_loop(func, body, inst.args[0]), inst.access().offset);
            streams.assumed.extend(&sum.assumed);
            let is_near = offset < REACH as u32;
            let addend = |first: &Linear| sum.constant.wrapping_sub(first.constant);
            let joins = |(first, is_open, _): &(Linear, bool, i32)| {
                is_near && *is_open && first.terms == sum.terms && (-REACH..REACH).contains(&addend(first))
            };
            let (stream, addend) = match sums.iter().position(joins) {
                Some(stream) => (stream, addend(&sums[stream].0)),
                None => {
                    let step = sum.step(body).filter(|step| is_loop && is_near && (-REACH..REACH).contains(step));
                    streams.list.push(Stream { base: inst.args[0], step, span: (i32::MAX, 0), has_stores: false });
                    sums.push((sum, is_near, 0));
                    (sums.len() - 1, 0)
                }
            };
            if addend < sums[stream].2 {
                (sums[stream].2, streams.list[stream].base) = (addend, inst.args[0]);
            }
            let (position, bytes) = (if is_near { offset as i32 } else { 0 }, inst.shape.bytes() as i32);
            streams.accesses.push(Access { value, stream, addend, position, bytes, is_store: inst.op == Op::Store });
        }
        for access in &mut streams.accesses {
            let stream = &mut streams.list[access.stream];
            access.addend -= sums[access.stream].2;
            access.position += access.addend;
            stream.span = (stream.span.0.min(access.position), stream.span.1.max(access.position + access.bytes));
            stream.has_stores |= access.is_store;
        }
        streams
    }

    /// The tests under which `unroll` iterations may do all their loads first, and then each stream's stores.
    pub fn overlaps(&self, unroll: u8) -> Result<Vec<Overlap>, Obstacle> {
        let count = self.list.len();
        let mut conflicts = vec![None::<(i32, i32)>; count * count];
        for (store_order, store) in self.accesses.iter().enumerate().filter(|(_, access)| access.is_store) {
            let Some(step) = self.list[store.stream].step else { continue };
            for (order, other) in self.accesses.iter().enumerate() {
                if self.list[other.stream].step != Some(step) || other.is_store && other.stream == store.stream {
                    continue;
                }
                let earliest = if other.is_store { 1 - i32::from(unroll) } else { i32::from(order < store_order) };
                for later in earliest..unroll.into() {
                    // The distance between the bases at which the two would start together.
                    let together = store.position - other.position - step * later;
                    let (low, high) = (together - other.bytes, together + store.bytes);
                    if other.stream == store.stream {
                        if low < 0 && high > 0 {
                            return Err(Obstacle::Dependence);
                        }
                        continue;
                    }
                    let (first, second) = (store.stream.min(other.stream), store.stream.max(other.stream));
                    let (low, high) = if first == store.stream { (low, high) } else { (-high, -low) };
                    let hull = conflicts[first * count + second].get_or_insert((low, high));
                    *hull = (hull.0.min(low), hull.1.max(high));
                }
            }
        }
        let pairs = (0..count).flat_map(|second| (0..second).map(move |first| [first, second]));
        let test = |pair: [usize; 2]| match pair.map(|stream| &self.list[stream]) {
            [first, second] if !first.has_stores && !second.has_stores => None,
            // A load that does not move is done once, before the loop.
            [first, second] if first.step != second.step || first.step == Some(0) => Some(Overlap::Ranges(pair)),
            _ => conflicts[pair[0] * count + pair[1]].map(|(low, high)| Overlap::Distance(pair, low, high)),
        };
        Some(pairs.filter_map(test).collect::<Vec<_>>())
            .filter(|tests| tests.len() <= MAX_OVERLAP_TESTS)
            .ok_or(Obstacle::TooManyPointers)
    }
}
