//! Packs of the instructions that only move bytes, and of sign extensions: wide loads, and shuffles of them.

use smallvec::SmallVec;

use super::body::Item;
use super::bytes::{Byte, Bytes, is_in_vectors, operand_bytes, spread};
use super::pack::{Items, Packer, widened};
use crate::ir::{Inst, Lane, Op, SHUFFLE_ANY, SHUFFLE_ZERO, Value};

pub(super) type Mask = SmallVec<[u8; 64]>;

/// Sixteen bytes that one part of a pack draws on.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A stream, and an offset from its pointer.
    Window(usize, i32),
    Vector(Item),
}

/// For each byte of an item, the position of its origin and the byte in that.
type Picks = [Option<(usize, u8)>; 16];

/// The lanes of `source` from the byte `first` on, each extended to a whole lane of `to`.
#[derive(Clone, Copy)]
struct Extension {
    signed: bool,
    from: Lane,
    to: Lane,
    source: Value,
    first: usize,
}

impl Packer<'_> {
    pub fn gather(&mut self, items: &[Item]) -> Option<Value> {
        if let Some(load) = self.unchecked_load(items) {
            return Some(load);
        }
        let extensions: Option<SmallVec<[Extension; 4]>> =
            items.iter().map(|item| self.extension(item.value)).collect();
        let kind = |extension: &Extension| (extension.signed, extension.from, extension.to);
        if let Some(extensions) = extensions.filter(|all| all.iter().all(|other| kind(other) == kind(&all[0]))) {
            if let Some(extended) = self.extend_from_memory(items, &extensions) {
                return Some(extended);
            }
            let Extension { signed, from, to, .. } = extensions[0];
            let (at, filler) = if signed { (to.bytes() - from.bytes(), Byte::Any) } else { (0, Byte::Zero) };
            let place = |it: &Extension| {
                spread(&operand_bytes(self.func, self.body, it.source), it.first, from, to, at, filler)
            };
            let placed: SmallVec<[Bytes; 4]> = extensions.iter().map(place).collect();
            let (placed, count) = (self.arrange(items, &placed)?, self.i32(8 * at as i32));
            return Some(if signed { self.op(Op::SShr, widened(to, items.len()), &[placed, count]) } else { placed });
        }
        let described = items
            .iter()
            .map(|item| self.body.bytes.get(&item.value).copied().filter(|bytes| is_in_vectors(self.func, bytes)));
        let described: SmallVec<[Bytes; 4]> = described.collect::<Option<_>>()?;
        self.arrange(items, &described)
    }

    /// Adjacent loads of one iteration as one, which faults just if one of them does. The address is the lowest's own,
    /// and no other's can wrap: in a loop the guard sees to that, and in straight code they are all the same.
    fn unchecked_load(&mut self, items: &[Item]) -> Option<Value> {
        let first = self.body.access(items[0].value).filter(|first| self.draft.pointers[first.stream].is_none())?;
        let follows = |(part, item): (i32, &Item)| {
            self.body.access(item.value).is_some_and(|load| {
                let is_safe = load.addend == first.addend || load.addend > first.addend && !self.body.params.is_empty();
                (load.stream, load.position, item.iteration)
                    == (first.stream, first.position + 16 * part, items[0].iteration)
                    && is_safe
            })
        };
        (0..).zip(items).all(follows).then_some(())?;
        let (load, address) = (*self.func.inst(items[0].value), self.single(self.operand(items[0], 0)));
        Some(self.emit(Inst::new(Op::Load, widened(Lane::I32, items.len()), &[address], load.imm)))
    }

    /// An extension of an extension is one, unless it zero-extends a sign.
    fn extension(&self, value: Value) -> Option<Extension> {
        let inst = Some(self.func.inst(value)).filter(|inst| self.body.computes(value) && inst.shape.is_vector())?;
        let (signed, first) = match inst.op {
            Op::SExtend => (true, 0),
            Op::UExtend => (false, 0),
            Op::SExtendHigh => (true, 8),
            Op::UExtendHigh => (false, 8),
            _ => return None,
        };
        let outer = Extension { signed, from: inst.source().lane, to: inst.shape.lane, source: inst.args[0], first };
        let is_inner = self.func.inst(outer.source).shape.lane == outer.from;
        Some(match is_inner.then(|| self.extension(outer.source)).flatten().filter(|inner| signed || !inner.signed) {
            Some(inner) => Extension {
                to: outer.to,
                first: inner.first + first / outer.from.bytes() * inner.from.bytes(),
                ..inner
            },
            None => outer,
        })
    }

    fn extend_from_memory(&mut self, items: &[Item], extensions: &[Extension]) -> Option<Value> {
        let Extension { signed, from, to, .. } = extensions[0];
        let len = 16 / to.bytes() * from.bytes();
        let mut run = None;
        for (part, (item, extension)) in items.iter().zip(extensions).enumerate() {
            for (at, byte) in self.body.bytes.get(&extension.source)?[extension.first..][..len].iter().enumerate() {
                let Byte::Memory(stream, position) = *byte else { return None };
                let start =
                    (stream.into(), self.offset(stream.into(), position, item.iteration) - (part * len + at) as i32);
                (*run.get_or_insert(start) == start).then_some(())?;
            }
        }
        let ((stream, offset), source) = (run?, widened(from, (len * items.len()).div_ceil(16)));
        let loaded = self.access(stream, offset, source, None);
        let op = if signed { Op::SExtend } else { Op::UExtend };
        Some(self.emit(Inst::conversion(op, widened(to, items.len()), source, loaded)))
    }

    fn origins(&self, item: Item, bytes: &Bytes) -> (SmallVec<[Origin; 2]>, Picks) {
        let (mut origins, mut picks) = (SmallVec::new(), [None; 16]);
        while let Some(unpicked) =
            (0..16).find(|&at| picks[at].is_none() && matches!(bytes[at], Byte::Memory(..) | Byte::Of(..)))
        {
            let position = |at: usize| match (bytes[at], bytes[unpicked]) {
                (Byte::Memory(stream, position), Byte::Memory(wanted, _)) if stream == wanted => Some(position),
                (Byte::Of(value, byte), Byte::Of(wanted, _)) if value == wanted => Some(byte.into()),
                _ => None,
            };
            let positions: [Option<i32>; 16] = std::array::from_fn(|at| position(at).filter(|_| picks[at].is_none()));
            let (least, greatest) =
                positions.iter().flatten().fold((i32::MAX, 0), |(a, b), &at| (a.min(at), b.max(at)));
            let (origin, start) = match bytes[unpicked] {
                Byte::Memory(stream, _) => {
                    // Windows on a common grid are shared between packs.
                    let on_grid = least - (least - self.body.streams.list[usize::from(stream)].span.0) % 16;
                    let start = if greatest < on_grid + 16 { on_grid } else { least };
                    (Origin::Window(stream.into(), self.offset(stream.into(), start, item.iteration)), start)
                }
                Byte::Of(value, _) => (Origin::Vector(self.body.item(value, item.iteration)), 0),
                Byte::Zero | Byte::Any => unreachable!("these need no origin"),
            };
            for (pick, position) in picks.iter_mut().zip(positions) {
                *pick = pick.or(position.filter(|at| at - start < 16).map(|at| (origins.len(), (at - start) as u8)));
            }
            origins.push(origin);
        }
        (origins, picks)
    }

    /// The pack whose parts have these bytes.
    fn arrange(&mut self, items: &[Item], described: &[Bytes]) -> Option<Value> {
        let parts: SmallVec<[_; 4]> =
            items.iter().zip(described).map(|(&item, bytes)| self.origins(item, bytes)).collect();
        let kind = |origin: &Origin| if let Origin::Window(stream, _) = origin { Some(*stream) } else { None };
        if parts[0].0.is_empty() || !parts.iter().all(|part| part.0.iter().map(kind).eq(parts[0].0.iter().map(kind))) {
            return None;
        }
        let len = 16 * items.len();
        let mut result = Value::NONE;
        for slot in 0..parts[0].0.len() {
            let (mut offsets, mut vectors) = (SmallVec::<[i32; 4]>::new(), Items::new());
            for part in &parts {
                match part.0[slot] {
                    Origin::Window(_, offset) => offsets.push(offset),
                    Origin::Vector(item) => vectors.push(item),
                }
            }
            let source = match kind(&parts[0].0[slot]) {
                Some(stream) => self.windows(stream, &offsets),
                None => self.pack(&vectors),
            };
            if slot == 0 {
                result = source;
                if parts[0].0.len() > 1 {
                    continue;
                }
            }
            // The first step takes from two origins, and each later one from one more.
            let entry = |byte: usize| match (parts[byte / 16].1[byte % 16], described[byte / 16][byte % 16]) {
                (Some((0, at)), _) if slot <= 1 => byte as u8 & !15 | at,
                (Some((origin, at)), _) if origin == slot => (len + byte) as u8 & !15 | at,
                (Some((origin, _)), _) if origin < slot => byte as u8,
                (_, Byte::Zero) if slot + 1 == parts[0].0.len() => SHUFFLE_ZERO,
                _ => SHUFFLE_ANY,
            };
            result = self.shuffle(result, source, &(0..len).map(entry).collect::<Mask>());
        }
        Some(result)
    }

    pub fn shuffle(&mut self, a: Value, b: Value, mask: &[u8]) -> Value {
        if (0..).zip(mask).all(|(byte, &entry)| entry == byte || entry == SHUFFLE_ANY) {
            return a;
        }
        let on_one = |&entry: &u8| if a == b && entry < SHUFFLE_ZERO { entry % mask.len() as u8 } else { entry };
        self.with_bytes(Op::Shuffle, &[a, b], &mask.iter().map(on_one).collect::<Mask>())
    }

    /// Sixteen bytes from each offset.
    fn windows(&mut self, stream: usize, offsets: &[i32]) -> Value {
        let (len, least) = (16 * offsets.len(), offsets.iter().copied().fold(i32::MAX, i32::min));
        if offsets.iter().all(|offset| offset + 16 - least <= len as i32) {
            let mask: Mask = (0..len).map(|byte| (offsets[byte / 16] - least) as u8 + byte as u8 % 16).collect();
            if self.costs.shuffle(&mask) == 1 {
                let whole = self.access(stream, least, widened(Lane::I32, offsets.len()), None);
                return self.shuffle(whole, whole, &mask);
            }
        }
        let load = |&offset: &i32| self.access(stream, offset, widened(Lane::I32, 1), None);
        let parts: SmallVec<[Value; 4]> = offsets.iter().map(load).collect();
        self.concat(&parts)
    }
}
