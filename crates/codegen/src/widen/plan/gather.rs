//! How to get a pack of instructions that only move or extend bytes: by wide loads, and shuffles.

use smallvec::SmallVec;

use super::draft::{PART_BYTES, widened};
use super::drafter::Mask;
use super::round::{Item, Items, Round};
use crate::ir::{Lane, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Shape, Value};
use crate::widen::analysis::bytes::{Byte, Bytes, is_in_vectors, spread};

pub enum Gather {
    /// One wide load from the first item's own address.
    AdjacentLoads,
    /// A load at an offset from a stream's pointer, whose lanes `op` extends to `lane`.
    ExtendedLoad {
        stream: usize,
        offset: i32,
        bytes: usize,
        loaded: Shape,
        op: Op,
        lane: Lane,
    },
    /// `op` extends all the lanes of a narrower pack.
    ExtendedPack {
        sources: Items,
        from: Lane,
        op: Op,
        to: Lane,
    },
    Shuffles(Shuffles),
    /// The shuffles put each narrow lane into a wider `lane`. A signed one is `shift` bits too high there, and an
    /// arithmetic shift brings it down.
    Extended {
        shuffles: Shuffles,
        lane: Lane,
        shift: i32,
    },
}

/// A pack that a shuffle draws on.
pub enum Source {
    /// A vector from each of these offsets from a stream's pointer.
    Memory {
        stream: usize,
        offsets: SmallVec<[i32; 4]>,
    },
    /// The few bytes at an offset from a stream's pointer, in each lane of `shape`.
    Repeated {
        stream: usize,
        offset: i32,
        shape: Shape,
    },
    Vectors(Items),
}

/// Starts with one source. Each step shuffles the result so far with one more, or, if it has none, with itself.
pub struct Shuffles {
    pub first: Source,
    pub steps: Vec<(Option<Source>, Mask)>,
}

/// `None` if the items are of another kind, or do not draw on like sources.
pub fn find(round: Round, items: &[Item]) -> Option<Gather> {
    if are_adjacent_loads(round, items) {
        return Some(Gather::AdjacentLoads);
    }
    let extensions: Option<SmallVec<[Extension; 4]>> = items.iter().map(|item| extension(round, item.value)).collect();
    if let Some(extensions) = extensions.filter(|all| all.iter().all(|other| other.kind == all[0].kind)) {
        return extended_load(round, items, &extensions)
            .or_else(|| extended_pack(round, items, &extensions))
            .or_else(|| extend_by_shuffles(round, items, &extensions));
    }
    let bytes_of =
        |item: &Item| round.body.bytes.of(item.value).filter(|bytes| is_in_vectors(round.func, bytes)).copied();
    let wanted: SmallVec<[Bytes; 4]> = items.iter().map(bytes_of).collect::<Option<_>>()?;
    shuffles(round, items, &wanted).map(Gather::Shuffles)
}

/// Whether the items are adjacent loads of one iteration, from a stream with no pointer. One load then faults just if
/// one of them does, provided that no address wraps after the lowest: in a loop the guard sees to that, and in straight
/// code they must all be the same.
fn are_adjacent_loads(round: Round, items: &[Item]) -> bool {
    let streams = &round.body.streams;
    let Some(first) = streams.access(items[0].value).filter(|first| !round.has_pointer(first.stream)) else {
        return false;
    };
    let positions = (first.position..).step_by(PART_BYTES);
    items.iter().zip(positions).all(|(item, position)| {
        streams.access(item.value).is_some_and(|load| {
            let cannot_wrap = load.addend == first.addend || load.addend > first.addend && round.is_in_loop();
            cannot_wrap && (load.stream, load.position, item.iteration) == (first.stream, position, items[0].iteration)
        })
    })
}

#[derive(Clone, Copy, PartialEq)]
struct ExtensionKind {
    is_signed: bool,
    from: Lane,
    to: Lane,
}

impl ExtensionKind {
    fn op(self) -> Op {
        if self.is_signed { Op::SExtend } else { Op::UExtend }
    }

    /// How many bytes make one vector.
    fn source_bytes(self) -> usize {
        widened(self.to, 1).lanes() * self.from.bytes()
    }
}

/// The lanes of `source` from `first_byte` on, extended.
#[derive(Clone, Copy)]
struct Extension {
    kind: ExtensionKind,
    source: Value,
    first_byte: usize,
}

fn extension(round: Round, value: Value) -> Option<Extension> {
    let inst = round.func.inst(value);
    let (is_signed, first_byte) = match inst.op {
        Op::SExtend => (true, 0),
        Op::UExtend => (false, 0),
        Op::SExtendHigh => (true, PART_BYTES / 2),
        Op::UExtendHigh => (false, PART_BYTES / 2),
        _ => return None,
    };
    if !inst.shape.is_vector() || !round.body.flow.computes(value) {
        return None;
    }
    let (source, from, to) = (inst.args[0], inst.source().lane, inst.shape.lane);
    // An extension of an extension is one, unless it zero-extends a sign.
    if round.func.inst(source).shape.lane == from
        && let Some(inner) = extension(round, source)
        && (is_signed || !inner.kind.is_signed)
    {
        let skipped_lanes = first_byte / from.bytes();
        let first_byte = inner.first_byte + skipped_lanes * inner.kind.from.bytes();
        return Some(Extension { kind: ExtensionKind { to, ..inner.kind }, source: inner.source, first_byte });
    }
    Some(Extension { kind: ExtensionKind { is_signed, from, to }, source, first_byte })
}

