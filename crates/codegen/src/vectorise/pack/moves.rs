//! Builds a vector from the bytes of others, whatever their widths.

use smallvec::SmallVec;

use crate::ir::{Builder, Inst, Lane, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Value, Width};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Byte {
    Zero,
    Of(Value, usize),
}

pub type Bytes = SmallVec<[Byte; 64]>;

/// The narrowest shape with so many lanes.
pub fn shape_for(lane: Lane, lanes: usize) -> Shape {
    let width = Width::ALL.into_iter().find(|width| width.bytes() >= lanes * lane.bytes());
    Shape::vector(lane, width.expect("a pack fits in a vector"))
}

pub fn size(out: &Builder, vector: Value) -> usize {
    Shape::of(out.func().ty(vector)).bytes()
}

pub fn half(out: &mut Builder, vector: Value, is_high: bool) -> Value {
    let inst = *out.func().inst(vector);
    match inst.op {
        Op::Concat => inst.args[usize::from(is_high)],
        _ => {
            out.unary(if is_high { Op::HighHalf } else { Op::LowHalf }, shape_for(Lane::I8, size(out, vector)), vector)
        }
    }
}

/// The first `bytes` of `vector`, with zeros after it if it has fewer.
pub fn resized(out: &mut Builder, mut vector: Value, bytes: usize) -> Value {
    while size(out, vector) > bytes {
        vector = half(out, vector, false);
    }
    while size(out, vector) < bytes {
        let own = size(out, vector);
        let zero = out.constant(shape_for(Lane::I8, own), 0);
        vector = out.binary(Op::Concat, shape_for(Lane::I8, 2 * own), vector, zero);
    }
    vector
}

/// A conversion from lanes of `from`, by one of the operations that have one width on both sides.
pub fn converted(out: &mut Builder, op: Op, to: Shape, from: Lane, vector: Value) -> Value {
    let wider = shape_for(Lane::I8, to.bytes().max(size(out, vector)));
    let vector = resized(out, vector, wider.bytes());
    let converted = out.convert(op, wider.with_lane(to.lane), wider.with_lane(from), vector);
    resized(out, converted, to.bytes())
}

/// Where the bytes of so many elements are, once `load` has given each and they have been put into vectors.
pub fn load_each(
    out: &mut Builder,
    lane: Lane,
    count: usize,
    mut load: impl FnMut(&mut Builder, Shape, usize) -> Value,
) -> Bytes {
    // On 32-bit targets, only a float has 64 bits in one register.
    let is_split = lane.bytes() > Shape::of(out.pointer_type()).bytes();
    let (shape, mut bytes) = (shape_for(if is_split { Lane::F64 } else { lane.as_int() }, 1), Bytes::new());
    for first in (0..count).step_by(shape.lanes()) {
        let (mut vector, used) = (out.constant(shape, 0), shape.lanes().min(count - first));
        for index in 0..used {
            let element = load(out, Shape::scalar(shape.lane), first + index);
            vector = out.insert(shape, vector, element, index as u8);
        }
        bytes.extend((0..used * lane.bytes()).map(|index| Byte::Of(vector, index)));
    }
    bytes
}

pub fn extract(out: &mut Builder, mut vector: Value, lane: Lane, mut index: usize) -> Value {
    while size(out, vector) > Width::V128.bytes() {
        let in_half = size(out, vector) / 2 / lane.bytes();
        vector = half(out, vector, index >= in_half);
        index %= in_half;
    }
    out.extract(shape_for(lane, 1), vector, index as u8)
}

/// Lets the bytes of `from` come from `to`, where they are `shift` further on.
fn redirect(bytes: &mut [Byte], from: Value, to: Value, shift: isize) {
    for byte in bytes {
        if let Byte::Of(vector, index) = *byte
            && vector == from
        {
            *byte = Byte::Of(to, index.wrapping_add_signed(shift));
        }
    }
}

/// The vectors that `bytes` come from, in the order of their first use.
pub fn sources(bytes: &[Byte]) -> SmallVec<[Value; 8]> {
    let mut sources = SmallVec::new();
    for &byte in bytes {
        if let Byte::Of(vector, _) = byte
            && !sources.contains(&vector)
        {
            sources.push(vector);
        }
    }
    sources
}

