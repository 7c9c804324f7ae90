//! Loads and stores of packs.

use std::ops::Range;

use smallvec::SmallVec;

use super::moves::{self, Byte, Bytes, assemble, shape_for};
use super::{Layout, Packed, Packer, Spot};
use crate::ir::{Access, Lane, Op, Shape, Value, Width};
use crate::vectorise::body::{Kind, Place, Store, Window};

/// Elements further apart than this are loaded apart, unless a loop steps over the gap.
const MAX_GAP: i32 = 12;
const VECTOR_BYTES: usize = Width::V128.bytes();

pub(super) fn int_lane(bytes: usize) -> Lane {
    Lane::ALL[bytes.ilog2() as usize]
}

/// Bytes of a stream that one instruction loads.
struct Chunk {
    place: Place,
    /// Where they are, once loaded.
    vector: Value,
    start: usize,
}

impl Packer<'_, '_> {
    pub(super) fn address(&mut self, place: Place) -> (Value, Access) {
        let (mut pointer, access) = self.scalars.address(self.body, place);
        if let Some(stride) = self.body.streams[place.stream].stride() {
            let (stride, rows) = (self.scalar(stride), self.rows.entry(place.stream).or_insert(vec![pointer]));
            while rows.len() <= place.row {
                rows.push(self.out.binary(Op::Add, Shape::I32, rows[rows.len() - 1], stride));
            }
            pointer = rows[place.row];
        }
        (pointer, Access { region: self.costs.region, ..access })
    }

    /// `place` in one of the iterations, as seen from the pointer of the round.
    pub(super) fn in_iteration(&self, place: Place, iteration: usize) -> Place {
        if self.body.streams[place.stream].stride().is_some() {
            return Place { row: iteration, ..place };
        }
        let step = self.body.streams[place.stream].step;
        let steps = if step < 0 { self.layout.iterations - 1 - iteration } else { iteration };
        Place { position: place.position + steps as i32 * step.abs(), ..place }
    }

    pub(super) fn load(&mut self, items: &[Value], lane: Lane) -> Packed {
        let form = self.body.fact(items[0]).form;
        let in_iteration = |iteration| items.iter().map(move |&item| (item, iteration));
        let places = (0..self.layout.iterations).flat_map(in_iteration);
        let places: Vec<Place> = places.map(|(item, at)| self.in_iteration(self.body.fact(item).place, at)).collect();
        let bytes = match self.twins {
            Some(_) => self.read_with_others(&places),
            None if self.body.is_look_up(items[0]) => self.look_up(items)?,
            None => self.read(&places),
        };
        let size = form.shape.bytes();
        let is_in_order = bytes.iter().enumerate().all(|(at, &byte)| matches!(byte, Byte::Of(_, index) if index == at));
        if form.imm == 0 && !is_in_order && places.len() * lane.bytes() <= VECTOR_BYTES {
            // The shuffle that is needed anyway can extend them.
            let padded =
                |element: &[Byte]| element.iter().copied().chain([Byte::Zero; 8]).take(lane.bytes()).collect::<Bytes>();
            return Ok(assemble(self.out, &bytes.chunks(size).flat_map(padded).collect::<Bytes>()));
        }
        let elements = assemble(self.out, &bytes);
        if size == lane.bytes() {
            return Ok(elements);
        }
        let op = if form.imm == 0 { Op::UExtend } else { Op::SExtend };
        Ok(self.out.convert(op, shape_for(lane, places.len()), shape_for(form.shape.lane, places.len()), elements))
    }

    /// As [`Self::read`], but loads all that straight code needs of their streams.
    fn read_with_others(&mut self, places: &[Place]) -> Bytes {
        let mut bytes = Bytes::new();
        for place in places {
            let all = &self.twins.expect("the code is straight").loads[place.stream];
            if !self.streams.contains_key(&place.stream) {
                let read = self.read(all);
                self.streams.insert(place.stream, read);
            }
            let start: i32 = all.iter().take_while(|&other| other != place).map(|other| other.bytes).sum();
            bytes.extend_from_slice(&self.streams[&place.stream][start as usize..][..place.bytes as usize]);
        }
        bytes
    }