/// If all the bytes that the items extend follow each other in memory.
fn extended_load(round: Round, items: &[Item], extensions: &[Extension]) -> Option<Gather> {
    let kind @ ExtensionKind { from, to, .. } = extensions[0].kind;
    let (mut start, mut length) = (None, 0);
    for (item, extension) in items.iter().zip(extensions) {
        for &byte in &round.body.bytes.of(extension.source)?[extension.first_byte..][..kind.source_bytes()] {
            let Byte::Memory { stream, position } = byte else { return None };
            let stream = usize::from(stream);
            let implied_start = (stream, round.offset(stream, position, item.iteration) - length as i32);
            if *start.get_or_insert(implied_start) != implied_start {
                return None;
            }
            length += 1;
        }
    }
    let ((stream, offset), loaded) = (start?, widened(from, usize::div_ceil(length, PART_BYTES)));
    Some(Gather::ExtendedLoad { stream, offset, bytes: length, loaded, op: kind.op(), lane: to })
}

/// If the items extend whole vectors, each from its first lane to its last.
fn extended_pack(round: Round, items: &[Item], extensions: &[Extension]) -> Option<Gather> {
    let kind @ ExtensionKind { from, to, .. } = extensions[0].kind;
    let items_per_source = PART_BYTES / kind.source_bytes();
    let source = |part: usize| round.item(extensions[part].source, items[part].iteration);
    let is_in_place = |part: usize| {
        let within = part % items_per_source;
        source(part) == source(part - within) && extensions[part].first_byte == within * kind.source_bytes()
    };
    (items.len() >= items_per_source && (0..items.len()).all(is_in_place)).then(|| Gather::ExtendedPack {
        sources: (0..items.len()).step_by(items_per_source).map(source).collect(),
        from,
        op: kind.op(),
        to,
    })
}

fn extend_by_shuffles(round: Round, items: &[Item], extensions: &[Extension]) -> Option<Gather> {
    let ExtensionKind { is_signed, from, to } = extensions[0].kind;
    let (padding, filler) = if is_signed { (to.bytes() - from.bytes(), Byte::Any) } else { (0, Byte::Zero) };
    let spread_out = |extension: &Extension| {
        let source = round.body.bytes.of_operand(round.func, extension.source);
        spread(&source[extension.first_byte..], from, to, padding, filler)
    };
    let shuffles = shuffles(round, items, &extensions.iter().map(spread_out).collect::<SmallVec<[Bytes; 4]>>())?;
    Some(Gather::Extended { shuffles, lane: to, shift: 8 * padding as i32 })
}

/// Sixteen bytes that one part of a pack draws on.
#[derive(Clone, Copy)]
enum Window {
    Memory { stream: usize, offset: i32 },
    Vector(Item),
}

/// A byte of one of a part's windows.
#[derive(Clone, Copy)]
struct Pick {
    window: usize,
    byte: usize,
}

/// Where one part of a pack gets its bytes.
struct Part {
    windows: SmallVec<[Window; 2]>,
    /// `None` for a byte that is zero or does not matter.
    picks: [Option<Pick>; PART_BYTES],
}

impl Part {
    /// Covers the `wanted` bytes with windows, in the order of their first use.
    fn cover(round: Round, iteration: u8, wanted: &Bytes) -> Part {
        let mut part = Part { windows: SmallVec::new(), picks: [None; PART_BYTES] };
        for index in 0..PART_BYTES {
            // A window starts at the lowest byte that is left, which need not be near this one.
            while part.picks[index].is_none() {
                match wanted[index] {
                    Byte::Memory { stream, .. } => part.add_memory(round, iteration, stream, wanted),
                    Byte::Of { value, .. } => part.add_vector(round.item(value, iteration), value, wanted),
                    Byte::Zero | Byte::Any => break,
                }
            }
        }
        part
    }

    fn add_vector(&mut self, item: Item, vector: Value, wanted: &Bytes) {
        for (pick, wanted) in self.picks.iter_mut().zip(wanted) {
            if let Byte::Of { value, byte } = *wanted
                && value == vector
            {
                *pick = Some(Pick { window: self.windows.len(), byte: byte.into() });
            }
        }
        self.windows.push(Window::Vector(item));
    }

