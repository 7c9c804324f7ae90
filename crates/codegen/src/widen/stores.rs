//! The stores of a wide iteration: packs of what they write, and as few instructions as write it.

use smallvec::SmallVec;

use super::body::Item;
use super::gather::Mask;
use super::pack::{Items, Packer, widened};
use super::plan::Order;
use crate::ir::{Inst, Lane, Op, SHUFFLE_ANY, Shape, Value};

/// One store of one iteration.
#[derive(Clone, Copy)]
struct Piece {
    store: Item,
    offset: i32,
    bytes: i32,
    /// The vector that it writes all or a lane of, and the first byte in that.
    source: Option<(Item, u8)>,
    /// The pack that has the vector, and the part.
    packed: Option<(Value, u8)>,
}

/// A store whose data has been computed.
pub(super) struct Ready {
    pub stream: usize,
    pub offset: i32,
    pub shape: Shape,
    pub data: Value,
    /// The first of the stores that this one stands for.
    pub original: Value,
}

impl Packer<'_> {
    /// Computes what a stream's stores write. The stores must be made in the order given.
    pub fn prepare_stores(&mut self, stream: usize, parts: usize, order: Order, ready: &mut Vec<Ready>) {
        let mut pieces = self.pieces(stream);
        let per_iteration = pieces.len() / usize::from(self.unroll);
        let mut by_address: Vec<usize> = (0..pieces.len()).collect();
        by_address.sort_by_key(|&piece| pieces[piece].offset);
        let mut candidates = match order {
            Order::Addresses => by_address.clone(),
            _ => (0..per_iteration)
                .flat_map(|store| order.iterations(self.unroll).map(move |it| usize::from(it) * per_iteration + store))
                .collect(),
        };
        candidates.retain(|&piece| pieces[piece].source.is_some());
        for group in candidates
            .chunks(parts)
            .flat_map(|group| group.chunks(1 << group.len().ilog2()))
            .filter(|group| group.len() > 1)
        {
            let items: Items = group.iter().filter_map(|&piece| Some(pieces[piece].source?.0)).collect();
            let pack = self.pack(&items);
            (0..).zip(group).for_each(|(part, &piece)| pieces[piece].packed = Some((pack, part)));
        }

        let overlaps =
            by_address.windows(2).any(|pair| pieces[pair[0]].offset + pieces[pair[0]].bytes > pieces[pair[1]].offset);
        if !overlaps {
            pieces = by_address.iter().map(|&piece| pieces[piece]).collect();
        }
        let mut rest = &pieces[..];
        while let Some(&first) = rest.first() {
            self.func.derive_from(first.store.value);
            let mut sizes = [64, 32, 16, 8].into_iter().filter(|_| !overlaps);
            let (count, shape, data) =
                sizes.find_map(|bytes| self.join(rest, bytes)).unwrap_or_else(|| self.alone(first));
            ready.push(Ready { stream, offset: first.offset, shape, data, original: first.store.value });
            rest = &rest[count..];
        }
    }

    /// In the order of the program.
    fn pieces(&self, stream: usize) -> Vec<Piece> {
        let stores = || self.body.streams.accesses.iter().filter(|access| access.is_store && access.stream == stream);
        let piece = |(iteration, access): (u8, &super::streams::Access)| {
            let store = Item { value: access.value, iteration };
            let data = self.operand(store, 1);
            let source = match self.func.inst(data.value) {
                _ if access.bytes == 16 => Some((data, 0)),
                lane if lane.op == Op::Extract && lane.shape.lane.bytes() as i32 >= access.bytes => {
                    Some((self.operand(data, 0), lane.imm as u8 * lane.shape.lane.bytes() as u8))
                }
                _ => None,
            };
            Piece {
                store,
                offset: self.offset(stream, access.position, iteration),
                bytes: access.bytes,
                source,
                packed: None,
            }
        };
        (0..self.unroll).flat_map(|iteration| stores().map(move |access| (iteration, access))).map(piece).collect()
    }

    /// The first few pieces as one store of this size, if one shuffle gives its data.
    fn join(&mut self, pieces: &[Piece], bytes: usize) -> Option<(usize, Shape, Value)> {
        let (mut packs, mut mask) = (SmallVec::<[Value; 2]>::new(), Mask::new());
        let len = 16 * self.parts_of(pieces[0].packed?.0);
        let mut count = 0;
        while mask.len() < bytes {
            let piece = pieces.get(count).filter(|piece| piece.offset == pieces[0].offset + mask.len() as i32)?;
            let ((pack, part), (_, first)) = (piece.packed?, piece.source?);
            if !packs.contains(&pack) {
                packs.push(pack);
            }
            let operand = packs
                .iter()
                .position(|&other| other == pack)
                .filter(|&at| at < 2 && 16 * self.parts_of(pack) == len)?;
            mask.extend((0..piece.bytes as u8).map(|byte| (operand * len) as u8 + 16 * part + first + byte));
            count += 1;
        }
        if count < 2 || mask.len() != bytes || bytes > len {
            return None;
        }
        mask.resize(len, SHUFFLE_ANY);
        (self.costs.shuffle(&mask) as usize <= count).then_some(())?;
        let mut data = self.shuffle(packs[0], packs[packs.len() - 1], &mask);
        while 16 * self.parts_of(data) > bytes.max(16) {
            data = self.op(Op::LowHalf, widened(Lane::I8, self.parts_of(data)), &[data]);
        }
        Some(match bytes {
            8 => (count, Shape::I64, self.op(Op::Extract, Shape::I64X2, &[data])),
            _ => (count, widened(Lane::I32, bytes / 16), data),
        })
    }

    fn alone(&mut self, piece: Piece) -> (usize, Shape, Value) {
        let (shape, data) = (self.func.inst(piece.store.value).shape, self.operand(piece.store, 1));
        let Some((pack, part)) = piece.packed else { return (1, shape, self.single(data)) };
        let (vector, lane) = (self.part(pack, part.into()), *self.func.inst(data.value));
        (
            1,
            shape,
            if shape.is_vector() { vector } else { self.emit(Inst::new(Op::Extract, lane.shape, &[vector], lane.imm)) },
        )
    }
}
