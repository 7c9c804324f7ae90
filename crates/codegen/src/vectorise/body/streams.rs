//! Where a body's accesses go, and which of them may depend on each other.

use std::ops::Range;

use super::Body;
use crate::ir::{Inst, Linear, Op, Shape, Value};
use crate::remark::Obstacle;

/// Accesses further apart than this are different streams, even from one base.
const MAX_SPREAD: i64 = 4096;
/// With larger offsets, a position could overflow.
const MAX_OFFSET: u32 = 1 << 30;
/// With a larger step, a vector would hold one element.
const MAX_STEP: i64 = 32;
/// Producers write `or` for adding an offset below the alignment that they know of.
const MAX_ALIGNMENT: i32 = 64;
const MAX_STREAMS: usize = 20;
const MAX_OVERLAP_TESTS: usize = 24;

/// The bytes that an access touches in the first iteration.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub stream: usize,
    /// From the stream's base.
    pub position: i32,
    pub bytes: i32,
    /// How many strides further on, in a stream of [`Walk::Rows`].
    pub row: usize,
}

impl Place {
    pub fn end(self) -> i32 {
        self.position + self.bytes
    }

    fn overlaps(self, other: Place) -> bool {
        self.stream == other.stream && self.position < other.end() && other.position < self.end()
    }
}

#[derive(Clone, Copy)]
pub struct Store {
    pub place: Place,
    pub value: Value,
    /// How many stores the original makes before the first one to this place.
    order: u32,
    /// Unless this holds, the original may not store here.
    predicate: Option<Value>,
}

/// How a stream's addresses change from one iteration to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Walk {
    /// By a small constant, or not at all.
    Steps,
    /// By this uniform value. Each iteration's bytes are accessed by themselves.
    Rows(Value),
    /// The base stays, and a load's operand picks one of so many entries, which are `scale` bytes apart.
    Table { entries: i32, scale: i32 },
}

/// The accesses that lie at known distances from each other.
pub struct Stream {
    pub base: Linear,
    pub walk: Walk,
    /// What each iteration adds to the base, in a stream of [`Walk::Steps`]. Otherwise zero.
    pub step: i32,
    /// The least constant that an address adds to the base. The stream's *pointer* is that sum, which wraps.
    pub least_addend: i32,
    /// The positions that the original touches.
    pub extent: Range<i32>,
    /// Each with the number of stores that come before it.
    pub loads: Vec<(Place, u32)>,
}

impl Stream {
    /// Whether its pointer does.
    pub fn moves(&self) -> bool {
        self.step != 0 || self.stride().is_some()
    }

    /// Whether every iteration accesses the same bytes.
    pub fn is_fixed(&self) -> bool {
        self.step == 0 && self.walk == Walk::Steps
    }

    pub fn stride(&self) -> Option<Value> {
        if let Walk::Rows(stride) = self.walk { Some(stride) } else { None }
    }
}

/// The bytes of one iteration that are written together. In a loop they fill a step, and those that no store gives are
/// written back as they were.
pub struct Window {
    pub place: Place,
    /// Of [`Body::stores`].
    pub stores: Range<usize>,
}

pub enum OverlapTest {
    /// The first stream's pointer minus the second's must not be in the range.
    Distance([usize; 2], Range<i64>),
    /// Their extents over the whole loop must be apart.
    Disjoint([usize; 2]),
    /// The stream's stride must be at least as long as its extent.
    Rows(usize),
}