/// The narrowest vector that starts with `bytes`.
pub fn assemble(out: &mut Builder, bytes: &[Byte]) -> Value {
    let (wanted, mut bytes) = (shape_for(Lane::I8, bytes.len()).bytes(), Bytes::from_slice(bytes));
    for (position, byte) in bytes.iter_mut().enumerate() {
        // Any lane of a splat will do, and the one in place takes no move.
        if let Byte::Of(vector, index) = byte
            && let Inst { op: Op::Splat, shape, .. } = *out.func().inst(*vector)
        {
            *index = position % shape.bytes() / shape.lane.bytes() * shape.lane.bytes() + *index % shape.lane.bytes();
        }
    }
    for mut source in sources(&bytes) {
        while size(out, source) > wanted {
            let middle = size(out, source) / 2;
            let mut sides = bytes.iter().filter_map(|&byte| match byte {
                Byte::Of(vector, index) if vector == source => Some(index >= middle),
                _ => None,
            });
            let is_high = sides.next() == Some(true);
            if sides.any(|side| side != is_high) {
                break;
            }
            let part = half(out, source, is_high);
            redirect(&mut bytes, source, part, if is_high { -(middle as isize) } else { 0 });
            source = part;
        }
    }
    if let [source] = sources(&bytes)[..]
        && size(out, source) > wanted
    {
        gather_in_parts(out, source, &mut bytes);
    }
    let width = sources(&bytes).into_iter().map(|source| size(out, source)).fold(wanted, usize::max);
    // Narrow sources are put side by side, so that fewer shuffles read them.
    for narrow in Width::ALL.map(Width::bytes).into_iter().filter(|&narrow| narrow < width) {
        let of_size: SmallVec<[Value; 8]> = sources(&bytes).into_iter().filter(|&s| size(out, s) == narrow).collect();
        for pair in of_size.chunks(2) {
            let joined = match *pair {
                [low, high] => out.binary(Op::Concat, shape_for(Lane::I8, 2 * narrow), low, high),
                _ => resized(out, pair[0], 2 * narrow),
            };
            (0..).zip(pair).for_each(|(side, &part)| redirect(&mut bytes, part, joined, side * narrow as isize));
        }
    }

    let mut sources = sources(&bytes);
    if sources.is_empty() {
        return out.constant(shape_for(Lane::I8, wanted), 0);
    }
    // Each shuffle takes the first two, and its result joins the end of the queue.
    loop {
        let (a, b) = (sources[0], sources[1.min(sources.len() - 1)]);
        let is_last = sources.len() <= 2;
        if !is_last && let Some(merged) = interleaved(out, [a, b], &mut bytes) {
            sources.drain(..2);
            sources.push(merged);
            continue;
        }
        let entry = |position: usize| match bytes.get(position) {
            Some(&Byte::Of(vector, index)) if vector == a => index as u8,
            Some(&Byte::Of(vector, index)) if vector == b => (width + index) as u8,
            Some(Byte::Zero) if is_last => SHUFFLE_ZERO,
            _ => SHUFFLE_ANY,
        };
        let mask: SmallVec<[u8; 64]> = (0..width).map(entry).collect();
        let is_identity = (0..).zip(&mask).all(|(position, &entry)| entry == position || entry == SHUFFLE_ANY);
        let merged = if is_identity { a } else { out.shuffle(a, b, &mask) };
        if is_last {
            return resized(out, merged, wanted);
        }
        for (position, byte) in bytes.iter_mut().enumerate().filter(|&(position, _)| mask[position] != SHUFFLE_ANY) {
            *byte = Byte::Of(merged, position);
        }
        sources.drain(..2);
        sources.push(merged);
    }
}

/// Lets the bytes of two 128-bit vectors come from one that interleaves their low or their high halves, if it has them all.
/// That is one instruction everywhere, and the columns of a transposition share it.
fn interleaved(out: &mut Builder, pair: [Value; 2], bytes: &mut [Byte]) -> Option<Value> {
    const HALF: usize = Width::V128.bytes() / 2;
    let source = |byte: &Byte| match *byte {
        Byte::Of(vector, index) => pair.iter().position(|&own| own == vector).map(|side| (side, index)),
        Byte::Zero => None,
    };
    let start = bytes.iter().find_map(source)?.1 / HALF * HALF;
    if size(out, pair[0]) != 2 * HALF || bytes.iter().filter_map(source).any(|(_, index)| index / HALF * HALF != start)
    {
        return None;
    }
    let is_whole = |element: &[Byte]| {
        let first = source(&element[0]).filter(|(_, index)| index % element.len() == 0);
        (0..).zip(element).all(|(at, byte)| source(byte) == first.map(|(side, index)| (side, index + at)))
    };
    let element = [8, 4, 2].into_iter().find(|&element| bytes.chunks(element).all(is_whole)).unwrap_or(1);
    let place = |side: usize, index: usize| ((index - start) / element * 2 + side) * element + index % element;
    let mut mask = [0; 2 * HALF];
    for (side, index) in (0..2).flat_map(|side| (start..start + HALF).map(move |index| (side, index))) {
        mask[place(side, index)] = (side * 2 * HALF + index) as u8;
    }
    let merged = out.shuffle(pair[0], pair[1], &mask);
    for byte in bytes {
        *byte = source(byte).map_or(*byte, |(side, index)| Byte::Of(merged, place(side, index)));
    }
    Some(merged)
}

/// If each word of `bytes` comes from one 128-bit part of `source`, puts the words together there. Only whole words are then
/// left to cross between parts, which takes one instruction where bytes take three.
fn gather_in_parts(out: &mut Builder, source: Value, bytes: &mut [Byte]) {
    const PART: usize = Width::V128.bytes();
    const WORD: usize = 4;
    let index = |byte: &Byte| if let Byte::Of(_, index) = *byte { Some(index) } else { None };
    let Some(indices) = bytes.iter().map(index).collect::<Option<Vec<usize>>>() else { return };
    let (mut mask, mut filled) = (vec![SHUFFLE_ANY; size(out, source)], [0; 4]);
    let mut places = Vec::new();
    for word in indices.chunks(WORD) {
        let part = word[0] / PART;
        if filled[part] == PART || word.iter().any(|index| index / PART != part) {
            return;
        }
        let start = part * PART + filled[part];
        mask[start..].iter_mut().zip(word).for_each(|(entry, &index)| *entry = index as u8);
        places.extend(start..start + word.len());
        filled[part] += WORD;
    }
    if indices.chunks(WORD).any(|word| (0..).zip(word).any(|(at, &index)| index != word[0] / WORD * WORD + at)) {
        let gathered = out.shuffle(source, source, &mask);
        bytes.iter_mut().zip(places).for_each(|(byte, place)| *byte = Byte::Of(gathered, place));
    }
}