    fn add_memory(&mut self, round: Round, iteration: u8, stream: u16, wanted: &Bytes) {
        const WINDOW: i32 = PART_BYTES as i32;
        let missing: [Option<i32>; PART_BYTES] =
            std::array::from_fn(|index| match (self.picks[index], wanted[index]) {
                (None, Byte::Memory { stream: other, position }) if other == stream => Some(position),
                _ => None,
            });
        let least = missing.into_iter().flatten().fold(i32::MAX, i32::min);
        let greatest = missing.into_iter().flatten().fold(0, i32::max);
        // Windows on a common grid are shared between packs.
        let stream = usize::from(stream);
        let on_grid = least - (least - round.body.streams.list[stream].start) % WINDOW;
        let start = if greatest < on_grid + WINDOW { on_grid } else { least };
        for (pick, position) in self.picks.iter_mut().zip(missing) {
            if let Some(position) = position.filter(|&position| position < start + WINDOW) {
                *pick = Some(Pick { window: self.windows.len(), byte: (position - start) as usize });
            }
        }
        self.windows.push(Window::Memory { stream, offset: round.offset(stream, start, iteration) });
    }
}

/// The parts' windows with this index, side by side. `None` unless all are vectors, or all are in one stream.
fn source(parts: &[Part], window: usize) -> Option<Source> {
    let mut source = match parts[0].windows[window] {
        Window::Memory { stream, .. } => Source::Memory { stream, offsets: SmallVec::new() },
        Window::Vector(_) => Source::Vectors(Items::new()),
    };
    for part in parts {
        match (&mut source, part.windows[window]) {
            (Source::Memory { stream, offsets }, Window::Memory { stream: own, offset }) if own == *stream => {
                offsets.push(offset);
            }
            (Source::Vectors(items), Window::Vector(item)) => items.push(item),
            _ => return None,
        }
    }
    Some(source)
}

/// The mask of the step that brings in the source with the index `newest`. The first step also puts the bytes of source
/// 0 in their places, and the last one makes the zeros.
fn step_mask(parts: &[Part], wanted: &[Bytes], newest: usize) -> Mask {
    let (is_first_step, is_last_step) = (newest <= 1, newest + 1 == parts[0].windows.len());
    let second_operand = PART_BYTES * parts.len();
    let mut mask = Mask::new();
    for (part, wanted) in parts.iter().zip(wanted) {
        let part_start = mask.len();
        for (pick, wanted) in part.picks.iter().zip(wanted) {
            let in_place = mask.len() as u8;
            mask.push(match *pick {
                Some(Pick { window: 0, byte }) if is_first_step => (part_start + byte) as u8,
                Some(Pick { window, byte }) if window == newest => (second_operand + part_start + byte) as u8,
                Some(Pick { window, .. }) if window < newest => in_place,
                None if is_last_step && *wanted == Byte::Zero => SHUFFLE_ZERO,
                _ => SHUFFLE_ANY,
            });
        }
    }
    mask
}

/// If all the `wanted` bytes lie within eight in memory. A load of more would wait for any recent store to its other bytes.
fn from_one_word(round: Round, items: &[Item], wanted: &[Bytes]) -> Option<Shuffles> {
    let all = || items.iter().zip(wanted).flat_map(|(item, bytes)| bytes.iter().map(|&byte| (item.iteration, byte)));
    let place = |(iteration, byte): (u8, Byte)| match byte {
        Byte::Memory { stream, position } => {
            Some((usize::from(stream), round.offset(stream.into(), position, iteration)))
        }
        _ => None,
    };
    let ((stream, offset), (last_stream, last)) = (all().filter_map(place).min()?, all().filter_map(place).max()?);
    let lane =
        [Lane::I8, Lane::I16, Lane::I32, Lane::I64].into_iter().find(|lane| last - offset < lane.bytes() as i32)?;
    let entry = |(index, wanted): (usize, (u8, Byte))| match wanted.1 {
        Byte::Zero => Some(SHUFFLE_ZERO),
        Byte::Any => Some(SHUFFLE_ANY),
        _ => Some((index / PART_BYTES * PART_BYTES) as u8 + (place(wanted)?.1 - offset) as u8),
    };
    let mask = (stream == last_stream).then(|| all().enumerate().map(entry).collect::<Option<Mask>>())??;
    let first = Source::Repeated { stream, offset, shape: widened(lane, items.len()) };
    Some(Shuffles { first, steps: vec![(None, mask)] })
}

/// The shuffles that give a pack whose parts have the `wanted` bytes. None of them moves a byte between parts.
fn shuffles(round: Round, items: &[Item], wanted: &[Bytes]) -> Option<Shuffles> {
    if let Some(shuffles) = from_one_word(round, items, wanted) {
        return Some(shuffles);
    }
    let parts: SmallVec<[Part; 4]> =
        items.iter().zip(wanted).map(|(item, wanted)| Part::cover(round, item.iteration, wanted)).collect();
    let source_count = parts[0].windows.len();
    if source_count == 0 || parts.iter().any(|part| part.windows.len() != source_count) {
        return None;
    }
    let first = source(&parts, 0)?;
    let step = |newest| Some((Some(source(&parts, newest)?), step_mask(&parts, wanted, newest)));
    let steps = match source_count {
        1 => vec![(None, step_mask(&parts, wanted, 0))],
        _ => (1..source_count).map(step).collect::<Option<_>>()?,
    };
    Some(Shuffles { first, steps })
}