impl Body<'_> {
    fn place_of(&mut self, access: &Inst) -> Result<Place, Obstacle> {
        let (address, offset) = (access.args[0], access.access().offset);
        let step = if self.is_loop { self.facts[address].kind.step() } else { Some(0) };
        let (walk, step) = match step.filter(|step| step.abs() <= MAX_STEP) {
            Some(step) => (Walk::Steps, step as i32),
            None => (Walk::Rows(self.stride_of(address).ok_or(Obstacle::IrregularStep)?), 0),
        };
        let mut base = Linear::assuming(self.func(), address, |index, bits| {
            let step = if self.is_loop { self.facts[index].kind.step() } else { Some(0) };
            let keeps_bits = |step: i64| step == 0 || step & -step > bits.into();
            (0..MAX_ALIGNMENT).contains(&bits) && step.is_some_and(keeps_bits)
        });
        base.terms.retain(|&mut (_, factor)| factor != 0);
        for or in std::mem::take(&mut base.assumed_additions) {
            let [index, bits, _] = self.func().inst(or).args;
            let common = self.operation(Op::And, Shape::I32, &[index, bits]);
            self.assumptions.push(common);
        }

        self.add_access(base, walk, step, offset, access.shape.bytes() as i32)
    }

    /// Finds or starts the stream of an access to `bytes` at `base` and `offset`.
    pub(super) fn add_access(
        &mut self,
        base: Linear,
        walk: Walk,
        step: i32,
        offset: u32,
        bytes: i32,
    ) -> Result<Place, Obstacle> {
        if offset > MAX_OFFSET {
            return Err(Obstacle::IrregularStep);
        }
        let addend_in = |stream: &Stream| i64::from(base.constant.wrapping_sub(stream.base.constant));
        let is_near = |stream: &Stream| {
            let distance = addend_in(stream) + i64::from(offset) - i64::from(stream.extent.start);
            let is_alike = stream.walk == walk || stream.stride().is_some() && matches!(walk, Walk::Rows(_));
            is_alike && stream.base.terms == base.terms && addend_in(stream).abs().max(distance.abs()) <= MAX_SPREAD
        };
        let known = self.streams.iter().position(is_near);
        let addend = known.map_or(0, |stream| addend_in(&self.streams[stream]) as i32);
        let (stream, position) = (known.unwrap_or(self.streams.len()), addend + offset as i32);
        let place = Place { stream, position, bytes, row: 0 };
        if stream == MAX_STREAMS {
            return Err(Obstacle::TooManyPointers);
        } else if known.is_none() {
            self.streams.push(Stream {
                base,
                walk,
                step,
                least_addend: 0,
                extent: position..position,
                loads: Vec::new(),
            });
        }
        let Stream { least_addend, extent, .. } = &mut self.streams[stream];
        *least_addend = addend.min(*least_addend);
        let later_entries = if let Walk::Table { entries, scale } = walk { (entries - 1) * scale } else { 0 };
        *extent = extent.start.min(position)..extent.end.max(place.end() + later_entries);
        Ok(place)
    }

    /// The store that the bytes at `place` come from, if there is one.
    fn store_at(&self, place: Place) -> Result<Option<usize>, Obstacle> {
        match self.stores.iter().position(|store| store.place.overlaps(place)) {
            Some(store) if self.stores[store].place != place => Err(Obstacle::Dependence),
            found => Ok(found),
        }
    }

    pub(super) fn load(&mut self, load: Inst) -> Result<Value, Obstacle> {
        let (load, place) = match self.place_of(&load) {
            Err(Obstacle::IrregularStep) if self.is_loop => self.as_look_up(load)?,
            place => (load, place?),
        };
        // Even so, a store to another stream may have come between.
        self.streams[place.stream].loads.push((place, self.stores_made));
        let Some(store) = self.store_at(place)? else {
            let value = self.push(load);
            self.facts[value].place = place;
            return Ok(value);
        };
        let stored = self.stores[store].value;
        let from = Shape::of(self.func().ty(stored));
        Ok(if load.shape.bytes() < 4 {
            let ones = self.constant(Shape::I32, load.shape.lane.ones());
            self.operation(Op::And, Shape::I32, &[stored, ones])
        } else if from != load.shape {
            self.push(Inst::conversion(Op::Bitcast, load.shape, from, stored))
        } else {
            stored
        })
    }

    /// A store with a predicate becomes one without, of either its value or the old one.
    pub(super) fn store(&mut self, store: Inst, predicate: Option<Value>) -> Result<(), Obstacle> {
        let (place, mut value) = (self.place_of(&store)?, store.args[1]);
        if self.is_loop && !self.streams[place.stream].moves() {
            return Err(Obstacle::Dependence);
        }
        let earlier = self.store_at(place)?;
        if let Some(predicate) = predicate {
            let mut old = match earlier.map(|earlier| self.stores[earlier].value) {
                Some(old) if self.func().ty(old) == self.func().ty(value) => old,
                _ => self.load(Inst::new(Op::Load, store.shape, &store.args[..1], store.imm))?,
            };
            // The other arm's store has left the old value only where this one stores.
            if let Inst { op: Op::Select, args: [other, if_true, if_false], .. } = *self.func().inst(old) {
                old = if other == predicate { if_false } else { old };
                old = if other == self.not(predicate) { if_true } else { old };
            }
            value = self.select(predicate, value, old);
        }
        match earlier {
            Some(earlier) => {
                let other = self.stores[earlier].predicate;
                let predicate = predicate.filter(|&own| other.is_some_and(|other| other != self.not(own)));
                self.stores[earlier] = Store { value, predicate, ..self.stores[earlier] };
            }
            None => self.stores.push(Store { place, value, order: self.stores_made, predicate }),
        }
        self.stores_made += 1;
        Ok(())
    }

    /// Sorts the stores by place, and groups them.
    pub fn windows(&mut self) -> Vec<Window> {
        self.stores.sort_by_key(|store| (store.place.stream, store.place.position));
        let mut windows: Vec<Window> = Vec::new();
        for (index, &Store { place, .. }) in self.stores.iter().enumerate() {
            let stream = &mut self.streams[place.stream];
            match windows.last_mut().filter(|window| window.place.stream == place.stream) {
                Some(window) if place.end() <= window.place.end() => window.stores.end += 1,
                Some(window) if stream.step == 0 && place.position == window.place.end() => {
                    window.place.bytes += place.bytes;
                    window.stores.end += 1;
                }
                _ => {
                    let place = Place { bytes: place.bytes.max(stream.step.abs()), ..place };
                    stream.extent.end = stream.extent.end.max(place.end());
                    windows.push(Window { place, stores: index..index + 1 });
                }
            }
        }
        windows
    }

    /// Divides these of the stores into packs of like ones, each at most as long as `limit` says for its first value.
    pub fn packs_of(&self, stores: Range<usize>, limit: impl Fn(Value) -> usize) -> Vec<Range<usize>> {
        let key = |store: usize| (self.stores[store].place.bytes, self.func().ty(self.stores[store].value));
        let mut packs: Vec<Range<usize>> = Vec::new();
        for store in stores {
            match packs.last_mut() {
                Some(pack) if key(pack.start) == key(store) && pack.len() < limit(self.stores[store].value) => {
                    pack.end += 1
                }
                _ => packs.push(store..store + 1),
            }
        }
        packs
    }

    /// What must hold for all the loads of `at_once` iterations to come before their stores, in any order.
    pub fn overlap_tests(&self, windows: &[Window], at_once: usize) -> Result<Vec<OverlapTest>, Obstacle> {
        let mut tests: Vec<OverlapTest> = Vec::new();
        for (index, window) in windows.iter().enumerate() {
            let (written, step) = (window.place, self.streams[window.place.stream].step);
            let has_rows = self.streams[written.stream].stride().is_some();
            if step != 0 && written.bytes != step.abs() {
                return Err(Obstacle::Dependence);
            } else if has_rows
                && !tests.iter().any(|test| matches!(test, OverlapTest::Rows(known) if *known == written.stream))
            {
                tests.push(OverlapTest::Rows(written.stream));
            }
            let first_store = self.stores[window.stores.clone()].iter().map(|store| store.order).min().unwrap_or(0);
            let last = at_once as i64 - 1;
            // Each other access, with the iterations, counted from the window's, in which it must be apart from it.
            let loads = self.streams.iter().flat_map(|stream| &stream.loads).map(|&(place, stores_before)| {
                let follows = stores_before > first_store && place.stream != written.stream;
                (place, i64::from(!follows)..=last)
            });
            for (other, later) in loads.chain(windows[..index].iter().map(|window| (window.place, -last..=last))) {
                let pair = [other.stream, written.stream];
                if has_rows && other.stream == written.stream {
                    continue;
                } else if has_rows || self.streams[other.stream].step != step {
                    if !tests.iter().any(|test| matches!(test, OverlapTest::Disjoint(known) if *known == pair)) {
                        tests.push(OverlapTest::Disjoint(pair));
                    }
                    continue;
                } else if later.is_empty() {
                    continue;
                }
                let moved = [later.start(), later.end()].map(|iterations| iterations * i64::from(step));
                let pointers = pair.map(|stream| i64::from(self.streams[stream].least_addend));
                let shift = pointers[0] - pointers[1];
                let low = i64::from(written.position - other.end()) - moved[0].max(moved[1]) + shift + 1;
                let end = i64::from(written.end() - other.position) - moved[0].min(moved[1]) + shift;
                if other.stream == written.stream {
                    if (low..end).contains(&0) {
                        return Err(Obstacle::Dependence);
                    }
                    continue;
                }
                match tests.iter_mut().find(|test| matches!(test, OverlapTest::Distance(known, _) if *known == pair)) {
                    Some(OverlapTest::Distance(_, known)) => *known = known.start.min(low)..known.end.max(end),
                    _ => tests.push(OverlapTest::Distance(pair, low..end)),
                }
            }
        }
        if tests.len() > MAX_OVERLAP_TESTS { Err(Obstacle::TooManyPointers) } else { Ok(tests) }
    }

    /// Whether vector code would write bytes that the original leaves alone, with the values that they had.
    pub fn writes_back(&self, windows: &[Window]) -> bool {
        let has_gaps = |window: &Window| {
            self.stores[window.stores.clone()].iter().map(|store| store.place.bytes).sum::<i32>() < window.place.bytes
        };
        windows.iter().any(has_gaps) || self.stores.iter().any(|store| store.predicate.is_some())
    }
}