    /// Loads the bytes at `places`, and says where they are.
    pub(super) fn read(&mut self, places: &[Place]) -> Bytes {
        let mut chunks = self.cover(places);
        // Chunks that are less than a vector share one.
        let mut open = 0..0;
        for index in 0..chunks.len() {
            let place @ Place { stream, bytes, .. } = chunks[index].place;
            let (size, (pointer, access)) = (bytes as usize, self.address(place));
            let last = self.body.streams[stream].step.abs() * (self.layout.iterations as i32 - 1);
            self.slack[stream] = self.slack[stream].max(place.end() - last - self.body.streams[stream].extent.end);
            if size >= VECTOR_BYTES {
                let load = || self.out.load(shape_for(Lane::I8, size), pointer, access);
                chunks[index].vector = *self.chunks.entry(place).or_insert_with(load);
                continue;
            }
            let shape = shape_for(int_lane(size), 1);
            if open.end != index || open.len() == shape.lanes() || chunks[open.start].place.bytes != bytes {
                open = index..index;
            }
            let before = if open.is_empty() { self.out.constant(shape, 0) } else { chunks[open.start].vector };
            // On 32-bit targets, only a float has 64 bits in one register.
            let shape = if size == 8 && self.out.pointer_type() != shape.lane.ty() { Shape::F64X2 } else { shape };
            let element = self.out.load(Shape::scalar(shape.lane), pointer, access);
            let vector = self.out.insert(shape, before, element, open.len() as u8);
            chunks[index].start = open.len() * size;
            open.end += 1;
            chunks[open.clone()].iter_mut().for_each(|chunk| chunk.vector = vector);
        }
        let holds = |outer: Place, inner: Place| {
            (outer.stream, outer.row) == (inner.stream, inner.row)
                && outer.position <= inner.position
                && inner.end() <= outer.end()
        };
        let bytes_of = |&place: &Place| {
            let chunk = chunks.iter().find(|chunk| holds(chunk.place, place)).expect("the chunks cover all");
            let (vector, start) = (chunk.vector, chunk.start + (place.position - chunk.place.position) as usize);
            (start..start + place.bytes as usize).map(move |index| Byte::Of(vector, index))
        };
        places.iter().flat_map(bytes_of).collect()
    }

    /// Few chunks that hold all of `places`. Their sizes are powers of two, so they may read past the last.
    fn cover(&self, places: &[Place]) -> SmallVec<[Chunk; 4]> {
        let Layout { int_lane, items, .. } = self.layout;
        let most =
            if self.twins.is_some() { VECTOR_BYTES.max(items * int_lane.bytes()) } else { self.costs.max_bytes } as i32;
        let mut sorted = places.to_vec();
        sorted.sort_unstable_by_key(|place| (place.stream, place.row, place.position));
        let mut spans = SmallVec::<[Place; 4]>::new();
        for place in sorted {
            let stream = &self.body.streams[place.stream];
            let step = stream.step.abs();
            let joins = |span: &&mut Place| {
                let fits = place.end() - span.position <= most;
                (span.stream, span.row) == (place.stream, place.row)
                    && fits
                    && place.position - span.end() <= MAX_GAP.max(step)
            };
            if let Some(span) = spans.last_mut().filter(joins) {
                span.bytes = span.bytes.max(place.end() - span.position);
                continue;
            }
            // The fields of interleaved data share their chunks.
            let lead = if step > place.bytes { (place.position - stream.extent.start) % step } else { 0 };
            let lead = if lead + place.bytes <= most { lead } else { 0 };
            spans.push(Place { position: place.position - lead, bytes: place.bytes + lead, ..place });
        }
        let rounded = |span: Place| Place { bytes: (span.bytes as u32).next_power_of_two() as i32, ..span };
        spans.into_iter().map(|span| Chunk { place: rounded(span), vector: Value::NONE, start: 0 }).collect()
    }

    /// Computes what `stores` write, as one pack.
    pub fn prepare_stores(&mut self, stores: &[Store]) -> Packed<Vec<Bytes>> {
        let items: SmallVec<[Value; 16]> = stores.iter().map(|store| store.value).collect();
        let (lane, size) = (self.lane_of(items[0]), stores[0].place.bytes as usize);
        let is_plain = |item: &Value| self.body.fact(*item).kind == Kind::Varying;
        let mut lanes = Bytes::new();
        if items.iter().all(is_plain) {
            lanes = self.lanes(&items, lane)?;
        }
        // Whole lanes are cheaper to bring together than bytes.
        if moves::sources(&lanes).len() != 1 {
            let vector = self.vector(&items, lane)?;
            lanes = (0..items.len() * self.layout.iterations * lane.bytes()).map(|at| Byte::Of(vector, at)).collect();
        }
        let narrowed: Bytes = lanes.chunks(lane.bytes()).flat_map(|lane| &lane[..size]).copied().collect();
        let vector = assemble(self.out, &narrowed);
        let spot = |first| Spot { vector, lane_bytes: size, first, stride: items.len() };
        let bytes_of = |spot: Spot| {
            (0..self.layout.iterations).flat_map(|at| (0..size).map(move |byte| spot.byte(at, byte))).collect()
        };
        Ok((0..items.len()).map(spot).map(bytes_of).collect())
    }

