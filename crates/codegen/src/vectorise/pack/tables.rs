//! Look-ups in a table: by swizzles if it is small, and else by a load for each lane.

use super::memory::int_lane;
use super::moves::{self, Byte, Bytes, assemble, shape_for};
use super::{Items, Packed, Packer};
use crate::ir::{IntCond, Lane, Op, Shape, Value, Width};
use crate::vectorise::body::{Kind, Place, Walk};

/// The entries that one swizzle chooses among.
const ROW: usize = Width::V128.bytes();
/// A byte numbers no more.
const MAX_ROWS: usize = 256 / ROW;

#[derive(Clone, Copy)]
struct Table {
    /// What is loaded of the first entry.
    first: Place,
    entries: usize,
    scale: i32,
}

impl Packer<'_, '_> {
    /// Loads items that all read one field of one table, and says where their bytes are.
    pub(super) fn look_up(&mut self, items: &[Value]) -> Packed<Bytes> {
        let first = self.body.fact(items[0]).place;
        let Walk::Table { entries, scale } = self.body.streams[first.stream].walk else {
            unreachable!("it is a look-up")
        };
        let table = Table { first, entries: entries as usize, scale };
        let numbers: Items = items.iter().map(|&item| self.body.fact(item).form.args[0]).collect();
        // A swizzle, with the choice that follows it, takes about as long as one lane's load and insert.
        let (rows, lanes) = (table.entries.div_ceil(ROW), items.len() * self.layout.iterations);
        if self.costs.has_swizzles && rows <= MAX_ROWS && rows * first.bytes as usize <= lanes / 2 {
            self.swizzle(table, &numbers)
        } else {
            self.load_each(table, &numbers)
        }
    }

    /// Each byte of an entry is looked up by itself: in all the rows by the number's low bits, and then by its high bits.
    fn swizzle(&mut self, table: Table, numbers: &[Value]) -> Packed<Bytes> {
        let (lane, lanes) = (self.layout.int_lane, numbers.len() * self.layout.iterations);
        let (shape, numbers) = (shape_for(Lane::I8, lanes), self.vector(numbers, lane)?);
        let numbers = assemble(self.out, &(0..lanes).map(|at| Byte::Of(numbers, at * lane.bytes())).collect::<Bytes>());
        let columns = self.out.binary_imm(Op::And, shape, numbers, ROW as u64 - 1);
        let mut planes = Vec::new();
        for byte in 0..table.first.bytes {
            let rows = self.hoist(|packer| packer.rows_of(table, byte, shape));
            let mut found: Vec<Value> =
                rows.into_iter().map(|row| self.out.binary(Op::Swizzle, shape, row, columns)).collect();
            for bit in (ROW.ilog2()..table.entries.next_power_of_two().ilog2()).map(|number| 1 << number) {
                let own = self.out.binary_imm(Op::And, shape, numbers, bit);
                let is_set = self.out.icmp_imm(IntCond::Eq, shape, own, bit);
                let is_set = self.out.unary(Op::MaskSExtend, shape, is_set);
                let choose = |pair: &[Value]| match *pair {
                    [lower, higher] => self.out.ternary(Op::BitSelect, shape, is_set, higher, lower),
                    _ => pair[0],
                };
                found = found.chunks(2).map(choose).collect();
            }
            planes.push(found[0]);
        }
        Ok((0..lanes).flat_map(|at| planes.iter().map(move |&plane| Byte::Of(plane, at))).collect())
    }

    /// One byte of all the entries, by rows, each of which is in every part of a vector of `shape`.
    fn rows_of(&mut self, table: Table, byte: i32, shape: Shape) -> Vec<Value> {
        let place = |entry: usize| Place {
            position: table.first.position + entry as i32 * table.scale + byte,
            bytes: 1,
            ..table.first
        };
        let places: Vec<Place> = (0..table.entries).map(place).collect();
        let row = |places: &[Place]| {
            let bytes = self.read(places);
            let mut row = assemble(self.out, &bytes);
            while let size = moves::size(self.out, row)
                && size < shape.bytes()
            {
                row = self.out.binary(Op::Concat, shape_for(Lane::I8, 2 * size), row, row);
            }
            row
        };
        places.chunks(ROW).map(row).collect()
    }

    fn load_each(&mut self, table: Table, numbers: &[Value]) -> Packed<Bytes> {
        let ((base, access), numbers) = (self.address(table.first), self.scalar_lanes(numbers)?);
        Ok(moves::load_each(self.out, int_lane(table.first.bytes as usize), numbers.len(), |out, shape, index| {
            let distance = out.binary_imm(Op::Mul, Shape::I32, numbers[index], table.scale as u64);
            let address = out.binary(Op::Add, Shape::I32, base, distance);
            out.load(shape, address, access)
        }))
    }

    /// The lanes of a pack of numbers that are not negative, as scalars.
    fn scalar_lanes(&mut self, items: &[Value]) -> Packed<Vec<Value>> {
        let (body, lane) = (self.body, self.layout.int_lane);
        let lanes = (0..self.layout.iterations).flat_map(|iteration| items.iter().map(move |&item| (item, iteration)));
        // Another thread could write between two loads, but each would still give a number within the table.
        let is_loaded = |&item: &Value| {
            body.func().inst(item).op == Op::Load && body.fact(item).kind == Kind::Varying && !body.is_look_up(item)
        };
        if items.iter().all(is_loaded) {
            let load = |(item, iteration): (Value, usize)| {
                let (pointer, access) = self.address(self.in_iteration(body.fact(item).place, iteration));
                self.out.load(body.fact(item).form.shape, pointer, access)
            };
            return Ok(lanes.map(load).collect());
        }
        let vector = self.vector(items, lane)?;
        Ok((0..lanes.count()).map(|index| moves::extract(self.out, vector, lane, index)).collect())
    }
}