    /// As [`Self::prepare_stores`], for integers that together fill at most a lane. Shifts join them there, which on
    /// most CPUs is faster than moving bytes across a wide vector.
    pub fn prepare_fields(&mut self, stores: &[Store]) -> Packed<Vec<Bytes>> {
        let (lane, iterations) = (self.layout.int_lane, self.layout.iterations);
        let shape = shape_for(lane, iterations);
        let (mut joined, mut fields) = (self.out.constant(shape, 0), Vec::<Range<usize>>::new());
        for store in stores {
            let (start, size) = (fields.last().map_or(0, |field| field.end), store.place.bytes as usize);
            let mut field = self.vector(&[store.value], lane)?;
            if start + size < lane.bytes() && !self.body.fits(store.value, int_lane(size), false) {
                field = self.out.binary_imm(Op::And, shape, field, int_lane(size).ones());
            }
            let field = self.out.binary_imm(Op::Shl, shape, field, 8 * start as u64);
            joined = self.out.binary(Op::Or, shape, joined, field);
            fields.push(start..start + size);
        }
        let bytes_of = |field: &Range<usize>| {
            (0..iterations)
                .flat_map(|at| field.clone().map(move |byte| Byte::Of(joined, at * lane.bytes() + byte)))
                .collect()
        };
        Ok(fields.iter().map(bytes_of).collect())
    }

    /// Brings as many of straight code's windows into one vector as it holds, each as a lane. `written` is as for
    /// [`Self::store_window`], for all the stores.
    pub fn join_windows(&mut self, windows: &[Window], written: &mut [Bytes]) {
        let size = |window: &Window| window.place.bytes as usize;
        let are_alike = |a: &Window, b: &Window| size(a) == size(b) && a.stores.len() == b.stores.len();
        let is_small = |run: &&[Window]| run[0].stores.len() > 1 && [2, 4, 8].contains(&size(&run[0]));
        for joined in
            windows.chunk_by(are_alike).filter(is_small).flat_map(|run| run.chunks(VECTOR_BYTES / size(&run[0])))
        {
            let stores = &mut written[joined[0].stores.start..joined[joined.len() - 1].stores.end];
            let vector = assemble(self.out, &stores.iter().flatten().copied().collect::<Bytes>());
            stores.iter_mut().flatten().enumerate().for_each(|(index, byte)| *byte = Byte::Of(vector, index));
        }
    }

    /// Prepares to write a window in all the iterations, given what [`Self::prepare_stores`] has for each of its stores.
    pub fn store_window(&mut self, window: &Window, written: &[Bytes]) {
        let (span, iterations) = (window.place.bytes as usize, self.layout.iterations);
        let has_rows = self.body.streams[window.place.stream].stride().is_some();
        let mut bytes: Vec<Option<Byte>> = vec![None; span * iterations];
        for (store, written) in self.body.stores[window.stores.clone()].iter().zip(written) {
            for (iteration, element) in written.chunks(store.place.bytes as usize).enumerate() {
                let Place { position, row, .. } = self.in_iteration(store.place, iteration);
                bytes[row * span + (position - window.place.position) as usize..]
                    .iter_mut()
                    .zip(element)
                    .for_each(|(byte, &source)| *byte = Some(source));
            }
        }
        for (row, bytes) in bytes.chunks(if has_rows { span } else { bytes.len() }).enumerate() {
            let mut start = 0;
            while start < bytes.len() {
                let size = 1 << (bytes.len() - start).min(self.costs.max_bytes).ilog2();
                let place =
                    Place { position: window.place.position + start as i32, bytes: size as i32, row, ..window.place };
                let piece = &bytes[start..][..size];
                let old = if piece.contains(&None) { self.read(&[place]) } else { Bytes::new() };
                let piece: Bytes = piece.iter().enumerate().map(|(at, byte)| byte.unwrap_or_else(|| old[at])).collect();
                self.store_bytes(place, &piece);
                start += size;
            }
        }
    }

    fn store_bytes(&mut self, place: Place, bytes: &[Byte]) {
        let size = bytes.len();
        let (shape, value) = if size >= VECTOR_BYTES {
            (shape_for(Lane::I8, size), assemble(self.out, bytes))
        } else {
            let lane = if size == 8 { Lane::F64 } else { int_lane(size) };
            let is_lane = |vector, start| (start..).zip(bytes).all(|(index, &byte)| byte == Byte::Of(vector, index));
            let (vector, index) = match bytes[0] {
                Byte::Of(vector, start) if start % size == 0 && is_lane(vector, start) => (vector, start / size),
                _ => (assemble(self.out, bytes), 0),
            };
            (Shape::scalar(lane), moves::extract(self.out, vector, lane, index))
        };
        self.store_value(place, shape, value);
    }

    /// Prepares to write a value of the function.
    pub fn store_value(&mut self, place: Place, shape: Shape, value: Value) {
        let (pointer, access) = self.address(place);
        self.stores.push((shape, pointer, value, access));
    }

    /// Makes the stores that have been prepared. No load may follow.
    pub fn finish_stores(&mut self) {
        for (shape, pointer, value, access) in self.stores.drain(..) {
            self.out.store(shape, pointer, value, access);
        }
    }
}
